"""The page in headless Chromium."""

import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from eraselora import load_scene
from eraselora.values.settings import ASSETS
from harness import drawn
from harness.servers import App, wait_for
from tests.formats.test_reading import STORED
from tests.formats.test_writing import assert_camera_facts, camera_exif

pytestmark = pytest.mark.browser
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)
BALLS = drawn.balls((360, 480))


class Visitor:
    def __init__(self, browser, address):
        self.page = browser.new_context(viewport={"width": 1440, "height": 1100}).new_page()
        self.page.set_default_timeout(PATIENCE)
        self.page.goto(address)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).locator("visible=true").click()

    def expand(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def choose(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name=button).first.click()
        chooser.value.set_files(path)

    def upload(self, photo, mask=None):
        self.page.locator("#upload input[type=file]").set_input_files(photo)
        expect(self.page.locator("#editor img[src]")).to_be_visible()
        if mask:
            self.choose("Upload a mask", mask)
            wait_for(self.marked)

    def marked(self):
        """The share of the editor that is painted."""
        return self.page.locator("#editor canvas").evaluate(
            """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
                .filter((value, index) => index % 4 == 3 && value).length / canvas.width / canvas.height"""
        )

    def position(self, selector, x, y):
        """Where the point (x, y), in shares of the picture, is on the screen."""
        picture = self.page.locator(selector).first
        picture.scroll_into_view_if_needed()
        box = picture.bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def click(self, selector, x, y):
        picture = self.page.locator(selector).first
        box = wait_for(picture.bounding_box)
        picture.click(position={"x": x * box["width"], "y": y * box["height"]})

    def erase(self, button="Erase"):
        self.press(button)
        expect(self.page.locator("#status")).to_be_visible()
        expect(self.page.locator("#download")).to_be_visible()

    def download(self, button="Download"):
        with self.page.expect_download() as download:
            (self.page.locator(button).click() if button.startswith("#") else self.press(button))
        return download.value.path()

    def result(self):
        return np.asarray(Image.open(self.download("#download")).convert("RGB"))

    def set_steps(self, steps):
        self.expand("Method settings")
        field = self.page.get_by_label("number input for Adaptation steps")

        def typing_holds():
            field.fill(str(steps))
            self.page.wait_for_timeout(1000)
            return field.input_value() == str(steps)

        # Gradio can redraw a panel just after opening it, sooner than a person could type.
        wait_for(typing_holds)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    yield lambda address: Visitor(browser, address)
    for context in browser.contexts:
        context.close()


@pytest.fixture(scope="module")
def real_app(tmp_path_factory):
    with App(tmp_path_factory.mktemp("app"), "app.py", "--profile", "cpu") as app:
        yield app


@pytest.mark.models
def test_an_example_becomes_a_result_that_names_its_models(visit, real_app):
    visitor = visit(real_app.address)
    visitor.page.locator("#examples .thumbnail-item").nth(3).click()
    wait_for(visitor.marked)
    visitor.erase()
    visitor.sees("no LoRA was trained")
    visitor.sees("facebook/detr-resnet-50")
    expect(visitor.page.locator("#tags .non-target")).to_contain_text("person")
    changed = (
        np.abs(visitor.result().astype(int) - Image.open(ASSETS / "examples/tower.jpg")).max(axis=2) > 12
    )
    mask = np.asarray(Image.open(ASSETS / "examples/tower.png"))
    assert changed[mask].mean() > 0.2
    assert changed[~mask].mean() < 0.01


@pytest.mark.models
def test_one_switch_trains_a_lora_without_a_gpu_with_a_loss_curve_and_finish_now(visit, real_app, ball_files):
    visitor = visit(real_app.address)
    visitor.upload(*ball_files)
    visitor.expand("Method settings")
    visitor.page.get_by_label("Train a LoRA on this photo").check()
    visitor.press("Erase")
    expect(visitor.page.locator("#charts polyline")).to_be_visible()
    visitor.press("Finish now")
    visitor.sees("as you asked")
    visitor.sees("a LoRA was trained for")
    visitor.sees("facebook/vit-mae-base")


@pytest.mark.models
def test_upload_brush_erase_download_then_click_to_erase_more_and_undo(visit, real_app, ball_files):
    visitor = visit(real_app.address)
    visitor.upload(ball_files[0])
    mouse = visitor.page.mouse
    mouse.move(*visitor.position("#editor canvas", 0.19, 0.47))
    mouse.down()
    for y in np.linspace(0.47, 0.77, 8).tolist():
        for x in (0.19, 0.41):
            mouse.move(*visitor.position("#editor canvas", x, y))
    mouse.up()
    visitor.erase()
    first = visitor.result()
    assert np.array_equal(drawn.is_red(first), BALLS.instances[0].mask)

    visitor.press("Erase something more")
    wait_for(lambda: not visitor.marked())
    visitor.press("Click an object")
    visitor.click("#editor canvas", 0.72, 0.62)
    assert wait_for(visitor.marked) == pytest.approx(BALLS.instances[0].mask.mean(), rel=0.25)
    visitor.press("Undo")
    wait_for(lambda: not visitor.marked())
    visitor.press("Undo")
    assert np.array_equal(visitor.result(), first)


def test_corrections_change_the_labels_cost_no_gpu_and_survive_in_a_saved_scene(visit, space, ball_files):
    visitor = visit(space.address)
    visitor.upload(*ball_files)
    visitor.press("See the breakdown first")
    visitor.sees("1 · ball")
    visitor.page.get_by_label("Remove a non-target").check()
    visitor.click("#overlay img", 0.72, 0.62)
    expect(visitor.page.locator("#tags .non-target")).to_contain_text("none")

    visitor.page.get_by_label("Add a non-target").check()
    visitor.page.get_by_label("By box").check()
    overlay = visitor.page.locator("#overlay img")
    unmarked = overlay.get_attribute("src")
    visitor.click("#overlay img", 0.3, 0.05)
    expect(overlay).not_to_have_attribute("src", unmarked)
    visitor.click("#overlay img", 0.7, 0.25)
    visitor.sees("1 · marked object")
    visitor.page.get_by_label("Background tags").fill("<b>Stone</b> wall, ../**sky**")
    visitor.press("Apply")
    expect(visitor.page.locator("#tags .background li")).to_have_text(["b stone b wall", "sky"])

    saved = visitor.download("Save the scene")
    labels = load_scene(saved).labels
    assert (labels[54, 240], labels[223, 345], labels[223, 144]) == (1, 2, 0)
    assert space.scheduler.calls == []
    other = visit(space.address)
    other.choose("Load a saved scene", saved)
    other.sees("1 · marked object")


def test_finish_now_cancel_and_a_closed_tab_all_free_the_gpu(visit, space, ball_files):
    def releases():
        return len(space.scheduler.queries("/release"))

    visitor = visit(space.address)
    visitor.upload(*ball_files)
    visitor.set_steps(500)
    visitor.press("Erase")
    expect(visitor.page.locator("#charts figcaption")).to_contain_text(
        ["reconstruction", "green grass", "blue sky"]
    )
    visitor.press("Finish now")
    visitor.sees("of 500, as you asked")

    visitor.press("Another seed")
    visitor.sees("Learning the background")
    visitor.press("Cancel")
    wait_for(lambda: releases() == 2, seconds=20)
    visitor.sees("of 500, as you asked")  # the earlier result is back

    visitor.press("Erase")
    visitor.sees("Learning the background")
    visitor.page.context.close()
    wait_for(lambda: releases() == 3, seconds=20)


def test_a_spent_quota_gives_the_draft_with_the_reason(visit, space, ball_files):
    space.scheduler.refusal = {"left": 10, "wait": 3600}
    visitor = visit(space.address)
    visitor.upload(*ball_files)
    visitor.press("Erase")
    visitor.sees("This is only the draft, because the adaptation could not run (ZeroGPU quota exceeded")


def test_the_miniature_learns_live_without_a_gpu_call(visit, space):
    visitor = visit(space.address)
    visitor.page.get_by_role("tab", name="Watch it learn").click()
    visitor.page.locator("#learn").click()
    visitor.sees("EraseLoRA: the gap is clean")
    assert space.scheduler.calls == []


@pytest.mark.models
def test_compare_is_one_gpu_call_that_reuses_the_visitors_result(visit, space, ball_files):
    visitor = visit(space.address)
    visitor.upload(*ball_files)
    visitor.erase()
    visitor.page.get_by_role("tab", name="Compare").click()
    visitor.page.locator("#compare").click()
    titles = ["To erase", "The plain model", "Attentive Eraser", "EraseLoRA"]
    expect(visitor.page.locator("#comparison figcaption b")).to_have_text(titles)
    assert visitor.page.locator("#comparison dt", has_text="BG Sim.").count() == 3
    erasing, comparing = (int(call["durationSeconds"]) for call in space.scheduler.queries("/schedule"))
    assert comparing < erasing


@pytest.mark.models
def test_without_a_gpu_compare_uses_the_miniature_and_the_drafts(visit, real_app, ball_files):
    visitor = visit(real_app.address)
    visitor.upload(*ball_files)
    visitor.page.get_by_role("tab", name="Compare").click()
    visitor.page.locator("#compare").click()
    expect(visitor.page.locator("#comparison figcaption b")).to_contain_text(
        ["The plain model", "Attentive Eraser", "EraseLoRA", "The draft without exclusion", "The draft"]
    )
    visitor.sees("with the toy model")


def test_a_bad_file_with_markup_in_its_name_gets_a_plain_sentence(visit, space):
    visitor = visit(space.address)
    bad = {"name": "..<img src=x onerror=alert(1)>**a**.png", "mimeType": "image/png", "buffer": b"text"}
    visitor.page.locator("#upload input[type=file]").set_input_files(bad)
    toast = visitor.page.locator(".toast-body")
    expect(toast).to_contain_text(".png is not an image")
    assert "cache" not in toast.inner_text()
    assert toast.locator("img, strong").count() == 0
    expect(visitor.page.locator("#upload")).to_contain_text("Click to Upload")


def test_links_open_in_another_browser_after_a_restart_and_can_be_deleted(visit, space, ball_files):
    maker = visit(space.address)
    maker.upload(*ball_files)
    maker.erase()
    result = maker.result()
    maker.expand("Share")
    link, private_link = (maker.page.locator(f"#{name} textarea") for name in ("link", "private-link"))
    maker.press("Make a link")
    expect(link).not_to_have_value("")
    plain, private = link.input_value(), private_link.input_value()
    maker.page.get_by_label("Also share the original").check()
    maker.press("Make a link")
    expect(link).not_to_have_value(plain)
    full = link.input_value()

    space.restart()
    space.scheduler.calls.clear()
    viewer = visit(plain)
    assert np.array_equal(Image.open(viewer.download()), result)
    expect(viewer.page.locator("#editor img[src], #slider img, #overlay img")).to_have_count(0)
    assert space.scheduler.calls == []

    viewer = visit(full)
    viewer.sees("1 · ball")
    viewer.erase()
    assert np.array_equal(viewer.result(), result)

    owner = visit(private)
    owner.press("Delete this link")
    owner.sees("The link was deleted")
    visit(plain).sees("This link is unknown, has expired or was deleted")


@pytest.mark.parametrize(("name", "format"), [("phone.HEIC", "HEIF"), ("camera.jpg", "JPEG")])
def test_a_rotated_file_comes_back_upright_in_its_own_format_without_gps(
    visit, space, ball_files, name, format
):
    photo = ball_files[0].with_name(name)
    Image.fromarray(STORED[6](BALLS.photo.rgb)).save(photo, exif=camera_exif(6).tobytes())
    visitor = visit(space.address)
    visitor.upload(photo, ball_files[1])
    visitor.erase()
    result = Image.open(visitor.download("#download"))
    assert (result.format, result.size) == (format, (480, 360))
    assert_camera_facts(result, location=False)
