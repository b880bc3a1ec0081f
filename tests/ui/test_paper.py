"""The tab about the paper, and the page with the cpu profile's real models."""

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from eraselora.imaging.shapes import overlap
from eraselora.values.examples import EXAMPLES, SHOWCASE, example_files
from harness.servers import App, wait_for

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def real_app(tmp_path_factory):
    with App(tmp_path_factory.mktemp("app"), "app.py", "--profile", "cpu", "--no-early-stopping") as app:
        yield app


def open_the_paper(visitor):
    visitor.page.get_by_role("tab", name="The paper").click()


@pytest.mark.models
def test_a_tap_takes_the_whole_person_a_lora_is_one_press_and_the_drafts_are_compared(visit, real_app):
    visitor, (photo, mask) = visit(real_app.address, "phone"), example_files("stairs")
    visitor.upload(photo)
    visitor.drag((0.29, 0.42))  # her shirt
    assert overlap(visitor.marks(), np.asarray(Image.open(mask))) > 0.8
    visitor.erase()
    visitor.press("Train a LoRA")
    expect(visitor.find("#charts polyline")).to_be_in_viewport()
    visitor.press("Finish now")
    expect(visitor.find("#notes")).to_contain_text("A LoRA was trained for")
    assert not visitor.view()["settings"]["adapt_layout"]
    visitor.show("breakdown")
    expect(visitor.find("#tags .target")).to_contain_text("personby detr-resnet-50")
    assert not visitor.page.get_by_label("Add background tags").count()  # they could change nothing here

    open_the_paper(visitor)
    visitor.find("#compare").click()
    visitor.sees("Your photo, just now.")
    expect(visitor.find("#comparison b")).to_have_text(
        ["To erase", "The draft without exclusion", "The draft"]
    )


@pytest.mark.models
def test_the_first_screens_good_picture_is_what_a_visitor_gets(visit, real_app):
    visitor = visit(real_app.address)
    visitor.erase("Try this one")
    photo, result = np.asarray(Image.open(example_files(next(iter(EXAMPLES)))[0])), visitor.result()
    marked, without, shown = (np.asarray(Image.open(SHOWCASE / f"photo-{each}.jpg")) for each in range(3))
    *_, (left, top), _ = cv2.minMaxLoc(cv2.matchTemplate(photo, marked, cv2.TM_SQDIFF))
    part = result[top : top + shown.shape[0], left : left + shown.shape[1]]
    assert cv2.absdiff(part, shown).mean() < cv2.absdiff(part, without).mean()


def test_the_tab_opens_on_results_explains_its_terms_and_the_toy_learns_without_a_gpu_call(visit, space):
    open_the_paper(visitor := visit(space.address))
    photo, toy = (visitor.find(f"#{name} img").first for name in ("comparison", "lesson"))
    wait_for(lambda: photo.evaluate("image => image.naturalWidth"))
    assert photo.bounding_box()["y"] < toy.bounding_box()["y"]
    terms = " ".join(visitor.find(".terms dt").all_inner_texts())
    assert [each for each in ("BFE", "BRSA", "PSNR", "LoRA", "BG Sim.", "Ghost") if each not in terms] == []

    saved = visitor.find("#lesson figcaption").all_inner_texts()
    visitor.page.get_by_label("Drawing").fill("1")
    visitor.find("#learn").click()
    visitor.sees("Drawing 1, just now.")
    live = visitor.find("#lesson .panels figcaption").all_inner_texts()
    assert [each.partition("PSNR")[0] for each in live] == [each.partition("PSNR")[0] for each in saved]
    assert ("grew back" in live[2], "The gap is clean" in live[-1]) == (True, True)
    assert space.scheduler.calls == []


@pytest.mark.models
def test_compare_is_one_gpu_call_that_reuses_the_visitors_adapter(visit, space, ball_files):
    visitor = visit(space.address)
    visitor.upload(*ball_files)
    visitor.erase()
    open_the_paper(visitor)
    visitor.page.locator("#compare").click()
    titles = ["To erase", "The plain model", "Attentive Eraser", "EraseLoRA"]
    expect(visitor.page.locator("#comparison figcaption b")).to_have_text(titles)
    scores = visitor.page.locator("#comparison dt:has-text('BG Sim.') + dd").all_inner_texts()
    visitor.sees(f"On BG Sim., “{titles[1 + np.argmax(list(map(float, scores)))]}”")
    visitor.sees("One picture proves little")
    erasing, comparing = (int(call["durationSeconds"]) for call in space.scheduler.queries("/schedule"))
    assert comparing < erasing
