"""One visitor's day on the real `spaces` worker, with the real small models on both sides of it."""

import os
import signal
import sys

import pytest
import torch

from eraselora.values.examples import example_files
from harness.servers import App, Scheduler, wait_for
from harness.tabs import Tab
from tests import stand_in_driver

pytestmark = [
    pytest.mark.models,
    pytest.mark.skipif(sys.platform != "linux" or not torch.version.cuda, reason="needs torch's CUDA build"),
]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("worker"), "from tests.stand_in_driver import main; main()"
    callers = stand_in_driver.build(folder)
    variables = {"LD_LIBRARY_PATH": str(folder), "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    with Scheduler() as scheduler, App(folder, "-c", script, **scheduler.variables, **variables) as app:
        app.scheduler, app.callers = scheduler, callers
        yield app
        scheduler.shutdown()


@pytest.fixture
def tab(app):
    app.scheduler.calls, app.scheduler.refusal = [], None
    (tab := Tab(app.address)).upload(*example_files("stairs"))
    return tab


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        ({"left": 10, "wait": 3600}, "requested vs. 10s left"),
        ({"left": 100, "wait": 0}, "exceeded your ZeroGPU runs limit"),
        (500, "the GPU call failed with RuntimeError"),
        ("hang up", "the GPU call failed with RemoteProtocolError"),
    ],
)
def test_without_a_gpu_the_visitor_gets_the_draft_and_the_reason(app, tab, refusal, reason):
    app.scheduler.refusal = refusal
    (note, *_) = tab.erase()["result"]["notes"]
    assert note.startswith("This is only the draft")
    assert reason in note


def test_a_cancel_frees_the_gpu_and_a_workers_death_gives_the_draft(app, tab):
    def start_adapting():
        tab.act("erase", settings={"steps": 500})
        wait_for(lambda: tab.view()["job"]["adapting"])

    start_adapting()
    assert tab.act("cancel")["marks"]
    assert [each["fail"] for each in wait_for(lambda: app.scheduler.queries("/release"))] == ["false"]
    start_adapting()
    os.kill(int(app.scheduler.queries("/allow")[-1]["pid"]), signal.SIGKILL)
    assert "GPU task aborted" in wait_for(lambda: tab.view()["result"])["notes"][0]


def test_corrections_survive_the_second_look_and_a_second_seed_trains_nothing(app, tab):
    first = tab.act("look")["breakdown"]["background"][0]["tag"]
    tab.act("switch", text=first)
    tab.act("non-target", radius=0.02, points=[[0.8, 0.3], [0.85, 0.4]])
    view = tab.erase()
    assert "adapted for 2 steps" in view["result"]["models"]["fill"]
    assert ["marked object", 1] in view["breakdown"]["non_targets"]
    assert [each["tag"] for each in view["breakdown"]["background"] if not each["on"]] == [first]

    wait_for(lambda: not tab.view()["pending"])
    assert "with a saved adapter" in tab.erase("again")["result"]["models"]["fill"]
    looking, sampling = (int(call["durationSeconds"]) for call in app.scheduler.queries("/schedule"))
    assert sampling < looking

    called = set(map(int, app.callers.read_text().split()))
    assert called  # the models do reach the CUDA driver, from other processes
    assert app.process.pid not in called
