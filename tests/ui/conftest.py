import sys

import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import sync_playwright

from eraselora.ui.editor.service import Service
from eraselora.ui.page import app_options
from eraselora.ui.sessions.scratch import Scratch
from eraselora.ui.sharing.store import ShareStore
from harness import drawn, scripted_app
from harness.browsing import DEVICES, Visitor, launch
from harness.servers import App, Scheduler
from harness.tabs import Tab


@pytest.fixture(scope="module")
def runner():
    return scripted_app.runner(steps=2, sampling_steps=2)


@pytest.fixture
def service(runner, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    return Service(runner, ShareStore(tmp_path / "shares"), Scratch())


@pytest.fixture
def new_tab(service):
    """Opens a tab on the editor's routes in this process, with that scene's photo and mask if given one."""

    def new_tab(scene=None):
        tab = Tab(http)
        if scene:
            tab.send("photo", scene.photo.file or drawn.encoded(scene.photo.rgb))
            tab.send("mask", drawn.encoded(scene.mask))
        return tab

    with TestClient(FastAPI(**app_options(service))) as http:
        yield new_tab


@pytest.fixture(scope="package")
def _scheduler():
    if sys.platform != "linux":
        pytest.skip("the ZeroGPU worker needs Linux")
    with Scheduler() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="package")
def _space(_scheduler, tmp_path_factory):
    with App(tmp_path_factory.mktemp("space"), **_scheduler.variables) as app:
        yield app


@pytest.fixture
def space(_space, _scheduler):
    """The scripted app on the real ZeroGPU worker; `space.scheduler` has this test's calls."""
    _space.scheduler, _scheduler.calls, _scheduler.refusal = _scheduler, [], None
    return _space


@pytest.fixture
def saved(tmp_path):
    """saved(name=array) is the paths of those arrays, as PNG files."""

    def saved(**arrays):
        for name, array in arrays.items():
            Image.fromarray(np.asarray(array)).save(tmp_path / f"{name}.png", compress_level=1)
        return [tmp_path / f"{name}.png" for name in arrays]

    return saved


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    return launch(playwright)


@pytest.fixture
def visit(browser):
    visitors = []

    def visit(address, device="desktop", **options):
        visitors.append(Visitor.at(browser, address, device, **options))
        return visitors[-1]

    yield visit
    for context in browser.contexts:
        context.close()
    assert [error for each in visitors for error in each.errors] == []


@pytest.fixture(params=DEVICES)
def visitor(request, visit, space):
    """At the scripted app, on each device."""
    return visit(space.address, request.param)
