"""Everyday jobs, from analysis to result: watermarks, wires, dust, text, and awkward masks."""

import cv2
import numpy as np
import pytest
from skimage import data

from eraselora.compose.canvas import Canvas
from eraselora.formats.photos.read import read_photo
from eraselora.imaging.shapes import Box, area, grow, share
from eraselora.research.evaluation.fidelity import detail, psnr
from eraselora.values.scene import Instance, Photo, Scene
from eraselora.values.settings import ASSETS
from harness import drawn, offline


def example(name):
    return read_photo(ASSETS / "examples/tower.jpg").rgb if name == "tower" else getattr(data, name)()


def ink(shape, draw):
    draw(sheet := np.zeros(shape[:2], np.uint8))
    return sheet > 127


def words(shape, text, x, y, size=1.0):
    return ink(shape, lambda sheet: cv2.putText(sheet, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, 255, 2))


def wires(shape):
    lines = [np.array([(0, y), (shape[1] // 2, y + 30), (shape[1], y - 20)]) for y in (60, 200, 330)]
    return ink(shape, lambda sheet: cv2.polylines(sheet, lines, False, 255, 3))


def dust(shape, count=45):
    places = np.random.default_rng(0).integers(0, shape[1::-1], (count, 2))
    return np.any([drawn.disc(shape, x, y, 2 + x % 3) for x, y in places], axis=0)


def stamped(truth, mark, colour):
    return np.where(mark[..., None], np.uint8(colour), truth)


def erased(eraser, photo, mask):
    return eraser.erase(eraser.analyse(photo, mask)).pixels


@pytest.mark.models
@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("astronaut", lambda shape: words(shape, "NOT FOR SALE 2027", 60, 330, 1.3)),
        ("tower", wires),
        ("rocket", dust),
    ],
    ids=["a watermark on a person", "wires", "dust"],
)
def test_thin_marks_go_as_well_as_with_telea(real_eraser, name, draw):
    truth = example(name)
    photo, mask = stamped(truth, mark := draw(truth.shape), 255), grow(mark, 1)
    ours, telea = (
        erased(real_eraser, photo, mask),
        cv2.inpaint(photo, mask.view(np.uint8), 3, cv2.INPAINT_TELEA),
    )
    assert psnr(ours, truth, mask) >= psnr(telea, truth, mask) - 1.5
    assert cv2.PSNR(ours, truth) >= cv2.PSNR(telea, truth) - 3


@pytest.mark.models
def test_the_words_leave_a_speech_bubble_white_and_whole(real_eraser):
    truth = example("rocket").copy()
    cv2.ellipse(truth, (300, 150), (110, 66), 0, 0, 360, (255, 255, 255), cv2.FILLED)
    cv2.ellipse(truth, (300, 150), (110, 66), 0, 0, 360, (0, 0, 0), 2)
    text = words(truth.shape, "Is that", 245, 143) | words(truth.shape, "our bus?", 232, 175)
    result = erased(real_eraser, stamped(truth, text, 0), drawn.block(truth.shape, 226, 116, 374, 184))
    assert np.abs(result.astype(int) - truth).max() <= 4


@pytest.mark.parametrize("height", [22, 90], ids=["a line", "a paragraph"])
def test_a_flat_panel_comes_back_exactly_flat(height):
    truth = example("rocket").copy()
    truth[90 : 130 + height, 80:420] = 41, 44, 52
    photo = stamped(truth, words(truth.shape, "Saved at noon", 110, 126, 0.6), 230)
    mask = drawn.block(truth.shape, 104, 110, 380, 110 + height)
    assert np.array_equal(offline.eraser().erase(Scene(Photo(photo), mask)).pixels, truth)


@pytest.mark.models
def test_a_mask_over_a_third_of_the_photo_gets_its_horizon_and_its_grain(real_eraser):
    truth = drawn.meadow((360, 540))
    mask = drawn.block(truth.shape, 100, 70, 440, 270)
    result = erased(real_eraser, stamped(truth, mask, drawn.RED), mask)
    assert psnr(result, truth, mask) > 24
    assert 0.7 < detail(result, truth, mask) < 1.2
    assert np.array_equal(result[~grow(mask, 40)], truth[~grow(mask, 40)])


@pytest.mark.models
def test_a_mask_that_stops_short_of_the_corner_leaves_no_fringe(real_eraser):
    truth = drawn.meadow((270, 480))
    ball = drawn.disc(truth.shape, 14, 14, 32)
    mask = grow(ball, 2) & drawn.block(truth.shape, 2, 2, 480, 270)
    assert not drawn.is_red(erased(real_eraser, stamped(truth, ball, drawn.RED), mask)).any()


@pytest.mark.parametrize("size", [0.3, 0.7, 1.5, 3.5])
@pytest.mark.parametrize("marked", ["its box", "its letters"])
def test_text_of_any_size_leaves_a_flat_panel_and_the_lines_beside_it_as_they_were(size, marked):
    truth = np.full((300, 900, 3), (250, 243, 224), np.uint8)
    cv2.putText(
        strength := np.zeros((300, 900), np.uint8),
        "Lazy dogs jump " * 9,
        (20, 180),
        0,
        size,
        255,
        1,
        cv2.LINE_AA,
    )
    strength[:, 880:] = 0
    box = Box.around(strength > 0)
    truth[box.top - 8 : box.top - 5, ::3] = truth[box.bottom + 5 : box.bottom + 8, ::3] = 60
    photo = (truth * (1 - strength[..., None] / 300)).round().astype(np.uint8)
    mask = drawn.block(truth.shape, *box) if marked == "its box" else strength > 0
    assert np.array_equal(offline.eraser().erase(Scene(Photo(photo), mask)).pixels, truth)


@pytest.mark.parametrize("grain", [0.5, 2.6])
def test_a_stain_close_to_print_leaves_clean_paper_and_the_print(grain):
    truth = (
        (226 + np.random.default_rng(0).normal(0, grain, (600, 500, 1))).repeat(3, 2).round().astype(np.uint8)
    )
    truth[236:244, ::3] = truth[357:365, ::3] = 30
    mask = drawn.disc(truth.shape, 250, 300, 50)
    result = offline.eraser().erase(Scene(Photo(stamped(truth, ~grow(~mask, 2), (170, 130, 90))), mask))
    error = result.pixels.astype(int) - truth
    assert np.abs(error).max() < 20
    assert abs(error[mask].mean()) < 0.5


@pytest.mark.parametrize(("coarseness", "width"), [(0.3, 3), (0.8, 6), (1.3, 12)])
def test_a_scratch_on_a_scan_gets_its_grain_however_coarse(coarseness, width):
    noise = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((500, 900)), (0, 0), coarseness)
    truth = (120 + 8 * noise / noise.std())[..., None].repeat(3, 2).round().astype(np.uint8)
    mask = ink(truth.shape, lambda sheet: cv2.line(sheet, (40, 60), (850, 420), 255, width))
    result = offline.eraser().erase(Scene(Photo(stamped(truth, mask, 255)), mask)).pixels
    assert result[mask].std() == pytest.approx(8, rel=0.2)


def test_a_mark_gets_a_margin_only_where_the_mask_missed_its_fringe():
    truth, mask = example("astronaut"), wires((512, 512))
    fringe = grow(mask, 1) & ~mask
    labels = np.where(mask, 0, 2).astype(np.uint8)
    assert share(fringe, Canvas(stamped(truth, mask | fringe, (0, 255, 0)), labels).changed) > 0.95
    busy = np.random.default_rng(0).integers(60, 140, truth.shape, np.uint8)
    assert share(fringe, Canvas(stamped(busy, mask, (0, 255, 0)), labels).changed) < 0.05


def test_specks_stay_separate_and_change_little_more_than_themselves():
    mask = dust((900, 1200), 300)
    canvas = Canvas(drawn.meadow(mask.shape), np.where(mask, 0, 2).astype(np.uint8))
    assert area(canvas.changed) < 1.8 * area(mask)
    assert max(max(hole.box.size) for hole in canvas.holes) < 80


def test_a_mark_on_a_coat_is_filled_with_coat_even_if_it_was_named_a_person():
    truth = drawn.meadow((300, 400))
    truth[coat := drawn.block(truth.shape, 120, 60, 280, 300)] = 20, 30, 90
    mask = grow(words(truth.shape, "A SAMPLE PHOTO", 60, 180), 1)
    scene = Scene(
        Photo(stamped(truth, mask, 255)), mask, ["person"], ["person"], [], [Instance("person", coat)]
    )
    error = np.abs(offline.eraser().erase(scene).pixels.astype(int) - truth)
    assert error[mask & coat].mean() < 4
