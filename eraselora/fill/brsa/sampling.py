"""Masked sampling: the hole is generated while everything else is held to the photo."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from eraselora.fill.brsa.adaptation import guidance_of
from eraselora.fill.brsa.windows import LatentWindow
from eraselora.models.backbones.base import Backbone, Prompt
from eraselora.models.backbones.noising import Schedule
from eraselora.values.settings import Recipe


@dataclass(frozen=True)
class Sampler:
    """How EraseLoRA and the plain backbone fill a window. The rivals override its steps."""

    backbone: Backbone
    prompt: Prompt
    recipe: Recipe

    @property
    def guidance(self) -> float:
        return guidance_of(self.backbone, self.recipe)

    def schedule(self, window: LatentWindow, steps: int) -> Schedule:
        return self.backbone.noising.schedule(steps, self.recipe.start, self.backbone.tokens(window.draft))

    def noise(self, window: LatentWindow, schedule: Schedule) -> Tensor:
        return window.noise

    def predict(self, window: LatentWindow, noisy: Tensor, timestep: Tensor, progress: float) -> Tensor:
        """`progress` is the share of this run's steps that are done."""
        if not self.prompt.tags:  # both halves of the guidance would be the same
            return self.backbone.predict(noisy, timestep, self.prompt.inputs, self.guidance)
        return self.backbone.predict_guided(noisy, timestep, self.prompt, self.guidance)

    def run(self, window: LatentWindow, schedule: Schedule, generator: torch.Generator) -> Iterator[Tensor]:
        def predict(noisy: Tensor, timestep: Tensor, progress: float) -> Tensor:
            return self.predict(window, noisy, timestep, progress)

        known = window.draft if self.recipe.start < 1 else window.example.latent
        noise = self.noise(window, schedule)
        return sample(self.backbone, schedule, predict, known, window.unknown, noise, generator)


def sample(
    backbone: Backbone,
    schedule: Schedule,
    predict: Callable[[Tensor, Tensor, float], Tensor],
    known: Tensor,
    hole: Tensor,
    noise: Tensor,
    generator: torch.Generator,
) -> Iterator[Tensor]:
    """Yield the clean estimate after each step; the last is the sample.

    A whole schedule starts from `noise` and never reads `known` inside `hole`. A partial one
    starts from `known`: if that holds the object there, the object tends to grow back.
    `noise` is one latent, or one for each step.
    """
    steps = len(schedule.timesteps)
    noises = noise.expand(steps, *noise.shape[1:]).split(1)
    state = schedule.noised(known, noises[0], 0) if schedule.skipped else schedule.from_noise(noises[0])
    for index, timestep in enumerate(schedule.timesteps.to(known.device, torch.float32)[:, None]):
        with torch.no_grad():
            noisy = schedule.model_input(state, index)
            prediction = predict(noisy, timestep, index / steps)
            state = schedule.step(prediction, state, index, generator)
        if index + 1 < steps:
            state = torch.where(hole, state, schedule.noised(known, noises[index + 1], index + 1))
            yield torch.where(hole, backbone.noising.clean(noisy, prediction, timestep), known)
    yield torch.where(hole, state, known)
