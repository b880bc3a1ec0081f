"""DesignEdit (Jia et al., 2025): invert the photo, then denoise it with the object's keys at zero."""

from dataclasses import dataclass

import torch
from torch import Tensor

from eraselora.fill.brsa.sampling import Sampler
from eraselora.fill.brsa.windows import LatentWindow
from eraselora.models.backbones.attention import Attended, intercept
from eraselora.models.backbones.noising import Schedule


@dataclass(frozen=True)
class DesignEdit(Sampler):
    amplification: float = 7.5  # the authors' guidance: only its conditional half has keys masked
    masked_share: float = 0.8  # of the steps; the very first is left alone too
    inversion: bool = True

    @torch.no_grad()
    def noise(self, window: LatentWindow, schedule: Schedule) -> Tensor:
        """For each step, the noise that puts the photo on its inverted path, which is its reconstruction."""
        if not self.inversion:
            return window.noise
        noising, photo = self.backbone.noising, window.example.latent
        state, previous, noises = photo, photo.new_zeros(1), []
        for timestep in schedule.timesteps.to(photo.device, torch.float32).flip(0)[:, None]:
            prediction = super().predict(window, state, timestep, 0)
            parts = noising.clean(state, prediction, previous), noising.noise(state, prediction, previous)
            state, previous = noising.add_noise(*parts, timestep), timestep
            signal = noising.add_noise(photo, torch.zeros_like(photo), timestep)
            scale = noising.add_noise(torch.zeros_like(photo), torch.ones_like(photo), timestep)
            noises.append((state - signal) / scale)
        return torch.cat([state, *noises[-2::-1]])  # a run starts from its first noise as it is

    def predict(self, window: LatentWindow, noisy: Tensor, timestep: Tensor, progress: float) -> Tensor:
        plain = super().predict(window, noisy, timestep, progress)
        if not 0 < progress < self.masked_share:
            return plain
        with intercept(self.backbone.self_attention(), lambda layer: self.masked(layer, window)):
            masked = super().predict(window, noisy, timestep, progress)
        return plain + (self.recipe.rival_guidance or self.amplification) * (masked - plain)

    def masked(self, layer: Attended, window: LatentWindow) -> Attended:
        hidden = self.backbone.token_mask(window.foreground, layer.key.shape[2])
        return layer._replace(key=layer.key.masked_fill(hidden[:, None], 0))
