"""Pictures of the work in progress. They draw no random numbers, so timing cannot alter a result."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from eraselora.compose.canvas import Canvas, Fill
from eraselora.fill.brsa.losses import normalise_maps
from eraselora.fill.brsa.windows import Window
from eraselora.imaging.resize import fitted, resize
from eraselora.models.backbones.base import Backbone, Prompt
from eraselora.models.backbones.tag_attention import tag_attention, watch

TIMESTEP = 800.0  # high enough that the adapter, more than the draft, decides what shows
TAG_MAP_SIDE = 192


class Previews:
    def __init__(self, backbone: Backbone, canvas: Canvas, windows: Sequence[Window]) -> None:
        self.backbone, self.canvas, self.windows = backbone, canvas, windows

    def fills(self, latents: Sequence[Tensor]) -> list[Fill]:
        pairs = zip(self.windows, latents, strict=True)
        return [Fill(window.hole, window.box, self.backbone.decode(latent)) for window, latent in pairs]

    def of_sample(self, latents: Sequence[Tensor]) -> Image.Image:
        return self.canvas.preview(self.fills(latents))

    @torch.no_grad()
    def of_adapter(self, prompt: Prompt, guidance: float) -> tuple[Image.Image, dict[str, np.ndarray]]:
        """One pass from the noised draft. The training step's own estimate still shows the object."""
        backbone, latents = self.backbone, []
        width, height = fitted(self.canvas.size, TAG_MAP_SIDE)
        maps = {tag: np.zeros((height, width), np.float32) for tag in prompt.tags}
        for window in self.windows:
            timestep = window.draft.new_tensor([TIMESTEP])
            noisy = backbone.noising.add_noise(window.draft, window.noise, timestep)
            with watch(backbone.tag_layers() if maps else []) as seen:
                prediction = backbone.predict(noisy, timestep, prompt.inputs, guidance)
            estimate = backbone.noising.clean(noisy, prediction, timestep)
            latents.append(torch.where(window.unknown, estimate, window.draft))
            if maps:
                raw = tag_attention(seen, prompt.tag_rows, backbone.text_keys, noisy.shape[2:])
                box = window.box.scaled(width / self.canvas.size[0], height / self.canvas.size[1])
                for whole, part in zip(maps.values(), normalise_maps(raw)[0].cpu().numpy(), strict=True):
                    whole[box.slices] = resize(part, box.size).clip(0, 1)
        return self.canvas.preview(self.fills(latents)), maps
