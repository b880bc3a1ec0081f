"""Bystanders, wires and dust in drawn photos."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eraselora.analyse.distractions import find_distractions
from eraselora.analyse.distractions.bystanders import find_bystanders
from eraselora.analyse.locators.base import Found
from eraselora.analyse.naming import NameFinder
from eraselora.analyse.selection import Selector
from eraselora.imaging.shapes import grow, share
from eraselora.values.errors import NothingToRemove
from harness import drawn, offline, scripted_app
from tests.analyse.test_breakdown import Surveys

SHAPE = (400, 600)
BLANK = np.zeros((*SHAPE, 3), np.uint8)


def person(x, feet, height, confidence=0.99):
    return Found("person", confidence, drawn.block(SHAPE, x, feet - height, x + height // 3, feet))


def marked(*found):
    masks = [each.mask for each in find_bystanders(BLANK, found, 0.8)]
    return [any(share(each.mask, mask) > 0.5 for mask in masks) for each in found]


def test_those_behind_the_subject_are_bystanders_with_what_they_hold():
    bags = (Found("handbag", 0.9, drawn.block(SHAPE, x, 200, x + 14, 220)) for x in (350, 80))
    found = person(250, 390, 300), person(50, 230, 90), person(360, 200, 60, 0.6), *bags
    assert marked(*found) == [False, True, True, False, True]


def test_a_group_that_poses_together_is_the_subject_with_its_child():
    row = [person(x, 390, 240) for x in (30, 115, 200, 285)]
    assert marked(*row, person(370, 390, 120), person(500, 250, 120)) == [False] * 5 + [True]


def test_where_everyone_is_far_off_all_are_bystanders():
    assert marked(person(100, 300, 40), person(300, 300, 45)) == [True, True]


def test_no_part_of_the_subject_is_marked():
    subject, twice = person(250, 390, 300), person(255, 250, 160, 0.6)
    (bystander,) = find_bystanders(BLANK, [subject, twice, person(335, 220, 120)], 0.8)
    assert bystander.mask.any()
    assert not (bystander.mask & subject.mask).any()


def test_a_doubtful_person_is_marked_only_among_sure_ones_and_clear_of_the_subject():
    subject, hat, far = person(250, 390, 300), person(290, 92, 30, 0.6), person(500, 200, 60, 0.6)
    assert marked(subject, far) == [False, False]
    assert marked(subject, hat, far, person(50, 230, 90)) == [False, False, True, True]


def test_the_subjects_racket_stays_though_it_is_raised_before_a_bystander():
    racket = Found("tennis racket", 0.9, drawn.block(SHAPE, 356, 120, 400, 150))
    found = person(250, 390, 300), person(385, 200, 90), racket
    (pick,) = Selector(NameFinder(Surveys(*found)), BLANK).chosen(SHAPE[::-1], "bystanders", [], [])
    assert np.array_equal(pick.object.mask, found[1].mask & ~racket.mask)


def sky(seed, shape=SHAPE):
    random = np.random.default_rng(seed)
    clouds = cv2.resize(random.normal(0, 12, (5, 7)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    return (np.array([150, 180, 210]) + (clouds + random.normal(0, 1.5, shape))[..., None]).astype(np.uint8)


@pytest.fixture(scope="module")
def eraser():
    eraser = offline.eraser()
    eraser.analyst = scripted_app.light_analyst()
    return eraser


@given(st.integers(0, 99), st.floats(-0.5, 0.5), st.floats(0, 0.3), st.integers(1, 3))
def test_crossing_wires_are_covered_and_little_else(eraser, seed, slope, sag, width):
    x, lines = np.arange(-300, 300), np.zeros(SHAPE, np.uint8)
    for y in (200 + slope * x - sag * x**2 / 600, 180 - 0.1 * x):
        cv2.polylines(lines, [np.int32(np.column_stack([x + 300, y]))], False, 1, width)
    mask = eraser.select(np.where(lines[..., None], np.uint8(50), sky(seed)), "power lines")
    assert (share(lines > 0, mask) > 0.9, share(mask, grow(lines > 0, 4)) > 0.98) == (True, True)


@pytest.mark.parametrize(("shape", "light", "softness"), [(SHAPE, 0.3, 0.5), ((2000, 3000), 0.85, 5)])
def test_dark_specks_and_soft_sensor_dust_are_covered(eraser, shape, light, softness):
    random, specks = np.random.default_rng(0), np.zeros(shape, np.uint8)
    for x, y, radius in random.uniform([0.05, 0.05, 0.004], [0.95, 0.6, 0.007], (12, 3)) * shape[1]:
        cv2.circle(specks, (int(x), int(y)), round(radius), 1, cv2.FILLED)
    dimming = 1 - (1 - light) * cv2.GaussianBlur(specks.astype(np.float32), (0, 0), softness)
    photo = (sky(0, shape) * dimming[..., None]).astype(np.uint8)
    mask = eraser.select(photo, "Dust spots")
    assert (share(specks > 0, mask) > 0.9, mask.sum() < 4 * specks.sum()) == (True, True)
    assert [each.name for each in eraser.detect(photo)] == ["dust"]


def sky_over_gravel(seed):
    photo, noise = sky(seed), np.random.default_rng(seed).normal(0, 90, (150, 600))
    photo[250:] = (120 + cv2.GaussianBlur(noise, (0, 0), 1.5))[..., None].clip(0, 255)
    return photo


@pytest.mark.parametrize("grey", [30, 255])
def test_oblong_specks_dark_or_light_are_covered_and_the_gravel_below_them_is_not(eraser, grey):
    specks = np.zeros(SHAPE, np.uint8)
    for number, x in enumerate(range(40, 600, 70)):
        cv2.ellipse(specks, (x, 60 + 9 * number), (5, 1 + number % 3), 25 * number, 0, 360, 1, cv2.FILLED)
    mask = eraser.select(np.where(specks[..., None], np.uint8(grey), sky_over_gravel(1)), "specks")
    assert (share(specks > 0, mask) > 0.95, mask[265:].any()) == (True, False)


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_sky_a_horizon_a_pole_and_gravel_are_left_alone(eraser, seed):
    photo = sky_over_gravel(seed)
    photo[60:250, 100:103] = 40
    assert find_distractions(photo, [], 0.8) == {}
    with pytest.raises(NothingToRemove, match="No wires or dust could be found"):
        eraser.select(photo, "wires and dust")
