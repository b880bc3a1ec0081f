"""The guards, with scripted models so that each can be provoked."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eraselora.analyse.analyst import Analyst
from eraselora.analyse.kinds import kind
from eraselora.analyse.locators.base import Found, Locator
from eraselora.analyse.reasoners.base import BadReply
from eraselora.analyse.reasoners.json_reasoner import JsonReasoner, parse_reply
from eraselora.analyse.reasoners.noun_reasoner import NounReasoner
from eraselora.values.scene import Photo
from eraselora.values.tags import clean_tag
from harness import drawn
from harness.scripted_app import Blind

SHAPE = (96, 128)
TARGET, TWIN, FAR = (
    drawn.disc(SHAPE, 30, 60, 12),
    drawn.disc(SHAPE, 70, 60, 12),
    drawn.disc(SHAPE, 110, 20, 8),
)


class Script:
    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    def ask(self, pictures, question, max_tokens, schema=None):
        self.questions.append(question)
        return self.answers.pop(0)


class Reads(Locator):
    trusted = 0.8

    def __init__(self, *found):
        super().__init__(Blind())
        self.found = list(found)

    def find(self, photo, tags, background=()):
        return [each for each in self.found if each.tag in tags]


class Surveys(Reads):
    find = Locator.find

    def survey(self, photo):
        return list(self.found)


def reply(target=("sheep",), non_targets=(), background=("grass",)):
    return json.dumps({"target": target, "non_targets": non_targets, "background": background})


def analyse(chat, locator, mask=TARGET, reasoner=JsonReasoner, pixels=None):
    photo = Photo(drawn.meadow() if pixels is None else pixels)
    return Analyst(reasoner(chat), locator, {}).analyse(photo, mask)


def test_other_instances_of_the_targets_kind_are_non_targets_even_if_unnamed():
    scene = analyse(Script(reply()), Reads(Found("sheep", 0.9, TARGET), Found("sheep", 0.5, TWIN)))
    assert scene.non_targets == ["sheep"]
    assert np.array_equal(scene.labels, 2 - 2 * TARGET - TWIN)


def test_the_targets_tag_is_never_background():
    scene = analyse(Script(reply(["white car"], background=["parked cars", "road"])), Reads())
    assert scene.background == ["road"]


def test_a_detection_that_is_mostly_the_target_is_no_non_target():
    scene = analyse(
        Script(reply(non_targets=["dog"])), Reads(Found("dog", 0.9, drawn.disc(SHAPE, 32, 60, 14)))
    )
    assert scene.non_targets == []


def test_a_doubtful_detection_of_another_kind_is_ignored():
    assert analyse(Script(reply()), Surveys(Found("kite", 0.6, FAR))).non_targets == []


def test_a_tag_that_cannot_be_located_is_dropped():
    scene = analyse(Script(reply(non_targets=["kite", "dragon"])), Reads(Found("kite", 0.9, FAR)))
    assert (scene.non_targets, scene.dropped) == (["kite"], ["dragon"])


def test_the_surface_under_the_target_is_background_but_a_far_one_is_not():
    table = drawn.block(SHAPE, 0, 70, 60, 96)
    scene = analyse(Script(reply()), Surveys(Found("dining table", 0.9, table), Found("bed", 0.9, FAR)))
    assert (scene.non_targets, scene.background) == (["bed"], ["grass", "dining table"])


def test_an_object_that_surrounds_the_target_is_background():
    scene = analyse(Script(reply(["logo"])), Surveys(Found("bus", 0.99, drawn.block(SHAPE, 5, 30, 90, 90))))
    assert (scene.non_targets, scene.background) == ([], ["grass", "bus"])


def test_with_no_background_left_the_least_alike_is_released_first():
    left, right = drawn.block(SHAPE, 0, 0, 30, 96), drawn.block(SHAPE, 30, 0, 128, 96)
    pixels = drawn.meadow()
    pixels[TARGET | right] = drawn.RED
    locator = Surveys(Found("tomato", 0.9, right), Found("lettuce", 0.9, left))
    scene = analyse(Script(reply(["apple"])), locator, pixels=pixels)
    assert scene.non_targets == ["tomato"]
    assert "lettuce" in scene.notes[0]


@pytest.mark.parametrize(("detected", "excluded"), [(3, True), (2, False)])
def test_the_unnamed_rest_of_a_pile_is_excluded_but_not_a_thing_beside_a_pair(detected, excluded):
    target, *around = (
        drawn.disc(SHAPE, 64 + x, 48 + y, 12) for x, y in [(0, 0), (-24, 0), (0, -24), (0, 24)]
    )
    unnamed = drawn.disc(SHAPE, 92, 48, 14)
    locator = Surveys(*(Found("orange", 0.9, each) for each in around[:detected]))
    # Anywhere else, the segmenter offers the ground between the things.
    locator.segmenter.candidates = lambda photo, x, y: [unnamed if unnamed[y, x] else ~unnamed]
    scene = analyse(Script(reply(["orange"])), locator, target)
    assert (scene.labels[48, 92] == 1) == excluded
    assert scene.labels[5, 5] == 2


def test_nonsense_is_retried_once_with_another_question():
    chat = Script("I see a lovely field!", reply())
    assert analyse(chat, Reads()).target == ["sheep"]
    assert chat.questions[0] != chat.questions[1]


def test_after_two_failures_the_scene_says_so_and_keeps_the_detectors_work():
    scene = analyse(Script("{}", "[]"), Surveys(Found("cow", 0.9, TARGET), Found("cow", 0.9, TWIN)))
    assert (scene.target, scene.non_targets, scene.background) == (["cow"], ["cow"], [])
    assert "failed twice" in scene.notes[0]


def test_a_mask_over_several_objects_names_each():
    locator = Surveys(Found("cow", 0.99, TARGET), Found("dog", 0.99, drawn.disc(SHAPE, 48, 60, 9)))
    mask = TARGET | drawn.disc(SHAPE, 48, 60, 9) | FAR
    scene = analyse(Script("A kite.", "Grass.", "Sky."), locator, mask, NounReasoner)
    assert (scene.target, scene.non_targets, scene.background) == (
        ["cow", "dog", "kite"],
        [],
        ["grass", "sky"],
    )


def test_the_small_model_overrules_a_doubtful_label_whose_twins_stay_excluded():
    locator = Surveys(Found("bus", 0.85, TARGET), Found("bus", 0.55, TWIN))
    scene = analyse(Script("Car.", "Road.", "Cars."), locator, reasoner=NounReasoner)
    assert (scene.target, scene.background) == (["car"], ["road"])
    assert (scene.labels[TWIN] == 1).all()


def test_an_echoed_question_is_asked_again_with_the_detectors_label():
    chat = Script("Answer with one noun.", "Answer with one noun.", "Van.", "Road.", "Wall.")
    assert analyse(chat, Surveys(Found("bus", 0.85, TARGET)), reasoner=NounReasoner).target == ["van"]
    assert "bus" in chat.questions[2]


def test_a_retry_for_the_background_keeps_the_targets_name():
    chat = Script("Kite.", "Kite.", "Background.", "Kite.", "Sand.", "Sea.")
    scene = analyse(chat, Surveys(), reasoner=NounReasoner)
    assert (scene.target, scene.background) == (["kite"], ["sand", "sea"])
    assert chat.questions[3] == chat.questions[0]


def test_a_reply_may_be_wrapped_in_prose_and_fences():
    tags = parse_reply(f"Sure!\n```json\n{reply('The Dog.', ['Cat', 'cat', ''], ['<b>lawn</b>'])}\n```")
    assert (tags.target, tags.non_targets, tags.background) == (["dog"], ["cat"], ["b lawn b"])


@pytest.mark.parametrize("text", ["", "}{", reply()[:-5], reply([]), reply(background=[]), reply([1])])
def test_a_malformed_reply_is_refused(text):
    with pytest.raises(BadReply):
        parse_reply(text)


@given(st.text())
def test_a_clean_tag_is_plain_words(text):
    assert not set(clean_tag(text)) & set('<>|/\\.,?{}"\n_')


@pytest.mark.parametrize(
    "names",
    [
        ("bus", "buses"),
        ("horse", "brown horses"),
        ("man", "people"),
        ("puppy", "puppies"),
        ("knife", "knives"),
        ("mouse", "mice"),
        ("lens", "lenses"),
        ("ski", "skis"),
        ("lady", "children"),
        ("bowl", "bowl of soup"),
    ],
)
def test_two_names_of_one_kind(names):
    assert kind(names[0]) == kind(names[1]) != kind("grass")


@pytest.mark.parametrize("names", [("sky", "skis"), ("plan", "planes"), ("can", "cane")])
def test_two_names_of_different_kinds(names):
    assert kind(names[0]) != kind(names[1])


@given(st.text(max_size=12))
def test_any_tag_has_a_kind(text):
    assert isinstance(kind(clean_tag(text)), str)
