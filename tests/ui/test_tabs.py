"""The other tabs in Chromium, and the page with the cpu profile's real models."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from eraselora.imaging.shapes import overlap
from eraselora.values.examples import example_files
from harness.servers import App

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def real_app(tmp_path_factory):
    with App(tmp_path_factory.mktemp("app"), "app.py", "--profile", "cpu", "--no-early-stopping") as app:
        yield app


@pytest.mark.models
def test_a_click_takes_the_whole_person_and_the_result_is_the_one_on_the_first_screen(visit, real_app):
    visitor, (photo, mask) = visit(real_app.address, "phone"), example_files("stairs")
    mask = np.asarray(Image.open(mask))
    visitor.upload(photo)
    visitor.press("Click")
    visitor.drag((0.29, 0.42))  # her shirt
    assert overlap(visitor.marks(), mask) > 0.8
    visitor.erase()
    visitor.sees("no LoRA was trained")
    visitor.sees("facebook/detr-resnet-50")
    expect(visitor.page.locator("#tags .target")).to_contain_text("person")
    expect(visitor.page.get_by_label("Add background tags")).to_be_hidden()  # they could change nothing here
    before, shown = (np.asarray(Image.open(each), int) for each in (photo, photo.with_suffix(".erased.jpg")))
    assert np.abs(visitor.result() - shown)[mask].mean() < np.abs(before - shown)[mask].mean() / 3


@pytest.mark.models
def test_without_a_gpu_a_lora_trains_and_compare_uses_the_miniature_and_the_drafts(
    visit, real_app, ball_files
):
    visitor = visit(real_app.address)
    visitor.upload(*ball_files)
    visitor.set("adapt_layout", True)
    visitor.press("Erase")
    expect(visitor.page.locator("#charts polyline")).to_be_visible()
    visitor.press("Finish now")
    visitor.sees("as you asked")
    visitor.sees("a LoRA was trained for")
    visitor.set("adapt_layout", False)

    visitor.page.get_by_role("tab", name="Compare").click()
    visitor.page.locator("#compare").click()
    expect(visitor.page.locator("#comparison figcaption b")).to_contain_text(
        ["The plain model", "Attentive Eraser", "EraseLoRA", "The draft without exclusion", "The draft"]
    )
    visitor.sees("with the toy model")


def test_the_miniature_learns_live_without_a_gpu_call(visit, space):
    visitor = visit(space.address)
    visitor.page.get_by_role("tab", name="Watch it learn").click()
    visitor.page.locator("#learn").click()
    visitor.sees("EraseLoRA: the gap is clean")
    assert space.scheduler.calls == []


@pytest.mark.models
def test_compare_is_one_gpu_call_that_reuses_the_visitors_adapter_and_names_a_winner(
    visit, space, ball_files
):
    visitor = visit(space.address)
    visitor.upload(*ball_files)
    visitor.erase()
    visitor.page.get_by_role("tab", name="Compare").click()
    visitor.page.locator("#compare").click()
    titles = ["To erase", "The plain model", "Attentive Eraser", "EraseLoRA"]
    expect(visitor.page.locator("#comparison figcaption b")).to_have_text(titles)
    scores = visitor.page.locator("#comparison dt:has-text('BG Sim.') + dd").all_inner_texts()
    visitor.sees(f"“{titles[1 + np.argmax(list(map(float, scores)))]}” scored best")
    visitor.sees("One picture proves little")
    erasing, comparing = (int(call["durationSeconds"]) for call in space.scheduler.queries("/schedule"))
    assert comparing < erasing
