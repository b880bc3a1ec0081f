"""The guards, with scripted models so that each can be provoked."""

import json
from dataclasses import replace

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
from eraselora.values.tags import Tags, clean_tag, read_tags
from harness import drawn, offline
from harness.scripted_app import Blind

SHAPE = (96, 128)
TARGET, TWIN, FAR = (
    drawn.disc(SHAPE, 30, 60, 12),
    drawn.disc(SHAPE, 70, 60, 12),
    drawn.disc(SHAPE, 110, 20, 8),
)
POST = drawn.block(SHAPE, 50, 16, 70, 60)  # in front of the grass and the sky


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
    analyst = Analyst(reasoner(chat), locator, {})
    return analyst.with_surfaces(analyst.separate(photo, mask))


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
    table = drawn.block(SHAPE, 0, 60, 60, 96)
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


def test_nonsense_is_retried_once_with_another_question():
    chat = Script("I see a lovely field!", reply())
    assert analyse(chat, Reads()).target == ["sheep"]
    assert chat.questions[0] != chat.questions[1]


def test_after_two_failures_the_scene_says_so_and_keeps_the_detectors_work():
    scene = analyse(Script("{}", "[]"), Surveys(Found("cow", 0.9, TARGET), Found("cow", 0.9, TWIN)))
    assert (scene.target, scene.non_targets) == (["cow"], ["cow"])
    assert scene.background == ["green surface"]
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


def test_a_target_is_not_named_after_what_surrounds_it():
    scene = analyse(Script("Sky.", "Grass.", "Sky."), Surveys(), POST, NounReasoner)
    assert (scene.target, scene.background) == ([], ["grass", "sky"])


def test_what_lies_low_in_the_photo_is_no_sky():
    scene = analyse(Script("Ball.", "Sky.", "Sky."), Surveys(), POST, NounReasoner)
    assert scene.background == ["green surface", "sky"]


def test_the_detectors_label_names_the_target_even_if_doubtful():
    locator = Surveys(Found("umbrella", 0.6, TARGET), Found("umbrella", 0.55, TWIN))
    scene = analyse(Script("Grass.", "Sky."), locator, reasoner=NounReasoner)
    assert (scene.target, scene.labels[TWIN].max()) == (["umbrella"], 1)
    assert [reply for _, reply in scene.transcript] == ["Grass."]


def test_a_doubtful_detection_that_fits_badly_does_not_name_the_target():
    locator = Surveys(Found("clock", 0.6, TARGET & drawn.block(SHAPE, 0, 0, 29, 96)))
    assert analyse(Script("Nothing.", "Grass."), locator, reasoner=NounReasoner).target == []


def test_each_tag_says_which_model_gave_it():
    locator = Surveys(Found("cow", 0.9, TARGET), Found("kite", 0.9, FAR))
    scene = analyse(Script("Grass."), locator, reasoner=NounReasoner)
    assert scene.named_by == {"cow": "locator", "kite": "locator", "grass": "reasoner"}
    scene = analyse(Script(reply(non_targets=["kite"])), Reads(Found("kite", 0.9, FAR)))
    assert scene.named_by == dict.fromkeys(["sheep", "kite", "grass"], "reasoner")


def test_two_pieces_with_one_name_and_one_colour_are_one_surface(monkeypatch):
    monkeypatch.setattr("eraselora.analyse.analyst.colour_name", lambda *_: "grey")
    scene = analyse(Script("Post.", "Wall.", "Wall."), Surveys(), POST, NounReasoner)
    assert [(each.tag, each.mask[~POST].mean() > 0.95) for each in scene.surfaces] == [("wall", True)]


def test_what_a_brushed_person_may_hold_is_offered_and_not_erased():
    racket, far_cup = drawn.block(SHAPE, 70, 30, 84, 36), drawn.block(SHAPE, 100, 30, 106, 36)
    locator = Surveys(
        Found("person", 0.9, POST), Found("tennis racket", 0.9, racket), Found("cup", 0.9, far_cup)
    )
    scene = analyse(Script(reply(["man"])), locator, POST)
    assert ([each.tag for each in scene.held], scene.labels[racket].min()) == (["tennis racket"], 1)
    assert analyse(Script(reply(["man"])), locator, POST | racket).held == []


def test_two_surfaces_with_one_name_get_a_switch_each():
    scene = analyse(Script("Post.", "Wall.", "Wall."), Surveys(), POST, NounReasoner)
    assert scene.background == [each.tag for each in scene.surfaces] == ["wall", "blue wall"]


def test_each_surface_is_located_and_one_with_a_nonsense_name_goes_by_its_colour():
    scene = analyse(Script("Answer with one noun.", "Oven.", "Clouds."), Surveys(), POST, NounReasoner)
    assert (scene.target, scene.background) == ([], ["green surface", "sky"])
    grass, sky = (each.mask for each in scene.surfaces)
    assert min(sky[:28][~POST[:28]].mean(), grass[36:][~POST[36:]].mean()) > 0.95
    assert scene.named_by == {"green surface": "its colour", "sky": "reasoner"}


def test_a_surface_that_is_switched_off_stays_out_of_the_hole():
    scene = analyse(Script("Post.", "Grass.", "Sky."), Surveys(), POST, NounReasoner)

    def sky_in_hole(*background):
        return (
            offline.eraser().erase(replace(scene, background=list(background))).pixels[POST][:, 2] > 190
        ).mean()

    assert sky_in_hole("grass", "sky") == sky_in_hole("no such surface") > 0.25
    assert (sky_in_hole("grass"), sky_in_hole("sky")) == (0, pytest.approx(1, abs=0.2))


def test_a_mask_is_completed_only_by_what_continues_its_colours():
    pixels, most = drawn.meadow(), TARGET & drawn.block(SHAPE, 0, 0, 36, 96)
    locator = Surveys(Found("ball", 0.9, TARGET))
    pixels[most] = drawn.RED
    assert not analyse(Script(reply()), locator, most, pixels=pixels).completion.any()
    pixels[TARGET] = drawn.RED
    assert analyse(Script(reply()), locator, most, pixels=pixels).completion[TARGET & ~most].all()


@pytest.mark.parametrize(
    "text",
    [
        '{"target": "dog", "background": "lawn, sky", "non\\_targets": ["cat"]}',
        '{"target": ["dog"], "background": ["lawn", "sky"], "non_targets": ["cat", "bi',
    ],
)
def test_a_reply_with_strings_for_lists_escapes_or_a_cut_off_end_is_read(text):
    assert parse_reply(text) == Tags(["dog"], ["cat"], ["lawn", "sky"])


def test_tags_in_any_script_survive_and_those_that_are_cut_or_dropped_are_named():
    notes = []
    tags = ["हरी घास", "ท้องฟ้า", "درخت\u200cزر", "x" * 41, "?!", "sand"]
    assert read_tags(tags, 4, notes.append) == [*tags[:3], "x" * 40]
    assert [name in note for name, note in zip(["xxx", "?!", "sand"], notes, strict=True)] == [True] * 3


def test_a_reply_may_be_wrapped_in_prose_and_fences():
    tags = parse_reply(f"Sure!\n```json\n{reply('The Dog.', ['Cat', 'cat', ''], ['<b>lawn</b>'])}\n```")
    assert (tags.target, tags.non_targets, tags.background) == (["dog"], ["cat"], ["b lawn b"])


@pytest.mark.parametrize("text", ["", "}{", reply()[:30], reply([]), reply(background=[]), reply([1])])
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


@pytest.mark.parametrize("names", [("sky", "skis"), ("plan", "planes"), ("can", "cane"), ("dog", "hot dogs")])
def test_two_names_of_different_kinds(names):
    assert kind(names[0]) != kind(names[1])


@given(st.text(max_size=12))
def test_any_tag_has_a_kind(text):
    assert isinstance(kind(clean_tag(text)), str)
