"""Counting a job's arithmetic on the meta device, which holds no data and so runs at any size."""

from collections.abc import Callable

import torch
from torch.utils.flop_counter import FlopCounterMode

from eraselora.fill.adapting.stopping import checked_steps
from eraselora.fill.brsa.adaptation import draw, guidance_of, step_losses
from eraselora.fill.brsa.held_out import LEAST_DRAWS
from eraselora.fill.brsa.lora import fresh_lora
from eraselora.fill.brsa.spread import varied
from eraselora.models.backbones.folded_padding import T5_ROWS
from eraselora.models.backbones.sd3 import SD3
from eraselora.research.speed.plain_loop import plain_loop
from eraselora.research.speed.random_sd3 import BLOCKS, random_example, random_pipeline, random_prompt
from eraselora.values.settings import PROFILES, Recipe

META = torch.device("meta")


def job_tflop(recipe: Recipe) -> float:
    """The most that a small hole takes on SD3.5-Medium without T5: every step, check and sample."""
    backbone = SD3(random_pipeline(BLOCKS, META, torch.bfloat16))
    example, prompt = random_example(recipe.window, META), random_prompt(backbone.denoiser, padding=1)
    timestep, noise = draw(backbone, example.latent, recipe, torch.Generator())
    guidance, steps = guidance_of(backbone, recipe), recipe.sampling_steps or SD3.official_steps
    with fresh_lora(backbone, recipe.rank):
        adapting = _tflop(
            lambda: step_losses(backbone, example, prompt, recipe, timestep, noise)["total"].backward()
        )
        checking = _tflop(lambda: backbone.predict(noise[:1], timestep[:1], prompt.inputs, guidance))
        sampling = _tflop(lambda: backbone.predict_guided(noise[:1], timestep[:1], prompt, guidance))
    checks = (1 + len(checked_steps(recipe.steps))) * LEAST_DRAWS * recipe.early_stopping
    starts = (varied(recipe, guidance, number).start for number in range(recipe.samples))
    schedules = (backbone.noising.schedule(steps, start, backbone.tokens(example.latent)) for start in starts)
    return (
        recipe.steps * adapting
        + checks * checking
        + sum(len(each.timesteps) for each in schedules) * sampling
    )


def paper_job_tflop() -> float:
    """The baseline on the paper's recipe, without checkpointing."""
    recipe, transformer = PROFILES["paper"][1], random_pipeline(BLOCKS, META, torch.bfloat16).transformer
    example, prompt = random_example(recipe.window, META), random_prompt(transformer, T5_ROWS)
    with plain_loop(transformer, example, prompt, recipe) as loop:
        adapting = _tflop(lambda: loop.loss(torch.ones(1, device=META), example.latent).backward())
        return recipe.steps * adapting + SD3.official_steps * _tflop(loop.sampling_step)


def _tflop(work: Callable[[], object]) -> float:
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops() / 1e12
