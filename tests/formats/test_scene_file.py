import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from eraselora import EraseError, Eraser, load_scene, save_scene
from eraselora.imaging.shapes import ring
from eraselora.values.scene import Instance
from harness import drawn, offline


@pytest.fixture
def path(scene, tmp_path):
    save_scene(scene, tmp_path / "scene.json")
    return tmp_path / "scene.json"


def edit(path, encoding="utf-8", **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes), encoding)
    return path


def assert_same(loaded, scene):
    assert (loaded.target, loaded.non_targets, loaded.background) == (
        scene.target,
        scene.non_targets,
        scene.background,
    )
    assert np.array_equal(loaded.labels, scene.labels)
    assert np.array_equal(loaded.photo.rgb, scene.photo.rgb)


def test_a_scene_survives_saving_and_pickling(scene, path):
    assert_same(load_scene(path), scene)
    assert_same(pickle.loads(pickle.dumps(scene)), scene)


def test_a_stored_scene_of_version_2_opens_with_its_shadow(scene):
    loaded = load_scene(Path(__file__).parents[1] / "stored/scene-v2.json")
    assert_same(loaded, scene)
    assert np.array_equal(loaded.shadow, drawn.block(scene.mask.shape, 30, 74, 60, 80))
    assert np.array_equal(loaded.completion, ring(scene.mask, 2))


def test_edited_tags_change_the_labels_even_with_a_bom(path):
    loaded = load_scene(edit(path, "utf-8-sig", non_targets=[], background=["Stone Wall "]))
    assert loaded.background == ["stone wall"]
    assert 1 not in loaded.labels


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 99}, "newer EraseLoRA"),
        ({"background": "grass"}, "background input should be a valid"),
        ({"backgrond": []}, "backgrond extra inputs"),
        ({"non_targets": ["dragon"]}, "'dragon' .* has no mask"),
        ({"mask": "AAAA"}, "not an image"),
        ({"settings": {"rank": 0}}, "rank must be a whole number"),
        ({"settings": {"shadow": False}}, "no setting 'shadow'"),
        ({"replay": {"key": "", "adapter": "AAAA"}}, "adapter .* is damaged"),
        ({"photo_compression": {"lossless": False, "qtables": {"0": [1]}}}, "qtables"),
    ],
)
def test_a_bad_edit_is_named(path, changes, message):
    with pytest.raises(EraseError, match=message):
        load_scene(edit(path, **changes))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_scene_saved_in_another_encoding_is_refused_with_the_cause(scene, tmp_path, encoding):
    scene.background = ["café wall"]
    save_scene(scene, path := tmp_path / "scene.json")
    path.write_text(path.read_text("utf-8"), encoding)
    with pytest.raises(EraseError, match=r"not text in UTF-8 \(it may be in UTF-16 or Windows-1252"):
        load_scene(path)


def test_a_stored_scene_of_version_3_opens():
    scene = load_scene(Path(__file__).parents[1] / "stored/scene-v3.json")
    assert (scene.seed, scene.photo.format, scene.transcript) == (7, "JPEG", [("What?", "Grass.")])
    assert ([each.tag for each in scene.switched_off], scene.doubtful_shadow.sum()) == (["sky"], 100)


def test_a_stored_scene_of_version_4_opens_with_its_settings_fill_and_compression():
    scene = load_scene(Path(__file__).parents[1] / "stored/scene-v4.json")
    assert (scene.seed, scene.settings, scene.photo.compression["subsampling"]) == (7, {"shadows": False}, 0)
    variant, adapter = offline.eraser().replay(scene, scene.seed, scene.settings)
    assert (variant, adapter.rank) == (1, 2)


def test_a_stored_scene_of_version_5_opens_with_its_credits_and_what_is_held():
    scene = load_scene(Path(__file__).parents[1] / "stored/scene-v5.json")
    assert scene.named_by == {"ball": "a/detector", "grass": "a/reasoner"}
    assert [(each.tag, each.mask.sum()) for each in scene.held] == [("handbag", 100)]


def test_a_stored_scene_of_version_6_opens_with_what_was_unmarked():
    scene = load_scene(Path(__file__).parents[1] / "stored/scene-v6.json")
    assert np.array_equal(scene.spared, drawn.block((96, 128), 20, 40, 56, 46))


def test_what_an_eraser_was_given_overrules_a_scenes_settings(scene):
    scene.settings = {"shadows": False, "rank": 4, "learning_rate": 0.01}
    assert Eraser("cpu", rank=8).settings_from(scene) == {"shadows": False}


def test_a_scenes_masks_have_one_size_from_the_start():
    scene = drawn.balls((1179, 2556))
    scene = replace(
        scene, shadow=np.ones((591, 1280), bool), surfaces=[Instance("sky", np.ones((59, 128), bool))]
    )
    assert {scene.shadow.shape, scene.instances[0].mask.shape, scene.surfaces[0].mask.shape} == {(590, 1280)}
