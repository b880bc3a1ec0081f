"""What a click, a loop and a name select."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eraselora import EraseError
from eraselora.analyse.belongings import belongings, left_behind
from eraselora.analyse.kinds import is_called
from eraselora.analyse.locators.base import Found
from eraselora.analyse.naming import NameFinder
from eraselora.analyse.selection import Selector
from eraselora.imaging.shapes import overlap, ring
from eraselora.values.errors import NothingToRemove
from harness import drawn, offline, scripted_app
from tests.analyse.test_breakdown import SHAPE, Surveys

MAN, WOMAN = drawn.block(SHAPE, 20, 20, 40, 80), drawn.block(SHAPE, 90, 20, 110, 80)
RACKET, TIE = drawn.block(SHAPE, 40, 40, 55, 46), drawn.block(SHAPE, 28, 30, 32, 45)
BALLS = drawn.balls((192, 256))
THINGS = {"tennis racket": RACKET, "tie": TIE, "hot dog": drawn.disc(SHAPE, 70, 88, 4)}
STREET = Selector(
    NameFinder(
        Surveys(
            Found("person", 0.9, MAN),
            Found("person", 0.6, WOMAN),
            *(Found(tag, 0.9, mask) for tag, mask in THINGS.items()),
        )
    ),
    drawn.meadow(),
)


def test_a_click_on_a_garment_gives_the_person():
    assert np.array_equal(STREET.at(30, 36).mask, MAN)


def test_belongings_are_what_that_person_wears_or_holds():
    man, woman = STREET.named("everyone")
    assert [each.tag for each in STREET.belongings(man)] == ["tennis racket", "tie"]
    assert STREET.belongings(woman) == []


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("People", 2),
        ("all the people", 2),
        ("racket", 1),
        ("hot dogs", 1),
        ("the ties AND racquets", 2),
        ("tie & crowd", 3),
    ],
)
def test_a_name_selects_every_such_object(name, count):
    assert len(STREET.named(name)) == count


def test_names_points_and_boxes_add_up_in_the_pixels_of_a_larger_photo():
    size, caption = (256, 192), drawn.block(SHAPE, 5, 2, 60, 12)
    chosen = STREET.chosen(size, "racket, dog", [(60, 120)], [(176, 36, 224, 164), (10, 4, 120, 24)])
    assert np.array_equal(
        [each.object.mask for each in chosen if not each.owner], [MAN, WOMAN, caption, RACKET]
    )
    assert STREET.detections(size)[0] == ("person", (40, 40, 80, 160), 4 * MAN.sum())
    for places in ([(256, 0)], []), ([], [(50, 50, 40, 60)]):
        with pytest.raises(EraseError, match="256 x 192"):
            STREET.chosen(size, "", *places)


def test_a_name_that_could_never_be_found_is_not_taken_for_nothing_to_remove(monkeypatch):
    monkeypatch.setattr(STREET.locator, "vocabulary", ["person", "dog"])
    with pytest.raises(NothingToRemove):
        STREET.named("dogs")
    with pytest.raises(EraseError, match='not know "persn"'):
        STREET.named("dog, persn")


@pytest.mark.parametrize(
    ("name", "advice"), [("bins", "mark it or point"), ("sign", "try stop sign"), ("peple", "try people")]
)
def test_without_the_model_for_other_names_a_sentence_says_so(monkeypatch, name, advice):
    def refuse():
        raise EraseError("Cannot load it.")

    monkeypatch.setattr(STREET.locator, "vocabulary", ["person", "stop sign"])
    with pytest.raises(
        EraseError, match=f'not know "{name}", and the model .* could not be loaded; {advice}'
    ):
        NameFinder(STREET.locator, refuse).check(f"bystanders, people and {name}")


@pytest.mark.parametrize(
    ("name", "tags"), [("glasses", ["wine glass", "cup"]), ("bikes", ["bicycle"]), ("bag", ["backpack"])]
)
def test_an_everyday_word_takes_in_the_detectors_kinds(name, tags):
    assert [
        tag for tag in ("wine glass", "cup", "bicycle", "backpack", "bottle") if is_called(tag, name)
    ] == tags


def test_keep_spares_one_person_with_their_belongings():
    (pick,) = STREET.chosen(SHAPE[::-1], "people, racket", [], [], keep=[(30, 60)])
    assert np.array_equal(pick.object.mask, WOMAN)
    with pytest.raises(NothingToRemove, match="to be kept"):
        STREET.chosen(SHAPE[::-1], "racket", [], [], keep=[(30, 60)])


def test_a_point_to_keep_that_misses_is_an_error_and_one_on_an_unselected_person_is_not():
    with pytest.raises(EraseError, match="no object to keep at 5,5"):
        STREET.chosen(SHAPE[::-1], "people", [], [], keep=[(5, 5)])
    assert len(STREET.chosen(SHAPE[::-1], "hot dog", [], [], keep=[(30, 60)])) == 1


def test_a_bat_beyond_a_missed_hand_is_offered_though_another_touches_it():
    bat = Found("baseball bat", 0.9, drawn.block(SHAPE, 47, 40, 90, 43))
    found = [Found("person", 0.9, MAN), Found("person", 0.9, WOMAN), bat]
    assert (belongings(MAN, found), [each.tag for each in left_behind(MAN, found)]) == ([], [bat.tag])


@pytest.mark.parametrize("name", ["dog", "woman", "red tie"])
def test_a_name_that_the_detector_cannot_tell_gets_the_names_that_it_found(name):
    with pytest.raises(
        EraseError, match=f"No {name} could be found in the photo; what was found: person, tennis racket"
    ):
        STREET.named(name)


@pytest.fixture(scope="module")
def eraser():
    eraser = offline.eraser()
    eraser.analyst = scripted_app.light_analyst()
    return eraser


@pytest.mark.parametrize("wrong", [{"name": None}, {"name": ["ball"]}, {"keep": (8, 3)}, {"points": "8,3"}])
def test_names_and_places_of_the_wrong_shape_get_a_sentence(eraser, wrong):
    with pytest.raises(EraseError, match=r"are one text|are \[\[x, y\]\]"):
        eraser.select(BALLS.photo, **{"name": "ball"} | wrong)


def arc(degrees, start=0, radii=(44, 40), width=5):
    return cv2.ellipse(np.zeros((192, 256), np.uint8), (77, 119), radii, start, 0, degrees, 1, width) > 0


@given(st.integers(325, 360), st.integers(0, 359), st.integers(38, 52), st.integers(2, 10))
def test_a_nearly_closed_loop_erases_what_is_inside_it_and_not_itself(eraser, degrees, start, radius, width):
    scene = eraser.analyse(BALLS.photo, arc(degrees, start, (radius, 42), width))
    assert overlap(scene.mask, BALLS.mask) > 0.85
    assert "loop" in scene.notes[0]


def test_an_open_curve_and_a_ring_that_traces_something_are_taken_as_they_are(eraser):
    assert np.array_equal(eraser.analyse(BALLS.photo, arc(220)).mask, arc(220))
    circled = np.where(arc(360, width=3)[..., None], np.uint8([250, 250, 0]), BALLS.photo.rgb)
    assert np.array_equal(eraser.analyse(circled, arc(360)).mask, arc(360))


def test_the_o_of_a_faint_watermark_is_no_loop(eraser):
    word = (
        cv2.putText(np.zeros((192, 256), np.uint8), "FOOL", (10, 60), cv2.FONT_HERSHEY_SIMPLEX, 2.4, 255, 2)
        > 0
    )
    assert np.array_equal(eraser.analyse(BALLS.photo, word).mask, word)


def test_select_gives_a_mask_of_the_photos_size_with_a_margin(eraser):
    scene = drawn.balls((1500, 2000))
    mask, red = eraser.select(scene.photo.rgb, "balls"), drawn.is_red(scene.photo.rgb)
    assert (mask.dtype, mask[red | ring(red, 3)].all(), overlap(mask, red) > 0.88) == (bool, True, True)
