"""The critic, the search that it steers, and the verdict."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from eraselora import EraseError, Eraser, save_scene
from eraselora.cli import main
from eraselora.compose.canvas import Canvas, Fill
from eraselora.fill import draft
from eraselora.fill.engines import ENGINES, Engine
from eraselora.fill.job import Filled
from eraselora.fill.judging import Judge
from eraselora.imaging.resize import reframed
from eraselora.imaging.shapes import Box, grow
from eraselora.research.evaluation.fidelity import psnr
from eraselora.values.scene import Instance, Photo, Scene
from harness import drawn, offline

real_models = pytest.mark.models
CAT = data.chelsea()[30:270, 90:370]
FACE = data.astronaut()[30:210, 140:320]


def with_pasted(photo, picture, mask):
    box, pasted = Box.around(mask), photo.copy()
    pasted[mask] = cv2.resize(picture, box.size, interpolation=cv2.INTER_AREA)[mask[box.slices]]
    return pasted


@pytest.fixture(scope="module")
def motorbike():
    """A cat in front of an engine, which no copy can draw, and the photo without it."""
    truth = cv2.resize(data.stereo_motorcycle()[0], (384, 260), interpolation=cv2.INTER_AREA)
    cat = drawn.disc(truth.shape, 200, 140, 44)
    return Scene(Photo(with_pasted(truth, CAT, cat)), grow(cat, 2), ["cat"]), truth


@pytest.fixture(scope="module")
def unaided(real_eraser, motorbike):
    return real_eraser.erase(motorbike[0])


def with_network(eraser, function):
    aided = Eraser("cpu", inpainter=function)
    aided.layout, aided.critic = eraser.layout, eraser.critic
    return aided


def judged(eraser, scene, *pictures):
    canvas = Canvas.of(scene, eraser.recipe)
    fills = [Fill(canvas.holes[0], Box(0, 0, *canvas.size), each) for each in pictures]
    return Judge(eraser.critic, canvas, canvas.holes[0]).fills(fills)


@real_models
def test_a_photograph_is_rated_above_a_smear_and_the_worst_part_counts(real_eraser, motorbike):
    scene, truth = motorbike
    smear = cv2.inpaint(truth, scene.mask.view(np.uint8), 3, cv2.INPAINT_TELEA)
    untouched = drawn.disc(truth.shape, 50, 60, 30)
    assert real_eraser.rate(truth, scene.mask) > 0.65
    assert real_eraser.rate(smear, untouched) > 0.6
    assert real_eraser.rate(smear, scene.mask) < 0.4
    assert real_eraser.rate(smear, scene.mask | untouched) == pytest.approx(
        real_eraser.rate(smear, scene.mask), abs=0.02
    )


@real_models
def test_a_network_that_draws_the_truth_wins_and_ends_the_search(real_eraser, motorbike, unaided):
    scene, truth = motorbike
    result = with_network(real_eraser, lambda image, mask: truth).erase(scene)
    assert psnr(result.pixels, truth, scene.mask) > 30 > psnr(unaided.pixels, truth, scene.mask)
    assert result.models["fill"].startswith("the best of 4 fills: drawn by <lambda>()")
    assert result.check == []
    assert result.confidence == pytest.approx(real_eraser.rate(result.pixels, result.changed), abs=0.1)


@real_models
def test_a_doubtful_fill_gets_more_tries_and_says_where_to_look(unaided):
    assert unaided.models["fill"].startswith("the best of 9 fills")
    assert unaided.check == ["The fill in the middle may look smeared or out of place."]
    (left, top, right, bottom), hole = unaided.verdict.doubtful[0], unaided.changed
    assert hole[top:bottom, left:right].sum() / hole.sum() > 0.2
    assert hole[(top + bottom) // 2, (left + right) // 2]
    assert all(0 < each.confidence < 0.7 for each in unaided.variants)


@real_models
@pytest.mark.parametrize("nonsense", ["noise", "flat", "the object", "its mirror image", "swapped channels"])
def test_a_network_that_gives_nonsense_changes_nothing(real_eraser, motorbike, unaided, nonsense):
    scene, truth = motorbike
    cat = ~grow(~scene.mask, 2)
    picture = {
        "noise": np.random.default_rng(0).integers(0, 256, truth.shape, np.uint8),
        "flat": np.full_like(truth, truth[grow(scene.mask, 8) & ~scene.mask].mean(axis=0)),
        "the object": scene.photo.rgb,
        "its mirror image": with_pasted(truth, CAT[:, ::-1], cat),
        "swapped channels": 255 - truth[..., ::-1],
    }[nonsense]
    result = with_network(real_eraser, lambda image, mask: picture).erase(scene)
    assert np.array_equal(result.pixels, unaided.pixels)


@real_models
def test_a_clone_of_something_distinct_loses_to_plain_ground(real_eraser):
    ground = np.dstack([data.gravel()[:300, :400]] * 3) // 2 + np.uint8(60)
    ground = cv2.GaussianBlur(ground, (0, 0), 1.5)
    sign, hole = drawn.disc(ground.shape, 80, 150, 50), drawn.disc(ground.shape, 280, 150, 54)
    truth = with_pasted(ground, FACE, sign)
    scene = Scene(Photo(np.where(hole[..., None], np.uint8(drawn.RED), truth)), hole)
    plain, clone = judged(real_eraser, scene, truth, np.roll(truth, 200, axis=1))
    assert clone.merit < min(plain.merit, clone.realism) - 0.2


def pastes_the_photo(job):
    yield from ()
    whole = Box(0, 0, *job.canvas.size)
    return Filled([[Fill(hole, whole, job.canvas.photo) for hole in job.canvas.holes]], {"fill": "nothing"})


@real_models
def test_any_engines_result_says_when_the_target_is_back(real_eraser, motorbike, monkeypatch):
    monkeypatch.setitem(ENGINES, "idle", Engine("Idle", f"{__name__}:pastes_the_photo"))
    result = real_eraser.erase(motorbike[0], method="idle")
    assert "resembles the erased cat" in result.check[-1]


@real_models
def test_text_gone_from_a_flat_panel_is_beyond_doubt(real_eraser):
    photo = np.full((200, 400, 3), 240, np.uint8)
    cv2.putText(photo, "Draft", (120, 120), 0, 2, 0, 4)
    result = real_eraser.erase(Scene(Photo(photo), mask := drawn.block(photo.shape, 100, 55, 320, 145)))
    assert (result.confidence, result.check, real_eraser.rate(result.pixels, mask)) == (1, [], 1)


@pytest.mark.parametrize("pieces", [1, 4])
def test_the_retries_are_shared_by_all_the_holes(tiny_critic, monkeypatch, pieces):
    monkeypatch.setattr("eraselora.fill.draft.search.SURE", 2)
    photo = drawn.meadow((120, 500))
    mask = np.any([drawn.disc(photo.shape, 60 + 120 * each, 40, 18) for each in range(pieces)], axis=0)
    *events, result = offline.eraser(**tiny_critic).stream(Scene(Photo(photo), mask))
    retries = min(2 * pieces, draft.RETRIES)  # without a layout, a hole has two
    assert result.models["fill"].startswith(f"the best of {pieces + 2 * retries} fills")
    assert sum(event.preview is not None for event in events) == retries + 1


def test_a_gap_among_other_objects_and_a_large_change_are_named_without_a_critic(scene):
    assert offline.eraser().erase(scene).check == []
    crowd = replace(scene, instances=[Instance("ball", grow(scene.mask, 14) & ~scene.mask)])
    assert offline.eraser().erase(crowd).check == [
        "There is little clean background around the gap on the left, so its fill is a guess."
    ]
    (sentence,) = (
        offline.eraser().erase(replace(scene, completion=drawn.block((96, 128), 0, 76, 128, 96))).check
    )
    assert sentence.startswith("Beyond what was marked, 2")


def test_the_summary_and_the_json_give_the_verdict(tiny_critic, scene, tmp_path, capsys):
    scene.instances = [Instance("ball", grow(scene.mask, 14) & ~scene.mask)]
    save_scene(scene, tmp_path / "scene.json")
    models = [*offline.FLAGS, *(f"--{role}={name}" for role, name in tiny_critic.items())]
    command = ["erase", f"--scene={tmp_path}/scene.json", "-o", f"{tmp_path}/out.png", *models]
    expected = offline.eraser(**tiny_critic).erase(scene)
    assert main([*command, "--json"]) == main(command) == 0
    facts, *summary = capsys.readouterr().out.splitlines()
    assert [json.loads(facts)[name] for name in ("confidence", "check")] == [
        expected.confidence,
        expected.check,
    ]
    assert f"verdict: Look it over (confidence {expected.confidence:.2f} of 1)" in summary
    assert f"check: {expected.check[-1]}" in summary


def test_a_critic_must_fit_its_ranker(tiny, tiny_critic, scene, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    for settings, cause in [
        ({"ranker": tiny("dinov3")}, "trained on another ranker"),
        (tiny_critic | {"critic": tmp_path / "a.png"}, "is not a critic"),
        ({"ranker": tiny("vit_mae")}, "where a DINOv2 or a DINOv3 is needed"),
        ({}, "needs a ranker"),
    ]:
        with pytest.raises(EraseError, match=cause):
            offline.eraser(**settings).rate(scene.photo.rgb, scene.mask)


@real_models
def test_a_critic_trained_by_the_command_tells_a_smear_in_another_photo(motorbike, tmp_path):
    for name in ("coffee", "chelsea", "rocket"):
        Image.fromarray(getattr(data, name)()).resize((240, 160)).save(tmp_path / f"{name}.JPG")
    head = tmp_path / "critic.safetensors"
    assert main(["train-critic", str(tmp_path), "-o", str(head), "--holes=6", "--layout=none"]) == 0
    (scene, truth), eraser = motorbike, Eraser("cpu", critic=head)
    smear = cv2.inpaint(truth, scene.mask.view(np.uint8), 3, cv2.INPAINT_TELEA)
    assert eraser.rate(truth, scene.mask) > eraser.rate(smear, scene.mask) + 0.2


def test_a_picture_of_one_box_lands_in_its_place_in_another():
    photo = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    small, large = Box(20, 10, 50, 40), Box(4, 2, 76, 58)
    assert np.array_equal(reframed(photo[large.slices], large, small, small.size), photo[small.slices])
    placed = reframed(photo[small.slices], small, large, large.size)
    assert np.array_equal(placed[small.inside(large).slices], photo[small.slices])
