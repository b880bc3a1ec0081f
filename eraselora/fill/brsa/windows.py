"""A canvas's holes in latent space."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from eraselora.compose.canvas import Canvas
from eraselora.compose.holes import Hole
from eraselora.fill.brsa.adaptation import LatentExample
from eraselora.fill.draft import painted_over
from eraselora.imaging.resize import resize, resize_labels
from eraselora.imaging.shapes import Box
from eraselora.models.backbones.base import Backbone
from eraselora.values.scene import Pixels, Region
from eraselora.values.settings import Recipe


@dataclass(frozen=True)
class LatentWindow:
    hole: Hole
    box: Box
    example: LatentExample
    draft: Tensor  # the latent with the target filled in
    noise: Tensor

    @property
    def unknown(self) -> Tensor:
        return self.example.labels == Region.TARGET

    @property
    def foreground(self) -> Tensor:
        return self.example.labels != Region.BACKGROUND

    def with_new_noise(self, generator: torch.Generator) -> "LatentWindow":
        return replace(self, noise=torch.randn(self.noise.shape, generator=generator).to(self.noise.device))


def encode_window(
    backbone: Backbone, canvas: Canvas, hole: Hole, draft: Pixels, recipe: Recipe, generator: torch.Generator
) -> LatentWindow:
    box = canvas.window(hole, min(recipe.window, backbone.native_side))
    width, height = backbone.working_size(box.size, recipe.window_side(box.size))
    labels = resize_labels(canvas.labels[box.slices], (width, height))
    drafted = resize(draft[box.slices], (width, height))
    if recipe.start < 1 and labels.max() == Region.BACKGROUND:
        # Hide the excluded objects while sampling: the model cannot continue what it does not see.
        hidden = (labels == Region.NON_TARGET.value) & ~canvas.cut(hole, box, (width, height)).support
        drafted = painted_over(drafted, hidden, generator.initial_seed())

    latent = draft_latent = backbone.encode(drafted)
    if recipe.start == 1 or not recipe.train_on_draft:
        latent = backbone.encode(resize(canvas.photo[box.slices], (width, height)))
    cells = resize_labels(labels, (width // backbone.cell, height // backbone.cell))
    example = LatentExample(latent, torch.tensor(cells, device=latent.device))
    noise = torch.randn(latent.shape, generator=generator).to(latent.device)
    return LatentWindow(hole, box, example, draft_latent, noise)
