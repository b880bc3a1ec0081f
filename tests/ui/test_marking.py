"""The one tool, with a mouse and at 390 px with touch, on the scripted app."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from eraselora.imaging.shapes import Box, overlap, share, solid
from harness import drawn

pytestmark = pytest.mark.browser
SHAPE = 360, 480
BALLS = drawn.balls(SHAPE)
LEFT, RIGHT = (0.3, 0.62), (0.72, 0.62)
SUBJECT = drawn.block(SHAPE, 200, 80, 280, 340)
BYSTANDERS = [drawn.block(SHAPE, left, 130, left + 26, 220) for left in (40, 110, 400)]


def street():
    """The last bystander wears a tie."""
    photo = drawn.meadow(SHAPE)
    photo[np.any([SUBJECT, *BYSTANDERS], axis=0)] = drawn.RED
    photo[145:185, 405:421] = drawn.TIE
    return photo


def middle(mask):
    return tuple(np.divide(Box.around(mask).centre, SHAPE[::-1]).tolist())


def marked(visitor):
    marks = visitor.marks()
    return [bool(marks.any() and share(each, marks) > 0.3) for each in (SUBJECT, *BYSTANDERS)]


def test_a_tap_selects_and_a_drag_paints(visitor, saved):
    visitor.upload(*saved(street=street()))
    visitor.set("method", "draft")
    visitor.drag(middle(BYSTANDERS[0]))
    assert overlap(visitor.marks(), BYSTANDERS[0]) > 0.7
    visitor.drag((0.7, 0.9), (0.8, 0.9), (0.9, 0.9))
    assert visitor.marks()[324, 340:430].all()
    visitor.drag((0.8, 0.9))
    assert not visitor.marks()[300:].any()
    visitor.erase()
    assert not drawn.is_red(visitor.result())[BYSTANDERS[0]].any()


def test_bystanders_are_outlined_at_upload_and_go_in_two_taps(visitor, saved):
    visitor.upload(*saved(street=street()))
    expect(visitor.canvas).to_have_attribute("data-shows", "photo,suggested")
    outline = (
        drawn.decoded(visitor.fetch(f"suggested/{visitor.view()['offers']['where']}").content)[..., 3] > 0
    )
    assert [share(each, solid(outline)) for each in (SUBJECT, *BYSTANDERS)] == [0, 1, 1, 1]
    for name in ("Remove 3 bystanders", "Erase"):
        expect(visitor.button(name)).to_be_in_viewport(ratio=1)
        visitor.press(name)
    visitor.is_on("result")
    red = drawn.is_red(visitor.result())
    assert [share(each, red) > 0.5 for each in (SUBJECT, *BYSTANDERS)] == [True, False, False, False]


def test_a_tap_takes_off_that_thing_even_on_its_tie_or_after_a_rub(visitor, saved):
    visitor.upload(*saved(street=street()))
    visitor.press("person")
    visitor.sees("Also marked: tie. Tap a marked thing to spare it.")
    visitor.drag((413 / 480, 165 / 360))
    assert marked(visitor) == [True, True, True, False]
    visitor.press("Rub out")
    visitor.drag((0.1, 0.37), (0.27, 0.37))
    visitor.press("Rub out")
    visitor.drag((123 / 480, 0.55))
    assert marked(visitor) == [True, True, False, False]
    visitor.drag((123 / 480, 0.55))
    assert share(BYSTANDERS[1], visitor.marks()) == 1

    visitor.app.get_by_label("What to remove").fill("<b>dragon")
    visitor.press("Mark")
    visitor.sees("No b dragon could be found in the photo; what was found: person")
    field, message = (visitor.find(each).bounding_box() for each in ("[name=name]", "#message"))
    assert message["y"] + message["height"] <= field["y"]


def test_what_was_rubbed_out_is_never_erased(visitor, ball_files):
    visitor.upload(ball_files[0])
    visitor.set("method", "draft")
    visitor.drag(LEFT)
    visitor.press("Rub out")
    visitor.drag((0.2, 0.51), (0.4, 0.51))
    rubbed = BALLS.mask & ~visitor.marks()
    assert share(BALLS.mask, rubbed) > 0.1
    visitor.erase()
    result = visitor.result()
    assert np.array_equal(result[rubbed], BALLS.photo.rgb[rubbed])
    assert not drawn.is_red(result)[BALLS.mask & ~rubbed].any()


def test_a_loop_is_judged_by_its_path_with_a_wide_brush_and_at_any_zoom(visitor, ball_files, saved):
    visitor.upload(ball_files[0])
    visitor.app.get_by_label("Brush size").fill("36")
    visitor.circle(*LEFT, 0.13, 0.17)
    assert overlap(visitor.marks(), BALLS.mask) > 0.85

    photo = np.full((3000, 4000, 3), 200, np.uint8)
    photo[1450:1550, 950:1050] = drawn.RED
    visitor.upload(*saved(large=photo))
    visitor.app.get_by_label("Brush size").fill("3")
    visitor.zoom_in(0.25, 0.5, 8)
    visitor.waits_to_see((0.33, 0.5), red=True)
    assert not visitor.marks().any()
    visitor.circle(0.25, 0.5, 0.17, 0.23)
    marks = visitor.marks("?left=800&top=1300&right=1200&bottom=1700")
    assert marks[155:245, 155:245].all()
    assert marks.mean() < 0.25

    visitor.press("Clear marks")
    visitor.drag((0.25, 0.5), (0.3, 0.5))  # marks keep the photo's own precision
    assert Box.around(visitor.marks("?left=900&top=1400&right=1100&bottom=1600")).size[1] < 12
    visitor.press("Fit")
    visitor.waits_to_see((0.33, 0.5), red=False)


def test_a_portrait_photo_zooms_in_place_and_its_margin_takes_no_tap(visitor, saved):
    photo = drawn.meadow((900, 300))
    photo[drawn.disc(photo.shape, 45, 450, 8)] = drawn.RED
    visitor.upload(*saved(tall=photo))
    visitor.drag((-0.4, 0.7))
    assert (visitor.marks().any(), visitor.find("#message").inner_text()) == (False, "")
    visitor.zoom_in(0.15, 0.5, 2.2)
    visitor.waits_to_see((0.195, 0.5), red=True)  # beyond its edge before
    visitor.waits_to_see((0.105, 0.5), red=True)


def test_a_mask_of_most_of_the_photo_can_be_used_or_inverted_and_no_message_names_a_flag(visitor, saved):
    lower = drawn.block(SHAPE, 0, 76, 480, 360)
    visitor.upload(*saved(balls=BALLS.photo.rgb, mask=lower))
    visitor.sees('press "Invert the marks"')
    assert np.array_equal(visitor.marks(), lower)
    visitor.expand("Masks and scenes")
    visitor.press("Invert the marks")
    assert np.array_equal(visitor.marks(), ~lower)
    frames = drawn.encoded(drawn.meadow(), "GIF", save_all=True, append_images=[Image.new("RGB", (128, 96))])
    visitor.choose("photo", {"name": "moving.gif", "mimeType": "image/gif", "buffer": frames})
    expect(visitor.find("#message")).to_have_text("moving.gif is an animation; save one frame of it.")
