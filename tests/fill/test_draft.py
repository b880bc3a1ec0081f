"""The layout, the sharp fills, their ranking and the layout's LoRA."""

import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from eraselora import EraseError, Eraser, load_adapter
from eraselora.compose.canvas import Canvas
from eraselora.compose.windows import Window
from eraselora.fill.adapting.loop import train
from eraselora.fill.draft import VARIANTS, adaptation
from eraselora.fill.draft.gaps import find_gaps
from eraselora.fill.draft.layout import LayoutCrop
from eraselora.fill.draft.sharpeners import SHARPENERS
from eraselora.imaging.labelling import choose_labels
from eraselora.models.loading import quick_precision
from eraselora.research.evaluation.fidelity import psnr
from eraselora.values.scene import Instance, Photo, Scene
from harness import drawn, offline

pytestmark = pytest.mark.usefixtures("raw_layout")


@pytest.fixture(scope="module")
def eraser(tiny, tiny_critic):
    return offline.eraser(layout=tiny("vit_mae"), **tiny_critic)


def repainted(scene, region, colour):
    return replace(scene, photo=Photo(np.where(region[..., None], np.uint8(colour), scene.photo.rgb)))


@pytest.mark.parametrize("shape", [(96, 128), (900, 1300)], ids=["whole", "reduced"])
def test_no_pixel_of_the_target_or_an_excluded_object_reaches_a_model_a_source_or_the_loss(tiny, shape):
    def network(image, mask):
        given.append((image, mask))
        return image

    # The ranker is left out: it compares fills with the target, and draws nothing.
    eraser, given = offline.eraser(layout=tiny("vit_mae"), inpainter=network), []
    scene = drawn.balls(shape)
    # One of its own kind that it half hides, one of another kind that only touches it, and a second hole.
    height, width = shape
    behind = drawn.disc(shape, width * 0.2, height * 0.5, height / 7)
    beside = drawn.disc(shape, width * 0.3, height * 0.62 + height / 7 + height / 12, height / 12)
    scene.mask = scene.mask | drawn.disc(shape, width * 0.55, height * 0.2, 1.5)
    scene = replace(scene, instances=[*scene.instances, Instance("ball", behind), Instance("kite", beside)])
    scene.non_targets.append("kite")
    secret, runs = scene.labels < 2, []
    for colour in (drawn.RED, (0, 0, 255)):
        seen = []
        watch = eraser.layout.model.vit.embeddings.patch_embeddings.register_forward_pre_hook
        with watch(lambda _, inputs, seen=seen: seen.append(inputs[0])):
            *events, result = eraser.stream(
                repainted(scene, secret, colour), adapt_layout=True, early_stopping=False, previews=False
            )
        fills = [variant.pixels[result.changed & ~secret | scene.mask] for variant in result.variants]
        runs.append((torch.cat(seen), [event.losses for event in events if event.losses], fills))
    (first_inputs, first_losses, first_fills), (inputs, losses, fills) = runs
    assert torch.equal(first_inputs, inputs)
    assert len(losses) == adaptation.STEPS
    assert first_losses == losses
    assert np.array_equal(first_fills, fills)
    first_given, then_given = given[: len(given) // 2], given[len(given) // 2 :]
    for (first_image, _), (image, _) in zip(first_given, then_given, strict=True):
        assert np.array_equal(first_image, image)
    assert given[0][1].mean() > 1.5 * scene.mask.mean()  # the excluded objects are hole to it too


def test_only_tokens_of_visible_background_enter_the_encoder(eraser, scene):
    scene.instances.append(Instance("ball", drawn.disc(scene.mask.shape, 22, 45, 10)))
    model, (gap,) = eraser.layout, find_gaps(Canvas.of(scene, eraser.recipe))
    crop = LayoutCrop.around_hole(gap.window, model.side)
    encoded = model.encode(crop, model.views(crop, 4))
    assert (crop.window.labels == 1).any()
    for view, shown in zip(encoded.views, encoded.order[:, : encoded.states.shape[1] - 1], strict=True):
        clean = view.of(crop.window.clean.astype(np.float32)).reshape(8, 8, 8, 8).mean(axis=(1, 3))
        assert clean.ravel()[shown].min() > 0.9


def test_our_encoder_and_decoder_calls_give_what_the_models_own_forward_does(eraser, scene, monkeypatch):
    model, (gap,) = eraser.layout, find_gaps(Canvas.of(scene, eraser.recipe))
    crop = LayoutCrop.around_hole(gap.window, model.side)
    encoded = model.encode(crop, model.views(crop, 2))
    monkeypatch.setattr(model.model.config, "mask_ratio", 1 - (encoded.states.shape[1] - 0.5) / 64)
    pixels = model.normalised(crop.window, encoded.views)
    with quick_precision(model.model.device):
        theirs = model.model(pixels, noise=encoded.order.argsort().float())
    torch.testing.assert_close(
        model.decode(encoded, model.model.decoder), model.model.unpatchify(theirs.logits.float())
    )


def test_the_loras_loss_reads_label_2_alone(eraser, scene, monkeypatch):
    bench = drawn.block(scene.mask.shape, 0, 55, 128, 66)  # a support: visible, but no background
    scene = replace(
        repainted(scene, bench, (255, 0, 255)), non_targets=["bench"], instances=[Instance("bench", bench)]
    )
    scored, loss = [], adaptation.reconstruction_loss
    monkeypatch.setattr(
        adaptation, "reconstruction_loss", lambda *given: scored.append(given) or loss(*given)
    )
    eraser.erase(scene, adapt_layout=True)
    green = [(truth[:, 1], labels) for _, truth, labels in scored]  # the bench alone has none
    assert min(values.min() for values, _ in green) < -1.9
    assert min(values[labels == 2].min() for values, labels in green if (labels == 2).any()) > -1.5


def test_variants_are_results_best_first_and_can_be_pickled(eraser, scene):
    result = pickle.loads(pickle.dumps(eraser.erase(scene)))
    assert np.array_equal(result.variants[0].pixels, result.pixels)
    assert len(SHARPENERS) <= len({variant.pixels.tobytes() for variant in result.variants}) <= VARIANTS
    for variant in result.variants:
        assert np.array_equal(variant.pixels[~result.changed], scene.photo.rgb[~result.changed])
    assert (result.models["layout"], result.models["ranker"]) == (eraser.models.layout, eraser.models.ranker)


def test_each_model_of_the_draft_can_be_switched_off(scene):
    result = Eraser("cpu", layout="none", inpainter="none", ranker="none").erase(scene)
    assert (result.confidence, result.check) == (None, [])
    assert result.models.keys() == {"fill"}
    assert len(result.variants) == 1


def test_another_kind_of_model_is_refused_as_a_layout(tiny, scene):
    with pytest.raises(EraseError, match="not a ViT-MAE"):
        offline.eraser(layout=tiny("dinov3")).erase(scene)


@settings(max_examples=15)
@given(st.tuples(st.integers(1, 90), st.integers(1, 90)), st.integers(0, 2**16))
def test_any_photo_and_mask_get_variants_that_change_only_what_is_reported(eraser, shape, seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (*shape, 3), np.uint8)
    mask, other = (drawn.disc(shape, *rng.integers(0, shape[::-1]), rng.integers(2, 25)) for _ in range(2))
    scene = Scene(Photo(pixels), mask, non_targets=["kite"], instances=[Instance("kite", other)])
    try:
        variants, refusal = eraser.erase(scene, adapt_layout=seed % 4 == 0).variants, ""
    except EraseError as error:
        variants, refusal = [], str(error)
    assert variants or "background" in refusal
    for variant in variants:
        assert np.array_equal(variant.pixels[~variant.changed], pixels[~variant.changed])


@pytest.mark.parametrize("sharpen", SHARPENERS, ids=repr)
def test_each_sharpener_gives_a_blurred_layout_the_photos_texture(sharpen):
    truth = drawn.meadow((200, 260))
    truth[:, np.arange(260) % 20 < 4] //= 2
    hole = drawn.disc(truth.shape, 130, 80, 36)
    window = Window.of(truth, np.where(hole, 0, 2).astype(np.uint8), np.zeros_like(hole))
    layout = window.filled(cv2.GaussianBlur(truth, (0, 0), 4))
    assert psnr(sharpen(window, layout, 0), truth, hole) > psnr(layout, truth, hole) + 1.5


@given(st.integers(0, 2**16))
def test_the_labelling_of_a_row_is_the_cheapest_there_is(seed):
    rng = np.random.default_rng(seed)
    costs, looks = rng.random((6, 3), np.float32), rng.random((6, 2, 3), np.float32) / 3

    def total(labels):
        seams = [
            np.linalg.norm(looks[side, :, labels[pixel]] - looks[side, :, labels[pixel + 1]])
            for pixel in range(5)
            for side in (pixel, pixel + 1)
        ]
        return costs[range(6), labels].sum() + sum(seams)

    cheapest = min(total(list(labels)) for labels in np.ndindex(*[3] * 6))
    assert total(choose_labels(np.ones((1, 6), bool), costs, looks)) <= 1.05 * cheapest


def test_the_layouts_lora_reports_its_steps_and_leaves_the_model_as_it_was(eraser, scene):
    before, stream = eraser.erase(scene), eraser.stream(scene, adapt_layout=True)
    first = next(event for event in stream if event.stage == "adapt")
    assert first.preview.size == (128, 96)
    assert np.array_equal(eraser.erase(scene).pixels, before.pixels)  # even while another photo trains
    stream.close()
    *events, result = eraser.stream(scene, adapt_layout=True, finish_now=lambda: True)
    assert [event.step for event in events if event.stage == "adapt"] == [1]
    assert "as you asked" in result.notes[0]


def test_an_adapter_that_helps_is_kept_and_can_be_used_again(eraser, scene, tmp_path):
    trained = eraser.erase(scene, adapt_layout=True)  # a random model has everything to learn
    assert "dB better" in trained.models["fill"]
    assert not np.array_equal(trained.pixels, eraser.erase(scene).pixels)
    trained.adapter.save(tmp_path / "a.safetensors")
    reused = eraser.erase(scene, adapter=load_adapter(tmp_path / "a.safetensors"))
    assert np.array_equal(reused.pixels, trained.pixels)


def test_an_adapter_that_does_not_help_is_dropped(eraser, scene, monkeypatch):
    def uphill(score):
        return lambda step: ((scored := score(step))[0], -scored[1])

    monkeypatch.setattr(adaptation, "train", lambda lora, score, *rest: train(lora, uphill(score), *rest))
    result = eraser.erase(scene, adapt_layout=True)
    assert result.adapter is None
    assert "dropped" in result.models["fill"]
    assert np.array_equal(result.pixels, eraser.erase(scene).pixels)
