"""The shortcuts compute what the plain loop does, and the benchmark counts what it says."""

import json
from types import SimpleNamespace

import diffusers
import pytest
import torch

from eraselora.cli import main
from eraselora.fill.brsa.adaptation import step_losses
from eraselora.fill.brsa.lora import fresh_lora
from eraselora.imaging.shapes import overlap
from eraselora.models.backbones import load_backbone
from eraselora.models.backbones.folded_padding import T5_ROWS
from eraselora.research.speed import benchmark
from eraselora.research.speed.operations import job_tflop
from eraselora.research.speed.photos import example_photos
from eraselora.research.speed.plain_loop import PlainLoop, plain_loop
from eraselora.research.speed.plain_photo import PlainPipeline
from eraselora.research.speed.random_sd3 import BLOCKS, random_example, random_pipeline, random_prompt
from eraselora.values.scene import union
from eraselora.values.settings import PROFILES, Recipe
from harness import drawn, offline
from harness.servers import free_port

CPU = torch.device("cpu")


def test_our_step_has_the_plain_loops_loss_and_gradient(tiny):
    """Folded padding, fused norms, lean LoRA layers, and tag maps without the matrix, all at once."""
    backbone, recipe = load_backbone(tiny("sd3"), CPU), Recipe(rank=4, puzzle_weight=10)
    plain = diffusers.SD3Transformer2DModel.from_pretrained(tiny("sd3"), subfolder="transformer")
    example, generator = random_example(64, CPU), torch.Generator().manual_seed(1)
    noise = torch.randn(example.latent.shape, generator=generator)
    with (
        fresh_lora(backbone, 4) as lora,
        plain_loop(plain, example, random_prompt(plain, T5_ROWS), recipe) as loop,
    ):
        lora.assign(0.2 * torch.randn(lora.weights.shape, generator=generator))
        weights = [weight for weight in plain.parameters() if weight.requires_grad]
        torch.nn.utils.vector_to_parameters(lora.weights.detach().clone(), weights)
        drawn = random_prompt(plain, 1), recipe, torch.tensor([600.0]), noise
        terms, our_gradient = lora.score(step_losses, backbone, example, *drawn)
        theirs = loop.loss(torch.tensor([0.6]), noise)
        gradient = torch.cat(
            [each.flatten() for each in torch.autograd.grad(theirs, weights, materialize_grads=True)]
        )
        torch.testing.assert_close(terms["total"], theirs)
        torch.testing.assert_close(our_gradient, gradient, atol=1e-4 * gradient.abs().max(), rtol=0)


def test_the_random_model_has_sd35_mediums_parameters():
    pipeline = random_pipeline(BLOCKS, torch.device("meta"), torch.bfloat16)
    assert pipeline.transformer.num_parameters() == 2_243_171_520


def test_the_paper_profile_keeps_the_papers_recipe():
    models, recipe = PROFILES["paper"]
    assert models.t5
    assert (recipe.window, recipe.rank, recipe.steps, recipe.puzzle_weight, recipe.start) == (
        1024,
        32,
        500,
        0.2,
        1,
    )


def test_the_benchmark_prints_its_figures_and_what_it_could_not_measure(capsys, monkeypatch):
    monkeypatch.setattr(
        "eraselora.research.speed.benchmark._cpu_profile", lambda photos: ({}, {"photos": "Skipped."})
    )
    # On this clock, only a loss takes time: three seconds in the baseline, and one in ours.
    ticks = []

    def costing(seconds, work):
        return lambda *given: ticks.append(seconds) or work(*given)

    monkeypatch.setattr(
        "eraselora.research.evaluation.meter.time", SimpleNamespace(perf_counter=lambda: sum(ticks))
    )
    monkeypatch.setattr(PlainLoop, "loss", costing(3, PlainLoop.loss))
    monkeypatch.setattr("eraselora.fill.brsa.adaptation.step_losses", costing(1, step_losses))
    assert main(["bench", "speed", "--json", "--profile", "cpu", "--blocks", "1", "--window", "32"]) == 0
    figures = json.loads(capsys.readouterr().out)
    baseline, ours = (figures[side]["adaptation_step"]["seconds"] for side in ("baseline", "ours"))
    assert (baseline, ours, figures["step_speedup"]) == (3, 1, 3)
    assert figures["paper_job_tflop"] == pytest.approx(14_400, rel=0.01)
    assert (figures["photo_speedup"], figures["not_measured"]) == (None, {"photos": "Skipped."})


def test_the_default_job_is_within_its_budget_of_arithmetic():
    assert 600 < job_tflop(PROFILES["gpu"][1]) <= 850


@pytest.mark.models
def test_the_quick_outlines_are_those_of_the_full_size_model_in_float32(real_eraser):
    photo, _ = example_photos()[0]
    plain = PlainPipeline(real_eraser.models).analyse(photo, nothing := drawn.block(photo.shape, 0, 0, 1, 1))
    quick = [each.mask for each in real_eraser.analyst.locator.survey(photo) if each.confidence > 0.8]
    assert overlap(union([nothing, *quick]), plain) > 0.85


def test_without_a_network_the_whole_job_is_timed_without_the_small_models(tiny, hub_at, scene):
    hub_at(f"http://127.0.0.1:{free_port()}")
    recipe = PROFILES["gpu"][1].changed(window=64, steps=2, sampling_steps=2, samples=1)
    backbone = offline.eraser(backbone=tiny("sd3"), device="cpu").backbone
    timings, missing = benchmark._gpu_profile(backbone, recipe, [(scene.photo.rgb, scene.mask)])
    assert {"adapt", "sample"} <= set(timings["ours"])
    assert list(missing) == ["the analysis, the draft's models and their memory"]
