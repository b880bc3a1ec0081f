"""The method's effect, on the trained miniature."""

import json
from functools import partial
from statistics import fmean

import cv2
import numpy as np
import pytest
import torch
from diffusers import StableDiffusion3Pipeline

from eraselora import Eraser
from eraselora.cli import main
from eraselora.imaging.shapes import grow
from eraselora.models.backbones.tag_attention import tag_attention, watch
from eraselora.research.evaluation.fidelity import psnr
from eraselora.research.evaluation.statistics import rate_interval
from eraselora.research.miniature import world
from eraselora.research.miniature.cases import draw_case
from eraselora.research.miniature.train import train
from eraselora.values.settings import MINIATURE, PAPERS_WAY

SCENES = range(8)


def trials(eraser, numbers, **changes):
    """The ghosts, the mean PSNR and the mean steps."""
    figures = []
    for number, case in zip(numbers, map(draw_case, numbers), strict=True):
        *events, result = eraser.stream(case.scene, number, previews=False, **PAPERS_WAY | changes)
        steps = sum(event.stage == "adapt" for event in events)
        figures.append(
            (case.has_ghost(result.pixels), psnr(result.pixels, case.truth, case.scene.mask), steps)
        )
    ghosts, psnrs, steps = zip(*figures, strict=True)
    return sum(ghosts), fmean(psnrs), fmean(steps)


@pytest.fixture(scope="module")
def score():
    score = partial(trials, Eraser("miniature"), SCENES)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # as in the benchmark, and no slower on a model this small
    yield score
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def plain(score):
    return score(steps=0)


def removes(outcome, plain):
    return outcome[0] == 0 and outcome[1] >= plain[1] + 4


def test_the_plain_model_grows_animals_back_and_the_method_does_not(score, plain):
    assert plain[0] >= 2
    assert removes(score(), plain)


def test_early_stopping_saves_steps_and_still_removes_the_animals(score, plain):
    assert removes(outcome := score(early_stopping=True), plain)
    assert outcome[2] < 36


def test_without_exclusion_the_adapter_learns_the_animals(score, plain):
    ghosts, mean_psnr, _ = score(exclusion=False)
    assert ghosts > plain[0]
    assert plain[1] - 8 < mean_psnr < plain[1]  # worse, but still a picture


def test_the_puzzle_loss_alone_changes_little(score, plain):
    ghosts, mean_psnr, _ = score(recon_weight=0)
    assert ghosts >= 1
    assert 0 < abs(mean_psnr - plain[1]) < 4


@pytest.mark.parametrize("number", range(100, 130))
def test_the_ghost_detector_on_drawn_truth(number):
    case = draw_case(number)
    photo, mask = case.scene.photo.rgb, case.scene.mask[..., None]
    noise = np.random.default_rng(0).integers(-12, 13, photo.shape)
    assert case.has_ghost(photo)
    assert case.has_ghost(np.where(mask, 0.8 * photo + 0.2 * case.empty, photo))
    assert case.has_ghost(cv2.GaussianBlur(photo, (0, 0), 1))
    assert case.has_ghost(np.where(case.target[..., None], 0.7 * case.empty, photo))  # a silhouette
    if (
        np.abs(case.empty[grow(case.target, 4)] - (sky := case.empty[0, 0].astype(int))).max(axis=1).min()
        > 50
    ):
        assert case.has_ghost(np.where(case.target[..., None], sky, photo))
    assert not case.has_ghost(case.truth)
    assert not case.has_ghost(np.roll(case.empty, 3, axis=0))
    assert not case.has_ghost(cv2.GaussianBlur(case.empty, (0, 0), 1.5) + noise)


def test_in_its_tag_block_the_toy_attends_to_the_surface_that_a_tag_names():
    backbone, colours, hits = Eraser("miniature").backbone, world.SKIES | world.DISTANCES | world.GROUNDS, []
    for case in map(draw_case, SCENES):
        prompt, latent = backbone.prompt(case.scene.background[::-1]), backbone.encode(case.scene.photo.rgb)
        with torch.no_grad(), watch(backbone.tag_layers()) as seen:
            backbone.predict(latent, torch.tensor([300.0]), prompt.inputs, 1)
        found = tag_attention(seen, prompt.tag_rows, "last", latent.shape[2:])[0].argmax(dim=0).numpy()
        true = np.argmin(
            [np.linalg.norm(case.empty[2::4, 2::4] - np.array(colours[tag]), axis=2) for tag in prompt.tags],
            0,
        )
        hits += [np.mean(found[true == each] == each) for each in np.unique(true)]
    assert fmean(hits) > 0.65  # chance is about 0.4


def test_wilsons_interval_by_hand():
    assert rate_interval([False] * 48) == pytest.approx((0, 3.8416 / 51.8416), abs=1e-4)
    assert rate_interval([True] * 5 + [False] * 5) == pytest.approx((0.2366, 0.7634), abs=1e-4)


def test_diffusers_own_pipeline_draws_what_the_prompt_names():
    pipeline = StableDiffusion3Pipeline.from_pretrained(
        MINIATURE, text_encoder_3=None, tokenizer_3=None, dtype=torch.float32
    )
    for sky, colour in world.SKIES.items():
        seeded = torch.Generator().manual_seed(0)
        (picture,) = pipeline(
            f"{sky}, green grass", num_inference_steps=8, guidance_scale=2, generator=seeded
        ).images
        assert np.abs(np.asarray(picture)[4:10].mean(axis=(0, 1)) - colour).max() < 35


def test_training_is_seeded_and_saves_a_pipeline_that_erases(tmp_path):
    for name in ("first", "second"):
        train(tmp_path / name, length=0.0005)
    weights = "transformer/diffusion_pytorch_model.safetensors"
    assert (tmp_path / "first" / weights).read_bytes() == (tmp_path / "second" / weights).read_bytes()
    result = Eraser("miniature", backbone=tmp_path / "first", steps=2).erase(draw_case(0).scene)
    assert result.adapter.rank == 8


def test_the_benchmark_prints_json_and_draws_its_sheet(tmp_path, capsys):
    assert (
        main(["bench", "miniature", "--json", "--scenes", "2", "--steps", "2", "-o", str(tmp_path / "s.png")])
        == 0
    )
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert list(runs) == ["none", "full", "no_exclusion"]
    eraser = Eraser("miniature", steps=2)
    for name, changes in {"none": {"steps": 0}, "full": {}, "no_exclusion": {"exclusion": False}}.items():
        ghosts, mean_psnr, steps = trials(eraser, range(2), **changes)
        assert runs[name]["psnr"] == pytest.approx(mean_psnr, abs=0.02)
        assert (runs[name]["ghost_rate"], runs[name]["steps"]) == (ghosts / 2, steps)
    assert cv2.imread(str(tmp_path / "s.png")).shape[0] > 5 * 128


def test_a_later_frame_can_reuse_the_first_ones_adapter(tmp_path, capsys):
    runs = ["--runs", "later_frame", "later_frame_reused", "--scenes", "1", "--steps", "2"]
    assert main(["bench", "miniature", "--json", *runs, "-o", str(tmp_path / "s.png")]) == 0
    assert [each["steps"] for each in json.loads(capsys.readouterr().out)["runs"].values()] == [2, 0]
