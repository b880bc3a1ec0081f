"""The API through gradio_client, on the real `spaces` worker."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from eraselora.ui.zerogpu import declared_seconds
from eraselora.values.settings import PROFILES
from harness import drawn
from harness.scripted_app import CRASHES
from harness.servers import App, Scheduler, wait_for
from tests import stand_in_driver


@pytest.fixture
def connect(space, tmp_path):
    clients = []

    def connect():
        clients.append(Client(space.address, verbose=False, download_files=tmp_path))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


def submit(client, paths):
    return client.submit(*map(handle_file, paths), api_name="/erase")


def erase(client, paths):
    return Path(client.predict(*map(handle_file, paths), api_name="/erase"))


def repainted(paths, change):
    pixels = np.array(Image.open(paths[0]))
    change(pixels)
    Image.fromarray(pixels).save(other := paths[0].with_name("other.png"))
    return other, paths[1]


def test_an_erase_is_one_gpu_call_that_streams_previews_and_is_released(space, connect, ball_files):
    *previews, result = submit(connect(), ball_files)
    assert len(previews) >= 3
    assert (Path(result).name, Image.open(result).size) == ("erased.png", (480, 360))
    (call,) = space.scheduler.queries("/schedule")
    recipe = PROFILES["miniature"][1].changed(steps=6, sampling_steps=4)
    assert int(call["durationSeconds"]) == round(1.5 * declared_seconds(recipe, analysis=True))
    assert [query["fail"] for query in space.scheduler.queries("/release")] == ["false"]


def test_the_default_duration_fits_an_anonymous_quota_and_follows_the_steps():
    recipe = PROFILES["gpu"][1]
    assert (
        declared_seconds(recipe, analysis=True)
        <= 60
        < declared_seconds(recipe.changed(steps=400), analysis=True)
    )


def test_a_crash_in_the_worker_releases_the_gpu_and_gives_the_draft(space, connect, ball_files):
    result = erase(connect(), repainted(ball_files, lambda pixels: pixels.__setitem__((0, 0), CRASHES)))
    assert result.name == "draft.png"
    assert [query["fail"] for query in space.scheduler.queries("/release")] == ["true"]


def test_with_the_quota_spent_the_visitor_gets_the_draft(space, connect, ball_files):
    space.scheduler.refusal = {"left": 10, "wait": 3600}
    result = erase(connect(), ball_files)
    assert result.name == "draft.png"
    assert not drawn.is_red(np.asarray(Image.open(result)))[np.asarray(Image.open(ball_files[1]))].any()


def test_bad_input_costs_no_gpu_call(space, connect, ball_files):
    Image.new("L", (480, 360)).save(ball_files[1])
    with pytest.raises(AppError, match="mask is empty"):
        erase(connect(), ball_files)
    assert space.scheduler.calls == []


def test_a_result_is_the_same_whether_or_not_someone_ran_or_cancelled_before(space, connect, ball_files):
    alone = erase(connect(), ball_files).read_bytes()
    others = repainted(ball_files, lambda pixels: pixels[..., 2].fill(0))
    assert erase(connect(), others).read_bytes() != alone
    assert erase(connect(), ball_files).read_bytes() == alone

    cancelled = submit(connect(), others)
    wait_for(lambda: len(space.scheduler.queries("/schedule")) == 4 and len(cancelled.outputs()) >= 4)
    cancelled.cancel()
    wait_for(lambda: len(space.scheduler.queries("/release")) == 4)
    assert erase(connect(), ball_files).read_bytes() == alone
    assert len(space.scheduler.queries("/allow")) <= 1  # one warm worker served them all


def test_share_gives_each_client_a_link_to_its_own_result(space, connect, ball_files):
    maker, stranger = connect(), connect()
    erase(maker, ball_files)
    assert maker.predict(api_name="/share").startswith(f"{space.address}/?share=")
    with pytest.raises(AppError, match="no result to share"):
        stranger.predict(api_name="/share")


@pytest.mark.models
@pytest.mark.skipif(sys.platform != "linux" or not torch.version.cuda, reason="needs torch's CUDA build")
def test_the_server_never_calls_the_cuda_driver_and_its_forked_worker_does_not_hang(tmp_path, ball_files):
    callers, script = stand_in_driver.build(tmp_path), "from tests.stand_in_driver import main; main()"
    variables = {"LD_LIBRARY_PATH": str(tmp_path), "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    with Scheduler() as scheduler, App(tmp_path, "-c", script, **scheduler.variables, **variables) as app:
        client = Client(app.address, verbose=False, download_files=tmp_path)
        assert Path(submit(client, ball_files).result(timeout=300)).name == "erased.png"
        client.close()
        scheduler.shutdown()
    called = set(map(int, callers.read_text().split()))
    assert called  # the models do reach it, from other processes
    assert app.process.pid not in called
