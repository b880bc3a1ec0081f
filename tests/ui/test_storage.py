"""What the server keeps of a visitor, for how long, and what happens when its disk fails it."""

import errno
import gc
import io
import os
import shutil
import signal
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock, Timeout

from eraselora.models import memo
from eraselora.ui.sessions import scratch, session, storage
from eraselora.ui.sessions.scratch import KEPT_SECONDS, Scratch
from harness import drawn
from harness.servers import App, wait_for
from harness.tabs import Tab

NOISE = drawn.encoded(np.random.default_rng(0).integers(0, 255, (700, 700, 3), np.uint8))  # over 1 MB


def finish_background_work(service):
    wait_for(lambda: not any(job.running for job in service.queue._jobs))
    service._head_start.submit(int).result()
    gc.collect()


def test_a_session_holds_no_pixels_in_memory(service, new_tab):
    def visit(seed):
        scene = drawn.balls((900, 1200))
        scene.photo.rgb[0, 0] = seed
        assert (tab := new_tab(scene)).erase(method="draft")["result"]
        assert tab.get(f"photo/{tab.settled()['photo']['key']}").is_success
        del scene
        finish_background_work(service)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first, second = visit(1), visit(2)
    finally:
        tracemalloc.stop()
    assert second - first < 900 * 1200 / 2


def test_after_an_hour_nothing_of_a_photo_is_left_on_disk_or_with_the_models(
    service, new_tab, scene, monkeypatch
):
    (tab := new_tab(scene)).erase()
    tab.reopened().act("again")  # and it is closed during that erase
    finish_background_work(service)
    memo.Memo().get(scene.photo.rgb, lambda: "an answer")  # the scripted models remember nothing
    later = time.monotonic() + KEPT_SECONDS + 1
    for cache in (memo._answers, service.storage._decoded):
        monkeypatch.setattr(cache.timer, "_Timer__timer", lambda: later)
    monkeypatch.setattr(time, "monotonic", lambda: later)
    service.sweep()
    assert list(service.scratch.private().iterdir()) == []
    assert memo._answers._Cache__data == {}  # every public way to look would expire them first
    assert tab.view() == {}


def test_past_the_limit_in_bytes_the_visitors_who_have_been_away_longest_are_dropped(new_tab, monkeypatch):
    monkeypatch.setattr(session, "ALL_BYTES", 2.5 * len(NOISE))
    tabs = [new_tab() for _ in range(3)]
    for tab in tabs:
        tab.send("photo", NOISE)
    twin = tabs[-1].reopened()  # it shares those files, so it costs nothing
    assert [bool(tab.view()) for tab in (*tabs, twin)] == [False, True, True, True]


def test_the_cache_is_swept_by_age_and_by_bytes_and_a_second_server_leaves_it_alone(service, monkeypatch):
    cache = service.scratch.cache
    for name, age in {"old": KEPT_SECONDS + 1, "older than the rest": 30, "new": 20, "newest": 10}.items():
        (cache / name).write_bytes(bytes(10))
        os.utime(cache / name, (time.time() - age,) * 2)
    Scratch()
    service.scratch.sweep()
    assert len(list(cache.iterdir())) == 3
    monkeypatch.setattr(scratch, "CACHE_BYTES", 25)
    service.scratch.sweep()
    assert sorted(path.name for path in cache.iterdir()) == ["new", "newest"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_server_that_is_told_to_stop_leaves_no_photo(tmp_path, ball_files):
    def kept():
        return [path for path in (tmp_path / "cache").rglob("*") if path.is_file() and path.stat().st_size]

    with App(tmp_path) as app:
        (tab := Tab(app.address)).upload(*ball_files)
        tab.http.post("/gradio_api/upload", files={"files": ball_files[0].read_bytes()}).raise_for_status()
        tab.act("erase", settings={"steps": 500})
        assert {"private", "cache"} <= {part for path in kept() for part in path.parts[-3:]}
        app.process.send_signal(signal.SIGTERM)
        app.process.wait(20)
        assert kept() == []


class FullDisk(io.BytesIO):
    def write(self, content):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("size", ["small", "large"])
def test_a_full_disk_gets_a_sentence_and_loses_nothing(new_tab, scene, size, monkeypatch):
    tab, photo = new_tab(scene), NOISE if size == "large" else drawn.encoded(scene.photo.rgb)
    before = tab.shown
    with monkeypatch.context() as full:
        full.setattr(tempfile, "TemporaryFile", lambda **options: FullDisk())
        full.setattr(storage, "pack", lambda value, file: FullDisk().write(b""))
        view = tab.send("photo", photo)
        assert (view["said"], view["marks"]) == (
            "The server has no room left for that; try again in a while.",
            before["marks"],
        )
        assert tab.get(f"photo/{view['photo']['key']}").is_success
    assert tab.send("photo", photo)["photo"]["key"] != before["photo"]["key"]


def test_when_the_scratch_folder_is_emptied_the_work_is_said_to_be_gone_and_new_work_is_kept(
    new_tab, scene, tmp_path
):
    (tab := new_tab(scene)).settled()
    shutil.rmtree(tmp_path / "eraselora-scratch")
    assert tab.view() == {}  # the page then says that the server no longer has it
    assert not tab.send("photo", NOISE)["said"]
    Scratch()  # a second server must not take the new folder for an abandoned one
    assert not tab.act("brush", radius=0.05, points=[[0.5, 0.5]])["said"]
    assert tab.erase(method="draft")["result"]


def test_a_killed_servers_folder_is_removed_where_an_open_file_cannot_be_deleted(tmp_path, monkeypatch):
    def unlink_as_on_windows(path, missing_ok=False):
        try:
            with FileLock(path, timeout=0):
                pass
        except Timeout:
            raise PermissionError(errno.EACCES, "The file is being used by another process") from None
        os.remove(path)  # noqa: PTH107

    (left := tmp_path / "eraselora-scratch/killed").mkdir(parents=True)
    left.with_suffix(".lock").touch()
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    monkeypatch.setattr(Path, "unlink", unlink_as_on_windows)
    Scratch()
    assert list(left.parent.glob("killed*")) == []
