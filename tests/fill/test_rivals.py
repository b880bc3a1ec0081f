"""The rivals do to attention what their papers say, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from eraselora import EraseError
from eraselora.fill.brsa.adaptation import LatentExample
from eraselora.fill.brsa.sampling import Sampler
from eraselora.fill.brsa.windows import LatentWindow
from eraselora.fill.engines import ENGINES
from eraselora.fill.rivals import AttentiveEraser, DesignEdit
from eraselora.models.backbones import load_backbone
from eraselora.models.backbones.attention import Attended
from eraselora.models.backbones.tag_attention import watch
from eraselora.values.settings import Recipe
from harness import drawn, offline

RECIPE = Recipe(start=1.0)


@pytest.fixture(scope="module", params=["sd3", "flux", "sdxl", "sd15"])
def backbone(request, tiny):
    return load_backbone(tiny(request.param), torch.device("cpu"))


@pytest.fixture
def window(backbone):
    labels = torch.full((4, 8), 2)
    labels[:2, 2:4], labels[2:, 6:] = 0, 1
    latent = backbone.encode(drawn.balls((32, 64)).photo.rgb)
    noise = torch.randn(latent.shape, generator=torch.Generator().manual_seed(0))
    return LatentWindow(None, None, LatentExample(latent, labels), latent, noise)


def make(rival, backbone, **changes):
    return rival(backbone, backbone.prompt([]), RECIPE, **changes)


def run(sampler, window, steps=5):
    *_, last = sampler.run(window, sampler.schedule(window, steps), torch.Generator().manual_seed(0))
    return last


def probabilities(layer):
    query, key, bias = layer
    return (query @ key.mT / query.shape[-1] ** 0.5 + (0 if bias is None else bias)).softmax(-1)


def one_layer(backbone):
    """Random queries and keys on the window's 2 x 4 tokens, and where its target and non-target are."""
    text = 0 if backbone.text_keys == "alone" else 3
    first = text if backbone.text_keys == "first" else 0
    query, key = torch.randn(2, 1, 2, 8 + text, 4, generator=torch.Generator().manual_seed(0))
    return Attended(query, key, None), first + 1, first + 7


def test_attentive_eraser_blocks_the_foregrounds_keys_and_softens_the_holes_queries(backbone, window):
    layer, target, other = one_layer(backbone)
    logits = layer.query @ layer.key.mT / 2
    logits[..., [target, other]] = -torch.inf
    rival = make(AttentiveEraser, backbone)
    torch.testing.assert_close(probabilities(rival.redirected(layer, window, 0.25)), logits.softmax(-1))
    logits[..., target, :] *= 0.3
    torch.testing.assert_close(probabilities(rival.redirected(layer, window, 0.2)), logits.softmax(-1))


def test_design_edit_zeroes_the_foregrounds_keys_and_nothing_else(backbone, window):
    layer, target, other = one_layer(backbone)
    masked = make(DesignEdit, backbone).masked(layer, window)
    assert (masked.key == 0).all(-1).all(1)[0].nonzero().flatten().tolist() == [target, other]
    assert (masked.key != layer.key).sum() == 2 * 2 * 4
    assert masked.query is layer.query


@pytest.mark.parametrize(("rival", "decoder_only"), [(AttentiveEraser, True), (DesignEdit, False)])
def test_the_change_reaches_the_kernel_in_the_right_layers(backbone, window, rival, decoder_only):
    layers, sampler = backbone.self_attention(), make(rival, backbone)
    with watch(layers) as seen:  # these hooks come first, so they see what the rival's hand on
        sampler.predict(window, window.noise, torch.tensor([500.0]), 0.5)
    changed = [
        bool((bias is not None and bias.min() < -100) or (key == 0).all(-1).any()) for _, key, bias in seen
    ]
    count = len(backbone.self_attention(decoder_only=decoder_only))
    assert changed == [False] * (2 * len(layers) - count) + [True] * count
    assert 0 < len(backbone.self_attention(decoder_only=True)) < len(backbone.self_attention())


@pytest.mark.parametrize(("rival", "scale"), [(AttentiveEraser, 9), (DesignEdit, 7.5)])
def test_guidance_extrapolates_from_the_plain_prediction_by_the_published_scale(
    backbone, window, rival, scale
):
    sampler, step = make(rival, backbone), (window, window.noise, torch.tensor([500.0]), 0.5)
    plain = make(Sampler, backbone).predict(*step)
    altered = replace(sampler, recipe=RECIPE.changed(rival_guidance=1)).predict(*step)
    assert not torch.equal(altered, plain)
    torch.testing.assert_close(sampler.predict(*step), plain + scale * (altered - plain), atol=1e-4, rtol=0)


def test_with_their_changes_off_the_rivals_are_the_plain_model(backbone, window, monkeypatch):
    plain = run(make(Sampler, backbone), window)
    rivals = make(AttentiveEraser, backbone, strength=1), make(DesignEdit, backbone, inversion=False)
    assert not any(torch.equal(run(rival, window), plain) for rival in rivals)
    monkeypatch.setattr(backbone, "token_mask", lambda cells, length: torch.zeros(length, dtype=torch.bool))
    for rival in rivals:
        torch.testing.assert_close(run(rival, window), plain, atol=1e-3, rtol=1e-4)


def test_attentive_eraser_runs_the_last_four_fifths_of_the_steps(backbone, window):
    whole = make(Sampler, backbone).schedule(window, 50).timesteps
    assert torch.equal(make(AttentiveEraser, backbone).schedule(window, 50).timesteps, whole[10:])


def test_design_edits_inversion_gives_the_photo_back_if_no_key_is_masked(backbone, window):
    def error(**changes):
        sampled = run(make(DesignEdit, backbone, masked_share=0, **changes), window, steps=30)
        return (sampled - window.example.latent).square().mean()

    assert error() < 0.1 * error(inversion=False)


def test_every_method_is_selectable_and_each_gives_its_own_result(tiny, scene):
    eraser = offline.eraser(backbone=tiny("sd3"), steps=2, sampling_steps=4, rank=2, learning_rate=0.05)
    results = {method: eraser.erase(scene, method=method) for method in ENGINES}
    assert len({result.pixels.tobytes() for name, result in results.items() if "draft-" not in name}) == 10
    assert "design-edit+bfe" in results["design-edit+bfe"].models["fill"]
    assert [name for name, result in results.items() if result.adapter] == list(ENGINES)[:4]
    for result in results.values():
        assert np.array_equal(result.pixels[~result.changed], scene.photo.rgb[~result.changed])


def test_a_rival_is_never_swapped_for_the_draft(scene):
    with pytest.raises(EraseError, match="needs a diffusion model"):
        offline.eraser().erase(scene, method="design-edit")
