"""The page as a whole, with a mouse and at 390 px with touch, on the scripted app."""

import json
import re
from functools import partial

import httpx
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from eraselora.imaging.shapes import share
from eraselora.values.examples import EXAMPLES
from harness import drawn
from harness.browsing import DEVICES
from harness.servers import Host, wait_for
from tests.ui.test_marking import BALLS, LEFT, RIGHT

pytestmark = pytest.mark.browser
GIVE_FILE = """([kind, bytes]) => {
    const carrier = new DataTransfer();
    carrier.items.add(new File([new Uint8Array(bytes)], `${kind}.png`));
    const Kind = kind === "drop" ? DragEvent : ClipboardEvent;
    document.dispatchEvent(new Kind(kind, { dataTransfer: carrier, clipboardData: carrier }));
}"""
LINES_OF_TEXT = """(cell) => {
    const range = new Range();
    range.selectNodeContents(cell);
    return range.getClientRects().length;
}"""
SMALL_TARGETS = """() => [...document.querySelectorAll(
        "#editor :is(button, select, summary, label, .row > input), [role=tab]")]
    .filter((each) => each.checkVisibility() && Math.min(each.offsetWidth, each.offsetHeight) < 44)
    .map((each) => each.textContent)"""


def test_the_first_screen_makes_the_point_and_an_example_is_one_tap(visitor, space):
    for selector in ("#erase", "#upload", ".proof", "#examples", "#editor .credit"):
        expect(visitor.find(selector)).to_be_in_viewport(ratio=1)
    expect(visitor.find(".hint").first).to_be_hidden()
    pictures = visitor.find(".proof img, #examples img")
    wait_for(lambda: pictures.evaluate_all("all => all.every((each) => each.naturalWidth)"))
    assert pictures.count() >= 3 + 8
    visitor.sees("with no diffusion model")
    visitor.sees("An independent implementation")
    visitor.find("#editor summary", has_text="Cite").click()
    visitor.sees("@article")

    space.scheduler.refusal = {"left": 10, "wait": 3600}  # the toy would take long over a real photo
    visitor.press(EXAMPLES["hikers"].title)
    visitor.is_on("result")
    assert visitor.view()["photo"]["name"] == "hikers"
    for selector in ("canvas", "#download"):
        expect(visitor.find(selector)).to_be_in_viewport(ratio=1)


def test_the_apps_own_address_has_one_preview_picture_without_any_script(space):
    (address,) = re.findall(r'property="og:image"\s+content="(.*?)"', httpx.get(space.address).text)
    assert drawn.decoded(httpx.get(address).content).shape[0] == 630


def test_a_photo_is_dropped_or_pasted_and_undo_brings_back_the_one_before(visitor):
    visitor.settle()
    for kind in ("drop", "paste"):
        visitor.page.evaluate(GIVE_FILE, [kind, list(drawn.encoded(drawn.meadow((24, 32))))])
        assert visitor.view()["photo"]["name"] == kind
    visitor.press("Undo")
    assert visitor.view()["photo"]["name"] == "drop"


def test_a_refusal_is_one_sentence_and_leaves_the_page_as_it_was(visitor, ball_files):
    visitor.upload(ball_files[0])
    visitor.press("Erase")
    visitor.sees("Nothing is marked")
    visitor.page.get_by_role("tab", name="The paper").click()
    visitor.page.locator("#compare").click()
    visitor.sees("There is nothing to compare yet")
    visitor.page.get_by_role("tab", name="Erase").click()

    visitor.choose("mask", ball_files[1])
    before = visitor.view()
    for seed in (0.5, -1):
        visitor.set("seed", seed)
        visitor.press("Erase")
        visitor.sees("seed must be a whole number")
    visitor.choose("photo", {"name": "<img src=x>**a**.png", "mimeType": "image/png", "buffer": b"text"})
    expect(visitor.page.locator("#message")).to_contain_text("<img src=x>**a**.png is not an image")
    assert visitor.view() | {"offers": None, "pending": None} == before | {"offers": None, "pending": None}
    visitor.set("seed", 3)
    visitor.erase()


def test_an_erase_outlives_a_reload_back_and_a_lost_connection_but_not_a_new_photo(
    visitor, ball_files, space
):
    visitor.upload(*ball_files)
    visitor.set("steps", 500)
    visitor.press("Erase")
    visitor.sees("Learning the background")
    visitor.press("Cancel")
    visitor.press("Erase")
    wait_for(lambda: len(space.scheduler.queries("/schedule")) == 2)
    visitor.page.reload()
    visitor.sees("Learning the background")
    visitor.page.goto(f"{space.address}/editor/static/editor.css")
    visitor.page.go_back()
    expect(visitor.page.locator("#charts figcaption")).to_contain_text(
        ["reconstruction", "green grass", "blue sky"]
    )
    visitor.sees("Where a map is yellow")

    visitor.page.context.set_offline(True)
    visitor.press("Finish now")
    visitor.sees("The connection is lost")
    visitor.page.context.set_offline(False)
    visitor.sees("of 500, as you asked")

    visitor.press("Try again")
    visitor.sees("Learning the background")
    visitor.upload(ball_files[0])
    wait_for(lambda: len(space.scheduler.queries("/release")) == 3, seconds=20)
    assert (visitor.view()["result"], visitor.marks().any()) == (None, False)
    visitor.press("Undo")
    visitor.sees("of 500, as you asked")


def test_on_a_slow_line_there_is_progress_and_no_stroke_lands_on_the_next_photo(visitor, ball_files, saved):
    held = []

    def slowly(pattern, begin, title, meanwhile=lambda: None):
        visitor.page.route(pattern, lambda route: held.append(route), times=1)
        begin()
        expect(visitor.find("#busy")).to_contain_text(title)
        expect(visitor.find("#busy")).to_be_in_viewport(ratio=1)
        meanwhile()
        wait_for(lambda: visitor.page.wait_for_timeout(20) or held)
        held.pop().continue_()
        visitor.settle()

    def opening(what, path):
        begin = partial(visitor.find(f"[data-upload={what}]").set_input_files, path)
        slowly("**/upload/*", begin, f"Opening {path.name}", lambda: visitor.drag((0.1, 0.1), (0.5, 0.1)))

    visitor.upload(*saved(first=drawn.meadow()))
    opening("photo", ball_files[0])
    assert not visitor.marks().any()
    visitor.choose("mask", ball_files[1])
    visitor.set("method", "draft")
    visitor.erase()
    slowly("**/download/*", partial(visitor.press, "Download"), "Preparing the file")
    visitor.press("Share")
    slowly("**/act?*", partial(visitor.press, "Link to the result alone"), "Making the link")
    link = visitor.app.get_by_label("Link to share").input_value()
    visitor.expand("Masks and scenes")
    visitor.download("Save the scene").save_as(scene := ball_files[0].with_name("scene.json"))
    opening("scene", scene)
    assert np.array_equal(visitor.marks(), BALLS.mask)
    slowly("**/act?*", partial(visitor.page.goto, link.replace("?share=", "?open=")), "Opening the link")
    assert visitor.view()["photo"]["name"] == "shared"


def test_a_picture_whose_request_fails_is_fetched_again(visitor, ball_files):
    visitor.upload(*ball_files)
    visitor.waits_to_see(LEFT, red=True)
    for pattern in ("**/editor/*/photo/*", "**/editor/*/variant/*"):
        visitor.page.route(pattern, lambda route: route.abort(), times=1)
    visitor.erase()
    expect(visitor.canvas).to_have_attribute("data-shows", "photo")
    wait_for(
        lambda: visitor.find("#variants img").evaluate_all("all => all.every((each) => each.naturalWidth)")
    )


@pytest.mark.parametrize("device", DEVICES)
def test_in_another_sites_frame_that_grows_with_it_the_page_is_as_outside_one(visit, space, saved, device):
    screen = {"viewport": {"width": 1366, "height": 680}} if device == "desktop" else {}
    photo, ball = drawn.meadow((640, 360)), drawn.disc((640, 360), 180, 400, 50)
    photo[ball] = drawn.RED
    with Host(space.address) as host:
        visitor = visit(host.address, device, **screen)
        visitor.settle()
        visitor.app.evaluate(Host.REPORT_HEIGHT)
        expect(visitor.find("#upload")).to_be_in_viewport(ratio=1)
        visitor.upload(*saved(portrait=photo))
        wait_for(lambda: visitor.app.evaluate("innerHeight") > visitor.page.viewport_size["height"])
        visitor.press("Erase")
        visitor.sees("Nothing is marked")
        for selector in ("canvas", "#erase", "#message"):
            expect(visitor.find(selector)).to_be_in_viewport(ratio=1)
        visitor.drag((0.5, 0.625))
        visitor.erase()
        expect(visitor.find("#share")).to_be_in_viewport(ratio=1)
        assert visitor.page.evaluate("scrollY") == 0
        assert share(ball, drawn.is_red(visitor.result())) < 0.1


def test_the_keyboard_keeps_its_place_and_an_arrow_applies_nothing(visitor, ball_files):
    def focus_is_kept():
        visitor.settle()
        return visitor.page.evaluate("document.activeElement.closest('#editor .dock') !== null")

    visitor.upload(ball_files[0])
    visitor.set("method", "draft")
    visitor.button("ball").press("Enter")
    assert focus_is_kept()
    visitor.drag(RIGHT)
    visitor.drag((0.3, 0.5), (0.3, 0.15))  # so that the sky adjoins it too
    visitor.show("breakdown")
    for key in ("ArrowDown", "Enter", "ArrowDown"):
        visitor.find(".non-target summary").press(key)
    assert visitor.view()["breakdown"]["non_targets"] == [["ball", 1]]
    visitor.button("Use it as background").press("Enter")
    assert focus_is_kept()
    visitor.button("sky").press("Enter")
    expect(visitor.button("sky")).to_have_attribute("aria-pressed", "false")
    expect(visitor.button("sky")).to_be_focused()
    visitor.button("Erase").press("Enter")
    assert focus_is_kept()
    visitor.is_on("result")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_nothing_serious_keeps_anyone_from_using_it(visit, space, ball_files, device, scheme):
    visitor = visit(space.address, device, color_scheme=scheme, reduced_motion="reduce")

    def check():
        found = Axe().run(visitor.page).response["violations"]
        serious = [
            (each["id"], node["html"])
            for each in found
            if each["impact"] in ("serious", "critical")
            for node in each["nodes"]
        ]
        assert not serious, json.dumps(serious)
        assert visitor.page.evaluate(SMALL_TARGETS) == []
        assert visitor.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    visitor.settle()
    check()
    visitor.upload(*ball_files)
    check()
    visitor.erase()
    for name in ("How it learnt", "Settings", "Masks and scenes", "What ran"):
        visitor.expand(name)
    visitor.press("Share")
    visitor.press("Link with the original too")
    link = visitor.page.get_by_label("Link to share").input_value()
    check()
    visitor.show("breakdown")
    visitor.expand("What the MLLM was asked")
    check()
    visitor.page.get_by_role("tab", name="The paper").click()
    visitor.sees("Exclusion helps")
    assert visitor.page.get_by_role("cell", name="holds").first.evaluate(LINES_OF_TEXT) == 1
    check()
    visitor.page.goto(link)
    check()
