"""The real critic's choice between a backbone's samples and the draft, on a real photo."""

import numpy as np
import pytest

from eraselora import Eraser, Scene
from eraselora.compose.canvas import Canvas
from eraselora.formats.photos.read import read_photo
from eraselora.ui.running.runner import Runner
from eraselora.ui.running.stages import Task
from eraselora.values.examples import example_files
from eraselora.values.scene import Photo
from harness import drawn, offline

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def eraser():
    eraser = Eraser("cpu", inpainter=None, backbone=offline.TOY, steps=2, sampling_steps=4, samples=2)
    eraser.analyst = None  # the scenes are given
    return eraser


@pytest.fixture(scope="module")
def truth():
    return read_photo(example_files("stairs")[0]).rgb


@pytest.fixture
def scene(truth):
    mask = drawn.disc(truth.shape, 0.7 * truth.shape[1], 0.4 * truth.shape[0], 70)
    return Scene(Photo(truth * ~mask[..., None]), mask, background=["green grass"])


def test_nonsense_loses_to_the_draft_and_the_result_says_so(eraser, scene):
    result = eraser.erase(scene)
    assert np.array_equal(result.pixels, eraser.erase(scene, method="draft").pixels)
    assert result.models["fill"].startswith("the draft, which beat all 2 samples of")
    assert result.notes[0].startswith("The draft won:")
    assert sorted(each.origin[:8] for each in result.variants) == ["sample 1", "sample 2", "the draf"]


def test_a_backbone_that_returns_the_truth_wins(eraser, truth, scene, monkeypatch):
    canvas = Canvas.of(scene, eraser.recipe)
    window = canvas.window(*canvas.holes, eraser.backbone.native_side)
    monkeypatch.setattr(eraser.backbone, "decode", lambda latent: truth[window.slices])
    result = eraser.erase(scene)
    assert (result.origin[:8], result.variants[-1].origin) == ("sample 1", "the draft")
    assert not any("draft won" in note for note in result.notes)


def test_compare_shows_the_methods_own_picture_and_keeps_the_best_for_the_visitor(eraser, scene):
    runner, task, ignore = Runner.around(eraser), Task(scene, "final"), lambda progress: None
    _, best, (_, own) = runner.compare(task, runner.draft(task, ignore), ["plain", "eraselora"], ignore)
    assert np.array_equal(own.pixels, eraser.erase(scene, choose_best=False).pixels)
    assert (own.origin[:8], best.origin) == ("sample 1", "the draft")


def test_a_gap_in_a_plain_surface_is_not_sampled(eraser):
    scene = drawn.balls()
    scene.photo.rgb[scene.labels == 2] = 200
    *events, result = eraser.stream(scene)
    assert {event.stage for event in events} == {"draft"}
    assert np.ptp(result.pixels[scene.mask]) <= 1
