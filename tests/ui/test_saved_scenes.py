"""A scene that is saved from the page gives the same picture, and the same file, when it is loaded."""

import json
from dataclasses import replace

import numpy as np
import pytest

from eraselora import load_scene
from eraselora.formats.photos.read import decode_photo
from eraselora.formats.scene_file import encode_scene
from harness import drawn
from harness.tabs import Tab
from tests.research.test_claims import repeats


def picture(tab):
    return drawn.decoded(tab.download().content)


@pytest.fixture
def tab(new_tab, scene):
    """With a shadow, so that the switch for it matters."""
    (tab := new_tab(scene)).act("look")
    tab.act("shadow", radius=0.04, points=[[0.25, 0.62], [0.45, 0.62]])
    return tab


def choose_another_fill(tab):
    tab.settled()
    tab.act("variant", number=2)


def cancel_another_try(tab):
    tab.act("again", settings={"steps": 500})
    tab.act("cancel")


@pytest.mark.parametrize(
    ("settings", "then"),
    [
        ({"shadows": False}, None),
        ({"exclusion": False}, None),
        ({"rank": 4, "puzzle": False}, None),
        ({"method": "draft", "seed": 5}, None),
        ({}, choose_another_fill),
        ({}, lambda tab: tab.erase("again")),  # through the adapter of the seed before
        ({"seed": 3}, cancel_another_try),
        ({"seed": 3}, lambda tab: tab.act("settings", settings={"shadows": False, "seed": 9})),
    ],
)
def test_it_gives_the_same_picture_in_the_page_and_in_the_library(
    runner, new_tab, tab, tmp_path, settings, then
):
    tab.erase()
    usual = picture(tab)
    tab.act("undo")
    if settings:
        tab.erase(**settings)
    else:
        tab.act("redo")
    if then:
        then(tab)
    assert not np.array_equal(shown := picture(tab), usual)
    (path := tmp_path / "scene.json").write_bytes(tab.download("scene").content)

    other = new_tab()
    assert not other.send("scene", path.read_bytes())["said"]
    other.erase()
    assert np.array_equal(picture(other), shown)
    assert np.array_equal(runner.eraser.erase(load_scene(path)).pixels, shown)


def test_what_was_unmarked_stays_so_in_a_saved_scene(runner, new_tab, scene, tmp_path):
    (tab := new_tab(scene)).act("unmark", radius=0.04, points=[[0.2, 0.37], [0.4, 0.37]])
    tab.erase(method="draft")
    (path := tmp_path / "scene.json").write_bytes(tab.download("scene").content)
    assert np.array_equal(runner.eraser.erase(load_scene(path)).pixels, picture(tab))
    (other := new_tab()).send("scene", path.read_bytes())
    other.act("brush", radius=0.02, points=[[0.3, 0.6]])
    other.erase()
    for each in (tab, other):
        assert np.array_equal(picture(each)[44:52, 26:50], scene.photo.rgb[44:52, 26:50])


def test_a_bundle_from_the_page_repeats_an_adapted_result(space, ball_files, tmp_path):
    (tab := Tab(space.address)).upload(*ball_files)
    tab.erase(seed=3)
    assert len(repeats(tab.download("evidence").content, tmp_path / "run")["losses"]) == 6


def test_a_cancelled_try_leaves_the_seed_alone(tab):
    tab.erase(seed=3)
    cancel_another_try(tab)
    assert tab.shown["settings"]["seed"] == 3
    assert tab.erase("again", steps=2)["settings"]["seed"] == 4


def test_the_chosen_fill_counts_only_until_something_else_is_asked_for(runner, tab, tmp_path):
    tab.erase()
    choose_another_fill(tab)
    assert tab.shown["result"]["models"]["chosen instead"].startswith("sample 3")
    (path := tmp_path / "scene.json").write_bytes(tab.download("scene").content)
    scene, erase = load_scene(path), runner.eraser.erase
    assert erase(scene).notes[0] == "This is fill 3, which was chosen when the scene was saved."
    others = erase(scene, seed=1), erase(scene, shadows=False), erase(replace(scene, background=["sand"]))
    assert [each.origin[:8] for each in (erase(scene), *others)] == ["sample 3"] + ["sample 1"] * 3


def test_a_scene_cannot_take_the_server_past_the_pages_bounds(new_tab, scene):
    scene.settings = {"steps": 5000, "batch": 64, "shadows": False}
    view = new_tab().send("scene", encode_scene(scene))
    assert (view["settings"]["steps"], view["settings"]["shadows"]) == (2, False)
    assert "does not allow steps 5000" in view["said"]
    assert "does not allow batch 64" in view["said"]


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("JPEG", {"quality": 96, "subsampling": 0}),
        ("JPEG", {"quality": 70, "progressive": True}),
        ("WEBP", {"quality": 80}),
        ("HEIF", {"quality": 80, "chroma": 444}),
    ],
)
def test_it_gives_the_same_file_however_often_it_is_saved(new_tab, scene, format, options):
    tab = new_tab(
        replace(scene, photo=decode_photo(drawn.encoded(scene.photo.rgb, format, **options), "photo"))
    )
    tab.erase(method="draft")
    first = tab.download().content
    for _ in range(2):
        saved = tab.download("scene").content
        (tab := new_tab()).send("scene", saved)
        tab.erase()
        assert tab.download().content == first
    assert json.loads(saved)["photo_format"] == format
