"""Growth, windows, the draft and pasting back."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eraselora import EraseError
from eraselora.compose.canvas import Canvas, Fill
from eraselora.compose.holes import MAX_HOLES
from eraselora.imaging.resize import resize_labels
from eraselora.imaging.shapes import distance_to
from eraselora.values.scene import Instance, Photo, Scene
from harness import drawn, offline


@st.composite
def label_maps(draw):
    shape = draw(st.tuples(st.integers(40, 150), st.integers(40, 150)))
    labels = np.full(shape, 2, np.uint8)
    for label, least in ((1, 0), (0, 1)):
        for _ in range(draw(st.integers(least, 9))):
            x, y = draw(st.integers(0, shape[1] - 1)), draw(st.integers(0, shape[0] - 1))
            labels[drawn.disc(shape, x, y, draw(st.integers(0, 5)))] = label
    return labels


@given(label_maps())
def test_paste_replaces_the_mask_spares_non_targets_and_touches_only_changed(labels):
    photo = drawn.meadow(labels.shape)
    canvas = Canvas(photo, labels)
    white = np.full((8, 8, 3), 255, np.uint8)
    pasted = canvas.paste([Fill(hole, canvas.window(hole, 16), white) for hole in canvas.holes], finish=False)
    assert sum(not hole.thin for hole in canvas.holes) <= MAX_HOLES
    assert (pasted[labels == 0] == 255).all()
    assert not canvas.changed[labels == 1].any()
    assert np.array_equal(pasted[~canvas.changed], photo[~canvas.changed])


def test_the_mask_is_grown_and_then_feathered_outward():
    mask = drawn.disc((400, 400), 200, 200, 80)
    canvas = Canvas(np.zeros((400, 400, 3), np.uint8), np.where(mask, 0, 2).astype(np.uint8))
    (hole,) = canvas.holes
    pasted = canvas.paste(
        [Fill(hole, canvas.window(hole, 16), np.full((8, 8, 3), 255, np.uint8))], finish=False
    )[..., 0]
    distance = distance_to(mask)
    assert (pasted[distance <= 2] == 255).all()
    assert (np.diff(pasted[200, 200:].astype(int)) <= 0).all()
    assert len(np.unique(pasted[200])) > 3
    assert not canvas.changed[distance > 15].any()


@given(label_maps())
def test_a_latent_cell_is_background_only_if_all_its_pixels_are(labels):
    height, width = labels.shape[0] // 8, labels.shape[1] // 8
    labels = labels[: 8 * height, : 8 * width]
    assert np.array_equal(
        resize_labels(labels, (width, height)), labels.reshape(height, 8, width, 8).min(axis=(1, 3))
    )


def test_the_draft_erases_the_ball_and_says_that_no_lora_ran(scene):
    result = offline.eraser().erase(scene)
    assert np.array_equal(drawn.is_red(result.pixels), scene.instances[0].mask)
    assert np.abs(result.pixels.astype(int) - drawn.meadow())[scene.mask].mean() < 10
    assert "no LoRA" in result.models["fill"]


@pytest.mark.parametrize(
    ("target", "exclusion", "continues"), [("pot", True, True), ("rope", True, False), ("rope", False, True)]
)
def test_what_passes_behind_the_hole_continues_unless_it_is_the_targets_kind(target, exclusion, continues):
    pixels = drawn.meadow()
    stripe, mask = drawn.block(pixels.shape, 0, 50, 128, 70), drawn.block(pixels.shape, 50, 44, 76, 76)
    pixels[stripe] = drawn.RED
    scene = Scene(Photo(pixels), mask, [target], ["rope"], instances=[Instance("rope", stripe)])
    red = drawn.is_red(offline.eraser().erase(scene, exclusion=exclusion).pixels)
    assert red[mask & stripe].mean() > 0.8 if continues else not red[mask].any()


def test_an_object_that_only_touches_the_hole_stays_out_of_it(scene):
    kite = drawn.disc(scene.mask.shape, 62, 60, 11) & ~scene.mask
    pixels = np.where(kite[..., None], np.uint8(drawn.RED), scene.photo.rgb)
    scene = Scene(
        Photo(pixels), scene.mask, ["ball"], ["ball", "kite"], [], [*scene.instances, Instance("kite", kite)]
    )
    assert not drawn.is_red(offline.eraser().erase(scene).pixels)[scene.mask].any()


def test_a_window_widens_until_it_reaches_background():
    labels = np.ones((300, 900), np.uint8)
    labels[140:160, 20:40], labels[:, 700:] = 0, 2
    canvas = Canvas(drawn.meadow(labels.shape), labels)
    assert canvas.window(canvas.holes[0], 64).right > 700


def test_a_scene_without_background_is_refused(scene):
    scene.instances.append(Instance("ball", np.ones_like(scene.mask)))
    with pytest.raises(EraseError, match="No clean background"):
        offline.eraser().erase(scene)
