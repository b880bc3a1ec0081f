"""One visitor's day on the real `spaces` worker, with the real small models on both sides of it."""

import os
import signal
import sys
from itertools import count

import numpy as np
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

from eraselora.values.examples import example_files
from harness import drawn
from harness.servers import App, Scheduler, wait_for
from harness.tabs import Tab, token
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


@pytest.fixture(scope="module")
def stairs(tmp_path_factory):
    """The example's photo and mask at half their size, which is quicker to fill."""
    folder = tmp_path_factory.mktemp("stairs")
    for path in example_files("stairs"):
        (image := Image.open(path)).resize((image.width // 2, image.height // 2)).save(folder / path.name)
    return folder / "stairs.jpg", folder / "stairs.png"


@pytest.fixture
def tab(app, stairs):
    app.scheduler.calls, app.scheduler.refusal, app.scheduler.expired = [], None, set()
    (tab := Tab(app.address)).upload(*stairs)
    return tab


def declared(app):
    return [int(call["durationSeconds"]) for call in app.scheduler.queries("/schedule")]


def fill(view):
    return view["result"]["models"]["fill"]


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        ({"left": 10, "wait": 3600}, "requested vs. 10s left"),
        ({"left": 100, "wait": 0}, "exceeded your ZeroGPU runs limit"),
        (401, "the wait outlasted your ZeroGPU token"),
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
    tab.upload(*example_files("stairs"))  # at full size, it has a surface to spare
    first = tab.act("look")["breakdown"]["background"][0]["tag"]
    assert not tab.act("switch", text=first)["said"]
    tab.act("non-target", radius=0.02, points=[[0.8, 0.3], [0.85, 0.4]])
    view = tab.erase()
    assert "adapted for 2 steps" in view["result"]["models"]["fill"]
    assert ["marked object", 1] in view["breakdown"]["non_targets"]
    assert [each["tag"] for each in view["breakdown"]["background"] if not each["on"]] == [first]

    wait_for(lambda: not tab.view()["pending"])
    assert "with a saved adapter" in tab.erase("again")["result"]["models"]["fill"]
    looking, sampling = declared(app)
    assert sampling < looking

    called = set(map(int, app.callers.read_text().split()))
    assert called  # the models do reach the CUDA driver, from other processes
    assert app.process.pid not in called


def test_the_toys_nonsense_loses_to_the_draft_and_a_second_object_gets_its_own_adapter(tab):
    result = tab.erase()["result"]
    assert result["notes"][0].startswith("The draft won")
    variants = wait_for(lambda: not (view := tab.view())["pending"] and view["result"]["variants"])
    assert variants[0]["origin"] == result["verdict"]["origin"] == "the draft"
    assert sorted(each["origin"][:8] for each in variants[1:]) == ["sample 1", "sample 2", "sample 3"]

    tab.act("brush", radius=0.03, points=[[0.8, 0.3], [0.82, 0.33]])
    assert "adapted for 2 steps" in fill(tab.erase())


def test_six_holes_declare_more_time_than_one_and_get_their_training(app, tab, stairs, tmp_path):
    photo = stairs[0]
    width, height = Image.open(photo).size
    discs = [
        drawn.disc((height, width), x * width, y * height, 18) for y in (0.25, 0.75) for x in (0.2, 0.5, 0.8)
    ]
    for holes in (1, 6):
        Image.fromarray(np.any(discs[:holes], axis=0)).save(tmp_path / "mask.png")
        tab.upload(photo, tmp_path / "mask.png")
        assert "adapted for 18 steps" in fill(
            tab.erase(steps=18, window=512, samples=1, complete=False, shadows=False)
        )
    one, six = declared(app)
    assert one < six


@pytest.mark.browser
def test_in_a_browser_a_stale_token_is_renewed_progress_shows_and_finish_now_is_resumed(
    app, tab, stairs, visit
):
    visitor, numbers = visit(app.address), count()
    visitor.page.route(
        "**/queue/join*",
        lambda route: route.continue_(headers=route.request.headers | {"x-ip-token": token(next(numbers))}),
    )
    app.scheduler.expired = {token(0)}
    visitor.upload(*stairs)
    visitor.show("breakdown")
    visitor.page.get_by_label("Add background tags").fill("grass")
    visitor.press("Add")
    visitor.set("steps", 500)
    visitor.set("learning_rate", 0.001)
    previews = []
    visitor.page.on(
        "response", lambda each: "/preview/" in each.url and each.ok and previews.append(each.url)
    )
    visitor.press("Erase")

    expect(visitor.page.locator("#charts .puzzle img")).to_be_visible()
    expect(visitor.page.locator("#charts .strip img").first).to_be_visible()
    drafts = len(previews)
    wait_for(lambda: visitor.page.wait_for_timeout(50) or len(previews) > drafts)
    visitor.press("Finish now")
    visitor.sees("as you asked")
    visitor.sees("The draft won")
    assert [call["token"] for call in app.scheduler.queries("/schedule")] == [token(0), token(1)]

    visitor.press("Try again")
    visitor.press("Finish now")
    visitor.expand("What ran")
    visitor.sees("with a saved adapter that was adapted for")
