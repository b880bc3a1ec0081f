"""One step of adaptation and one of sampling, against the plain loop."""

from copy import deepcopy

import torch
from diffusers import StableDiffusion3Pipeline

from eraselora.fill.brsa.adaptation import adapt
from eraselora.fill.brsa.lora import fresh_lora
from eraselora.models.backbones.folded_padding import T5_ROWS
from eraselora.models.backbones.sd3 import SD3
from eraselora.research.speed.plain_loop import plain_loop
from eraselora.research.speed.race import Timings, race
from eraselora.research.speed.random_sd3 import random_example, random_prompt
from eraselora.values.settings import Recipe


def race_steps(pipeline: StableDiffusion3Pipeline, recipe: Recipe, repeats: int) -> Timings:
    # The baseline gets its own modules around the same weights, since `SD3` changes the ones that it wraps.
    weights = [*pipeline.transformer.parameters(), *pipeline.transformer.buffers()]
    untouched = deepcopy(pipeline.transformer, {id(each): each for each in weights})
    backbone, generator, turns = SD3(pipeline), torch.Generator().manual_seed(0), range(repeats + 1)
    example, prompt = random_example(recipe.window, backbone.device), random_prompt(untouched, padding=1)
    timestep = example.latent.new_tensor([500.0])

    @torch.no_grad()
    def sampling_step(*_: object) -> None:
        backbone.predict_guided(example.latent, timestep, prompt, backbone.official_guidance)

    with (
        plain_loop(untouched, example, random_prompt(untouched, T5_ROWS), recipe) as loop,
        fresh_lora(backbone, recipe.rank, checkpointing=recipe.checkpointing) as lora,
    ):
        lora.randomise(generator)
        steps = adapt(backbone, lora, [example], prompt, recipe.changed(steps=len(turns)), generator)
        adapting = race(
            "adaptation_step", {"baseline": lambda *_: loop.step(), "ours": lambda *_: next(steps)}, turns
        )
        sampling = race(
            "sampling_step", {"baseline": lambda *_: loop.sampling_step(), "ours": sampling_step}, turns
        )
    return {side: adapting[side] | sampling[side] for side in adapting}
