"""Adaptation and sampling as the pipeline runs them, on a small random SD3."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import ImageColor

from eraselora import EraseError, Result
from eraselora.fill.brsa import losses
from eraselora.fill.brsa.adaptation import LatentExample, adapt, draw, step_losses
from eraselora.fill.brsa.lora import fresh_lora
from eraselora.imaging.overlays import TAG_COLOURS
from eraselora.values.scene import Photo
from harness import drawn, offline


@pytest.fixture(scope="module")
def eraser(tiny):
    return offline.eraser(backbone=tiny("sd3"), steps=4, sampling_steps=4, rank=4, learning_rate=1e-2)


def seeded():
    return torch.Generator().manual_seed(0)


def losses_of(backbone, example, prompt, recipe, generator):
    return step_losses(backbone, example, prompt, recipe, *draw(backbone, example.latent, recipe, generator))


def fingerprint(eraser):
    denoiser = eraser.backbone.denoiser
    weights = {name: weight.numpy().tobytes() for name, weight in denoiser.state_dict().items()}
    modules = [
        (
            name,
            type(module),
            module.training,
            len(module._forward_hooks),
            getattr(module, "gradient_checkpointing", 0),
        )
        for name, module in denoiser.named_modules()
    ]
    return weights, modules, [weight.requires_grad for weight in denoiser.parameters()]


def run_until(stream, stage):
    return next(event for event in stream if event.stage == stage)


def test_the_backbone_is_bit_identical_after_a_run(eraser, scene):
    before = fingerprint(eraser)
    eraser.erase(scene, checkpointing=True)
    assert fingerprint(eraser) == before


@pytest.mark.parametrize("stage", ["adapt", "sample"])
def test_the_backbone_is_bit_identical_after_a_cancel(eraser, scene, stage):
    before, stream = fingerprint(eraser), eraser.stream(scene)
    run_until(stream, stage)
    assert fingerprint(eraser) != before
    stream.close()
    assert fingerprint(eraser) == before


def test_a_full_gpu_is_one_sentence_and_leaves_the_backbone_bit_identical(eraser, scene):
    def run_out(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")

    before, stream = fingerprint(eraser), eraser.stream(scene)
    run_until(stream, "adapt")
    failing = eraser.backbone.tag_layers()[0].to_q.register_forward_hook(run_out)
    with failing, pytest.raises(EraseError, match=r"^The GPU is out of memory; .*--memory\.$"):
        list(stream)
    assert fingerprint(eraser) == before


def test_a_second_photo_cannot_share_the_first_ones_adapter(eraser, scene):
    alone, first = eraser.erase(scene), eraser.stream(scene)
    run_until(first, "adapt")
    with pytest.raises(EraseError, match="busy"):
        eraser.erase(scene)
    assert np.array_equal(list(first)[-1].pixels, alone.pixels)


def test_the_seed_alone_decides_the_result(eraser, scene):
    first = eraser.erase(scene, seed=1)
    torch.manual_seed(99)
    state = torch.get_rng_state()
    with torch.no_grad():
        assert np.array_equal(eraser.erase(scene, seed=1).pixels, first.pixels)
    assert torch.equal(torch.get_rng_state(), state)
    assert not np.array_equal(eraser.erase(scene, seed=2).pixels, first.pixels)


def test_tags_that_were_set_by_hand_reach_the_prompt_as_plain_words(eraser, scene):
    written = replace(scene, background=["<|Grass|>", "grass", "sky."])
    assert eraser.erase(written).adapter.tags == ["grass", "sky"]


def test_checkpointing_changes_nothing(eraser, scene):
    assert np.array_equal(eraser.erase(scene, checkpointing=True).pixels, eraser.erase(scene).pixels)


def test_previews_change_nothing(eraser, scene):
    assert np.array_equal(list(eraser.stream(scene))[-1].pixels, eraser.erase(scene).pixels)


def test_events_come_in_order_with_previews_and_can_be_pickled(eraser, scene):
    *events, result = pickle.loads(pickle.dumps(list(eraser.stream(scene))))
    assert isinstance(result, Result)
    assert list(dict.fromkeys(event.stage for event in events if event.preview)) == [
        "draft",
        "adapt",
        "sample",
    ]
    assert np.array_equal(result.pixels[~result.changed], scene.photo.rgb[~result.changed])


def test_previews_and_samples_owe_nothing_to_the_object(eraser, scene):
    """With learning switched off, the object could only reach them through their input."""
    repainted = scene.photo.rgb.copy()
    repainted[scene.mask] = (0, 0, 255)
    runs = [
        list(eraser.stream(each, recon_weight=0, puzzle_weight=0))
        for each in (scene, replace(scene, photo=Photo(repainted)))
    ]
    assert np.array_equal(*(run_until(run, "adapt").preview for run in runs))
    assert np.array_equal(*(run[-1].pixels for run in runs))


@pytest.fixture
def example(eraser):
    labels = torch.full((8, 8), 2)
    labels[2:4, 2:4], labels[5:7, 5:8] = 0, 1
    return LatentExample(eraser.backbone.encode(drawn.meadow((64, 64))), labels)


def test_adaptation_draws_the_backbones_own_levels_up_to_where_sampling_starts(eraser, example):
    def levels(start):
        recipe = eraser.recipe.changed(batch=64, start=start)
        draws = [draw(eraser.backbone, example.latent, recipe, seeded().manual_seed(n))[0] for n in range(60)]
        return torch.cat(draws) / 1000

    logits = levels(1).logit()
    assert (logits.mean(), logits.std()) == pytest.approx((np.log(3), 1), abs=0.05)
    assert 0.89 < levels(0.8).max() <= 0.9  # the second sample's start


def test_a_step_adds_up_the_terms_as_the_paper_does(eraser, example):
    terms = losses_of(
        eraser.backbone, example, eraser.backbone.prompt(["sky", "grass"]), eraser.recipe, seeded()
    )
    assert terms["total"] == pytest.approx(terms["recon"] + 0.2 * (terms["align"] + terms["div"]))


def test_no_gradient_of_a_steps_reconstruction_comes_from_labels_0_or_1(eraser, example):
    backbone, predictions = eraser.backbone, []
    keep = backbone.denoiser.register_forward_hook(
        lambda module, inputs, output: predictions.append(output.sample)
    )
    with keep, fresh_lora(backbone, 2):
        terms = losses_of(backbone, example, backbone.prompt(["sky", "grass"]), eraser.recipe, seeded())
        (gradient,) = torch.autograd.grad(terms["recon"], predictions)
    assert torch.equal(gradient[0].abs().sum(0) > 0, example.labels == 2)


@pytest.mark.parametrize(
    ("changes", "terms"), [({"puzzle_weight": 0}, ["recon"]), ({"recon_weight": 0}, ["align", "div"])]
)
def test_each_loss_alone_falls_as_the_lora_trains(eraser, example, changes, terms, monkeypatch):
    backbone, recipe = eraser.backbone, eraser.recipe.changed(steps=25, **changes)
    one_draw = draw(backbone, example.latent, recipe, seeded())  # a random model carries little between draws
    monkeypatch.setattr("eraselora.fill.brsa.adaptation.draw", lambda *_: one_draw)
    with fresh_lora(backbone, 4) as lora:
        lora.randomise(seeded())
        first, *_, last = adapt(
            backbone, lora, [example], backbone.prompt(["sky", "grass"]), recipe, seeded()
        )
    assert sum(last[term] for term in terms) < 0.95 * sum(first[term] for term in terms)


@pytest.mark.parametrize("tags", [[], ["grass"]])
def test_the_puzzle_loss_is_skipped_with_fewer_than_two_tags(eraser, scene, tags, monkeypatch):
    monkeypatch.delattr(losses, "normalise_maps")
    *events, result = eraser.stream(replace(scene, background=tags))
    assert run_until(events, "adapt").losses.keys() == {"recon", "total"}
    assert "puzzle loss was skipped" in result.notes[0]


def test_the_paper_profile_loads_t5_and_samples_from_noise(tiny, scene):
    paper = offline.eraser("paper", backbone=tiny("sd3"), device="cpu", steps=1)
    assert paper.backbone.prompt(["sky"]).tag_rows.shape == (77 + 256, 1)
    assert run_until(paper.stream(scene), "sample").steps == 40


def test_the_gpu_profile_skips_t5_and_samples_from_the_draft(tiny, scene):
    gpu = offline.eraser("gpu", backbone=tiny("sd3"), device="cpu", steps=1)
    assert gpu.backbone.pipeline.text_encoder_3 is None
    assert run_until(gpu.stream(scene, samples=1, sampling_steps=40), "sample").steps == 23


def test_holes_far_apart_are_both_sampled(eraser):
    scene = drawn.balls((64, 400))
    scene.mask |= scene.instances[0].mask
    draft = offline.eraser().erase(scene).pixels
    differs = (eraser.erase(scene).pixels != draft).any(axis=2)
    assert differs[scene.mask].mean() > 0.95


def test_each_background_tag_has_a_map_over_the_window(eraser, scene):
    maps = run_until(eraser.stream(scene), "adapt").tag_maps
    assert list(maps) == scene.background
    total = sum(maps.values())
    np.testing.assert_allclose(total[scene.mask], 1, atol=1e-4)
    assert total[0, -1] == 0
    assert maps["grass"][total > 0].std() > 0


def test_the_puzzle_shows_each_cells_leading_tag_and_the_non_targets_in_black(eraser):
    scene = drawn.balls((64, 64))
    event = run_until(eraser.stream(scene), "adapt")
    picture, colours = np.asarray(event.puzzle), np.array([ImageColor.getrgb(each) for each in TAG_COLOURS])
    assert not picture[scene.labels == 1].any()
    centres = np.zeros((64, 64), bool)
    centres[8::16, 8::16] = True  # of the tokens, where the smooth maps agree with the cells
    sure = centres & picture.any(axis=2) & (np.ptp(list(event.tag_maps.values()), axis=0) > 0.05)
    assert sure.any()
    assert np.array_equal(picture[sure], colours[np.argmax(list(event.tag_maps.values()), axis=0)][sure])


def test_a_non_finite_loss_keeps_the_last_good_adapter_and_says_so(eraser, scene, monkeypatch):
    weights_scored = []

    def fails_on_the_third_step(backbone, *arguments):
        weights = backbone.denoiser.named_parameters()
        weights_scored.append(next(weight.detach().clone() for name, weight in weights if "lora_B" in name))
        terms = step_losses(backbone, *arguments)
        return terms | {"total": terms["total"] * (np.nan if len(weights_scored) == 3 else 1)}

    monkeypatch.setattr("eraselora.fill.brsa.adaptation.step_losses", fails_on_the_third_step)
    result = eraser.erase(scene)
    kept = next(weight for name, weight in result.adapter.weights.items() if "lora_B" in name)
    assert [np.array_equal(kept, scored) for scored in weights_scored] == [False, True, False]
    assert "stopped being finite" in result.notes[0]
