"""The breakdown, the erase and its result, with a mouse and at 390 px with touch, on the scripted app."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from eraselora import load_scene
from eraselora.imaging.shapes import grow, share
from harness import drawn
from harness.servers import wait_for
from tests.formats.test_reading import STORED
from tests.formats.test_writing import assert_camera_facts, camera_exif
from tests.ui.test_marking import BALLS, LEFT, RIGHT, SHAPE

pytestmark = pytest.mark.browser
# In one go, since a running erase redraws them.
ALL_IN_VIEW = """(selectors) => selectors.every((selector) => {
    const { top, bottom, height } = document.querySelector(selector)?.getBoundingClientRect() ?? {};
    return height > 0 && top >= 0 && bottom <= innerHeight;
})"""
SHARE_SHEET = """
    navigator.canShare = () => true;
    navigator.share = async ({ files: [file] }) => {
        const bytes = [...new Uint8Array(await file.arrayBuffer())];
        window.sent = { name: file.name, type: file.type, bytes };
    };
"""


@pytest.fixture
def drafting(visitor, ball_files):
    """With the left ball marked, and a method that needs no GPU call."""
    visitor.upload(*ball_files)
    visitor.set("method", "draft")
    return visitor


def test_the_erase_tells_its_story_in_view_and_the_file_is_what_is_shown(visitor, ball_files, space):
    visitor.upload(*ball_files)
    visitor.erase()
    first = visitor.view()["photo"]["key"]
    visitor.drag(RIGHT)
    visitor.set("steps", 500)
    visitor.press("Erase")
    visitor.sees("Learning the background")
    story = ["canvas", "#status progress", "#charts .puzzle img", "#charts polyline", "[data-do=finish]"]
    visitor.page.wait_for_function(ALL_IN_VIEW, arg=story)
    expect(visitor.find("#status")).to_contain_text("of 500")
    expect(visitor.canvas).to_have_attribute("data-shows", "preview")
    expect(visitor.find("#download")).to_be_hidden()
    assert visitor.fetch(f"download/result?picture={first}").status_code == 409
    visitor.press("Finish now")
    visitor.sees("of 500, as you asked")
    shown = drawn.decoded(visitor.fetch(f"photo/{visitor.view()['photo']['key']}").content)
    assert np.abs(visitor.result().astype(int) - shown).mean() < 3
    assert share(BALLS.instances[0].mask, (visitor.result() != BALLS.photo.rgb).any(axis=2)) > 0.99


def test_the_switch_and_the_slider_show_each_state_and_the_mllms_words_are_one_press_away(visitor, saved):
    visitor.upload(*saved(balls=BALLS.photo.rgb, mask=drawn.up_to_the_sky(BALLS.mask)))
    visitor.set("method", "draft")
    visitor.erase()
    visitor.waits_to_see(LEFT, red=False)
    slider, stage = visitor.app.get_by_label("Before and after"), visitor.canvas.bounding_box()
    assert slider.bounding_box()["y"] > stage["y"] + stage["height"] - 10  # it hides none of the photo
    slider.fill("60")
    visitor.waits_to_see(LEFT, red=True)
    line = visitor.find(".stage .divider").bounding_box()
    visitor.page.mouse.move(line["x"] + line["width"] / 2, line["y"] + 50)
    visitor.page.mouse.down()
    visitor.page.mouse.move(stage["x"] + 20, line["y"] + 50)
    visitor.page.mouse.up()
    visitor.waits_to_see(LEFT, red=False)

    visitor.show("breakdown")
    expect(visitor.find("#labels span")).to_have_text(["lawn", "sky", "ball", "ball"])
    colours = visitor.find("#labels span").evaluate_all(
        "all => all.map((each) => each.style.cssText.slice(-8))"
    )
    assert len(set(colours)) == 4
    visitor.expand("What the MLLM was asked")
    expect(visitor.find("#transcript .replied")).to_have_text(["lawn", "sky"])
    visitor.show("photo")
    expect(visitor.canvas).to_have_attribute("data-shows", "photo,marks")
    visitor.waits_to_see(LEFT, red=True)


def test_after_a_correction_on_the_photo_the_canvas_shows_the_result(drafting):
    for tool, stroke in (("Non-targets", [RIGHT]), ("Shadow", [(0.3, 0.85), (0.5, 0.85)])):
        drafting.show("breakdown")
        drafting.press(tool)
        drafting.drag(*stroke)
        drafting.erase()
        drafting.is_on("result")
        expect(drafting.canvas).to_have_attribute("data-shows", "photo")
        drafting.waits_to_see(LEFT, red=False)


def test_a_bar_that_was_painted_as_a_non_target_is_not_continued_through_the_gap(visitor, saved):
    photo, bar = BALLS.photo.rgb.copy(), drawn.block(SHAPE, 0, 217, 280, 229)
    photo[bar & ~BALLS.mask] = 20, 20, 20
    visitor.upload(*saved(balls=photo, mask=BALLS.mask))
    visitor.set("method", "draft")
    visitor.show("breakdown")
    visitor.press("Non-targets")
    visitor.drag((0.001, 0.62), (0.59, 0.62))
    visitor.sees("marked object")
    visitor.erase()
    assert (visitor.result()[BALLS.mask, 1] > 100).all()


def test_restores_and_marks_outlast_another_try_and_a_result_is_never_set_aside_without_a_word(drafting):
    drafting.erase()
    drafting.press("Restore")
    drafting.drag((0.33, 0.66))
    restored = drawn.is_red(first := drafting.result()) & BALLS.mask
    assert 0.02 < share(BALLS.mask, restored) < 0.3
    drafting.press("Restore")
    drafting.drag(RIGHT)
    marks = drafting.marks()
    drafting.show("result")
    drafting.sees("Your latest marks or changes are not in this picture yet.")
    drafting.press("Try again")
    assert np.array_equal(drafting.marks(), marks)
    drafting.show("result")
    assert np.array_equal(drawn.is_red(second := drafting.result()) & BALLS.mask, restored)
    assert not np.array_equal(first, second)

    drafting.press("Clear marks")
    drafting.settle()
    drafting.show("breakdown")
    drafting.app.get_by_label("Add background tags").fill("moss")
    drafting.press("Add")
    drafting.sees("The result is set aside")
    drafting.press("Undo")
    drafting.settle()
    drafting.show("result")
    assert np.array_equal(drafting.result(), second)


def test_a_fill_is_mended_twice_and_every_step_is_in_one_history(visitor, ball_files, space):
    visitor.upload(*ball_files)
    visitor.erase()
    first = visitor.result()
    visitor.press("Fill 2")
    pictures = [visitor.result()]
    assert not np.array_equal(first, pictures[0])
    assert len(space.scheduler.queries("/schedule")) == 1

    visitor.set("method", "draft")
    visitor.app.get_by_label("Brush size").evaluate("slider => (slider.value = 8)")
    for y in (0.55, 0.69):
        visitor.drag((0.27, y), (0.33, y))
        visitor.erase("Redo this part")
        pictures.append(visitor.result())
        assert 0 < (pictures[-1] != pictures[-2]).any(axis=2).sum() < BALLS.mask.sum() / 2

    for _ in range(5):
        visitor.page.keyboard.press("Control+z")
    assert np.array_equal(visitor.result(), first)
    for _ in range(4):
        visitor.page.keyboard.press("Control+Shift+z")
    visitor.press("Redo")
    assert np.array_equal(visitor.result(), pictures[-1])


def test_a_doubtful_part_is_outlined_and_redone_and_one_press_shows_it_without_exclusion(visitor, saved):
    photo, ball = drawn.meadow(SHAPE), drawn.disc(SHAPE, 240, 180, 40)
    photo[ball | drawn.disc(SHAPE, 240, 180, 110) & ~drawn.disc(SHAPE, 240, 180, 42)] = drawn.RED
    visitor.upload(*saved(ringed=photo, mask=ball))
    visitor.set("method", "draft")
    visitor.erase()
    expect(visitor.find("#verdict")).to_contain_text(
        "Look it overThere is little clean background around the gap"
    )
    expect(visitor.canvas).to_have_attribute("data-shows", "photo,doubtful")
    outline = drawn.decoded(visitor.fetch(f"doubtful/{visitor.view()['photo']['key']}").content)[..., 3] > 0
    assert share(outline, grow(ball, 18) & ~ball) == 1
    first = visitor.result()

    visitor.press("Without exclusion")
    visitor.settle()
    expect(visitor.find(".slider span")).to_have_text(["Without exclusion", "With exclusion"])
    visitor.waits_to_see((0.5, 0.5), red=True)
    assert np.array_equal(visitor.result(), first)
    visitor.waits_to_see((0.5, 0.5), red=False)  # as in the file
    assert visitor.view()["settings"]["exclusion"]

    visitor.press("Without exclusion")
    visitor.erase("Redo this part")
    assert share(ball, changed := (visitor.result() != first).any(axis=2)) > 0.5
    assert share(changed, grow(ball, 16)) == 1


def test_the_share_sheet_gets_the_file_or_a_before_and_after_picture(visitor, ball_files):
    visitor.page.add_init_script(SHARE_SHEET)
    visitor.page.reload()
    visitor.upload(*ball_files)
    visitor.set("method", "draft")
    visitor.erase()
    for selector in ("#download", "#share"):
        expect(visitor.find(selector)).to_be_in_viewport(ratio=1)
    visitor.press("Share")

    def sent(button):
        visitor.page.evaluate("window.sent = null")
        visitor.press(button)
        file = wait_for(lambda: visitor.page.evaluate("window.sent"))
        return file["name"], file["type"], np.asarray(Image.open(io.BytesIO(bytes(file["bytes"]))))

    name, kind, pixels = sent("Send the photo")
    assert (name, kind, np.array_equal(pixels, visitor.result())) == ("balls-erased.png", "image/png", True)
    name, kind, pair = sent("Before-and-after picture")
    assert (name, kind) == ("balls-before-and-after.jpg", "image/jpeg")
    before, after = (share(BALLS.mask, drawn.is_red(half)) for half in (pair[:360], pair[-360:]))
    assert (before, after) == pytest.approx((1, 0), abs=0.02)


def test_corrections_cost_no_gpu_show_on_the_card_and_outlast_a_saved_scene(visitor, ball_files, space):
    Image.open(ball_files[0]).save(photo := ball_files[0].with_name("lawn day.jpg"), quality=95)
    tags = visitor.find("#tags")
    Image.fromarray(drawn.up_to_the_sky(np.asarray(Image.open(ball_files[1])))).save(ball_files[1])
    visitor.upload(photo, ball_files[1])
    visitor.show("breakdown")
    expect(tags.locator(".background .row small")).to_have_text(["by light"])
    visitor.press("sky")
    expect(visitor.button("sky")).to_have_attribute("aria-pressed", "false")
    visitor.press("lawn")
    visitor.sees("leave one surface on")
    visitor.page.get_by_label("Add background tags").fill("<b>Stone</b> wall, ***, घास")
    visitor.press("Add")
    visitor.sees('The tag "***" was dropped')
    expect(tags.locator(".background button")).to_contain_text(["lawn", "sky", "b stone b wall", "घास"])

    visitor.press("Non-targets")
    visitor.drag(RIGHT)
    expect(tags.locator(".non-target")).to_contain_text("none")
    visitor.drag((0.3, 0.15), (0.7, 0.15))
    visitor.press("Shadow")
    visitor.drag((0.3, 0.85), (0.5, 0.85))
    expect(tags).to_contain_text("Its shadow: removed too")
    for name in ("shadows", "exclusion"):
        visitor.set(name, False)
    expect(tags).to_contain_text("may be copied from")
    expect(tags).not_to_contain_text("Its shadow")
    visitor.set("exclusion", True)
    visitor.set("seed", 7)
    visitor.expand("Masks and scenes")
    (file := visitor.download("Save the scene")).save_as(path := photo.with_name(file.suggested_filename))
    labels = load_scene(path).labels
    assert (labels[54, 240], labels[223, 345], labels[223, 144]) == (1, 2, 0)
    assert space.scheduler.calls == []

    visitor.set("seed", 0)
    visitor.choose("scene", path)
    expect(visitor.page.locator("[name=seed]")).to_have_value("7")
    visitor.show("photo")
    visitor.drag((0.27, 0.77), (0.33, 0.77))
    visitor.erase()
    view = visitor.view()
    assert view["breakdown"]["non_targets"] == [["marked object", 1]]
    assert [each["tag"] for each in view["breakdown"]["background"] if not each["on"]] == ["sky"]
    assert visitor.download().suggested_filename == "lawn day-erased.jpg"


def test_a_heic_comes_back_upright_under_its_name_with_nothing_personal_or_as_a_jpeg(visitor, ball_files):
    photo = ball_files[0].with_name("Ферма 1.HEIC")
    Image.fromarray(STORED[6](BALLS.photo.rgb)).save(photo, exif=camera_exif(6, owner=True).tobytes())
    visitor.upload(photo, ball_files[1])
    visitor.erase()
    for button, name in (("Download", "Ферма 1-erased.heic"), ("Download as JPEG", "Ферма 1-erased.jpg")):
        download = visitor.download(button)
        assert (download.suggested_filename, Image.open(download.path()).size) == (name, (480, 360))
        assert_camera_facts(Image.open(download.path()), location=False)
        assert b"Owner" not in download.path().read_bytes()
