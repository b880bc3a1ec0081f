"""The clean background that a backbone's LoRA never learns from, and how well it is guessed."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from eraselora.fill.adapting.stopping import sector_numbers
from eraselora.fill.brsa.adaptation import LatentExample, draw, step_losses
from eraselora.models.backbones.base import Backbone, Prompt
from eraselora.values.scene import Region
from eraselora.values.settings import Recipe

SECTORS, ONE_IN = 24, 8
LEAST_DRAWS = 3  # for one check, at noise levels that span the training's


class HeldOut:
    """`training` has the examples without it. It is the same for every seed, so a training can be resumed."""

    def __init__(
        self, backbone: Backbone, examples: Sequence[LatentExample], prompt: Prompt, recipe: Recipe
    ) -> None:
        self._backbone, self._prompt, self._recipe = backbone, prompt, recipe.changed(puzzle_weight=0)
        self.training, checked = [], []
        for example in examples:
            self.training.append(replace(example, unscored=(held := _held(example.labels))))
            checked += [replace(example, unscored=~held)] if held.any() else []
        count, generator = max(LEAST_DRAWS, len(checked)), torch.Generator().manual_seed(0)
        self.draws: list[tuple[LatentExample, Tensor, Tensor]] = []
        for number, example in enumerate((checked * count)[:count]):
            timesteps, noise = draw(backbone, example.latent, recipe.changed(batch=64), generator)
            self.draws.append((example, timesteps.quantile((number + 0.5) / count)[None], noise[:1].clone()))

    def loss(self) -> float:
        losses = (
            step_losses(self._backbone, example, self._prompt, self._recipe, timestep, noise)["recon"]
            for example, timestep, noise in self.draws
        )
        return torch.stack(list(losses)).mean().item()


def _held(labels: Tensor) -> Tensor:
    """Nothing, where it would leave nothing to learn from."""
    numbers = sector_numbers((labels == Region.TARGET).cpu().numpy(), SECTORS)
    clean, held = labels == Region.BACKGROUND, torch.tensor(numbers % ONE_IN == 1, device=labels.device)
    return clean & held & (clean & ~held).any()
