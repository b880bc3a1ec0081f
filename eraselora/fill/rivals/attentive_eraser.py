"""Attentive Eraser (Sun et al., 2025): steer sampling towards a model that cannot see the object."""

from dataclasses import dataclass

import torch
from torch import Tensor

from eraselora.fill.brsa.sampling import Sampler
from eraselora.fill.brsa.windows import LatentWindow
from eraselora.models.backbones.attention import Attended, intercept
from eraselora.models.backbones.noising import Schedule

BLOCKED = -1e4  # finite, so that a layer whose keys are all hidden still gives numbers


@dataclass(frozen=True)
class AttentiveEraser(Sampler):
    strength: float = 0.8  # the share of the steps that run, from the noised photo
    redirection: float = 9.0
    suppression: float = 0.3  # on the logits of the hole's queries, so that look-alikes do not stand out
    suppressed_share: float = 0.25  # of the steps that run

    def schedule(self, window: LatentWindow, steps: int) -> Schedule:
        whole = super().schedule(window, steps)
        skipped = int(steps * (1 - self.strength) + 1e-6)
        return type(whole)(whole.scheduler, (float(whole.timesteps[skipped]) + 0.01) / 1000)

    def predict(self, window: LatentWindow, noisy: Tensor, timestep: Tensor, progress: float) -> Tensor:
        plain = super().predict(window, noisy, timestep, progress)
        layers = self.backbone.self_attention(decoder_only=True)
        with intercept(layers, lambda layer: self.redirected(layer, window, progress)):
            blinded = super().predict(window, noisy, timestep, progress)
        return plain + (self.recipe.rival_guidance or self.redirection) * (blinded - plain)

    def redirected(self, layer: Attended, window: LatentWindow, progress: float) -> Attended:
        query, key, bias = layer
        hidden = self.backbone.token_mask(window.foreground, key.shape[2])
        blocking = (BLOCKED * hidden).to(key.dtype).view(1, 1, 1, -1)
        if progress < self.suppressed_share:
            in_hole = self.backbone.token_mask(window.unknown, query.shape[2])
            query = torch.where(in_hole[:, None], self.suppression * query, query)
        return Attended(query, key, blocking if bias is None else bias + blocking)
