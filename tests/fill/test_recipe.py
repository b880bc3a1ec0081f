"""How the recipe hedges: its rate, prompt dropout, samples, windows and early stopping."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eraselora.fill.adapting.stopping import EarlyStopping, checked_steps
from eraselora.fill.brsa import adaptation
from eraselora.fill.brsa.held_out import HeldOut
from eraselora.fill.brsa.spread import highest_start, varied
from eraselora.models.backbones.base import Backbone
from eraselora.values.settings import PROFILES, Recipe
from harness import drawn, offline

GPU = PROFILES["gpu"][1]


@pytest.fixture(scope="module")
def eraser(tiny):
    return offline.eraser(backbone=tiny("sd3"), sampling_steps=2, rank=2, early_stopping=False)


def test_the_rate_follows_the_rank_unless_it_is_given():
    assert 1e-4 <= GPU.learning_rate <= 2e-4
    assert GPU.changed(rank=4).learning_rate == pytest.approx(4e-4, rel=0.1)  # diffusers' own, for rank 4
    assert GPU.changed(rank=4, learning_rate=1e-5).learning_rate == 1e-5


@pytest.mark.parametrize(("changes", "least", "most"), [({}, 2, 12), ({"guidance": 1}, 0, 0)])
def test_a_tenth_of_the_steps_get_the_empty_prompt_if_sampling_is_guided(
    eraser, scene, monkeypatch, changes, least, most
):
    empty, step_losses = [], adaptation.step_losses

    def noting(backbone, example, prompt, *rest):
        empty.append(prompt.inputs is prompt.empty_inputs)
        return step_losses(backbone, example, prompt, *rest)

    monkeypatch.setattr(adaptation, "step_losses", noting)
    eraser.erase(scene, steps=60, **changes)
    assert least <= sum(empty) <= most


def test_samples_are_spread_and_a_saved_adapter_repeats_each(eraser, scene):
    trained = eraser.erase(scene, steps=2, samples=3)
    assert [each.origin for each in trained.variants] == [
        "sample 1 (guidance 4.5, start 0.8)",
        "sample 2 (guidance 2.5, start 0.9)",
        "sample 3 (guidance 1.5, start 0.65)",
    ]
    again = eraser.erase(scene, adapter=trained.adapter, samples=3)
    assert all(
        np.array_equal(a.pixels, b.pixels) for a, b in zip(trained.variants, again.variants, strict=True)
    )


@given(st.floats(0.1, 1), st.floats(1, 20), st.integers(0, 7))
def test_every_sample_starts_at_a_level_that_was_trained_and_from_what_the_first_does(
    start, guidance, number
):
    recipe = Recipe(start=start)
    assert varied(recipe, guidance, number).start <= highest_start(recipe)
    assert (varied(recipe, guidance, number).start == 1) == (start == 1)
    assert varied(recipe, guidance, 0).start == start


@given(st.integers(300, 6000), st.floats(0.5, 2))
def test_what_sd35_sees_lies_in_its_range_and_grows_with_the_window(width, shape):
    size, sd35 = (width, round(width * shape)), SimpleNamespace(cell=8, patch=2, native_side=1024)
    area = math.prod(Backbone.working_size(sd35, size, GPU.window_side(size)))
    assert area >= 250_000
    assert area == pytest.approx(np.clip(math.prod(size), 512**2, 768**2), rel=0.15)


class OneWeight:
    def __init__(self):
        self.weights = self.used = torch.zeros(1)

    def publish(self, trial=None):
        self.used = self.weights if trial is None else trial

    def assign(self, weights):
        self.weights = self.used = weights


@pytest.mark.parametrize(("best_at", "stops_at", "kept"), [(60, 80, 61), (-5, 50, 31), (1000, 100, 91)])
def test_early_stopping_ends_past_the_least_loss_and_keeps_the_best_trained_weights(best_at, stops_at, kept):
    lora = OneWeight()
    stopping = EarlyStopping(lora, 100, lambda: abs(lora.used.item() - best_at))
    for step in range(1, 101):
        lora.assign(torch.tensor([float(step)]))  # their running average lags by nine
        if stopping.is_done(step):
            break
    stopping.keep_best()
    assert (step, round(lora.used.item())) == (stops_at, kept)


@given(st.integers(20, 5000))
def test_the_checks_are_few_and_include_the_last_step(steps):
    assert checked_steps(steps)[-1] == steps
    assert 4 < len(checked_steps(steps)) < 9


def test_held_out_background_is_never_learnt_from(eraser):
    backbone, labels = eraser.backbone, torch.full((16, 16), 2)
    labels[6:9, 6:9], labels[:4, :4] = 0, 1
    example, prompt = (
        adaptation.LatentExample(backbone.encode(drawn.meadow((128, 128))), labels),
        backbone.prompt(["sky"]),
    )
    held_out = HeldOut(backbone, [example], prompt, eraser.recipe)

    def scored(example, *drawn):
        outputs = []
        with backbone.denoiser.register_forward_hook(
            lambda *given: outputs.append(given[2].sample.requires_grad_())
        ):
            loss = adaptation.step_losses(backbone, example, prompt, eraser.recipe, *drawn)["recon"]
        return torch.autograd.grad(loss, outputs)[0][0].abs().sum(0) > 0

    checked, learnt = scored(*held_out.draws[0]), scored(held_out.training[0], *held_out.draws[0][1:])
    assert torch.equal(checked ^ learnt, labels == 2)
    assert 0.05 < checked.sum() / (labels == 2).sum() < 0.2
