import shutil

import pytest
from playwright.sync_api import sync_playwright

from harness.browsing import DEVICES, Visitor


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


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
