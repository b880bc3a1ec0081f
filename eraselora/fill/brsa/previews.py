"""Pictures of the work in progress. They draw no random numbers, so timing cannot alter a result."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from eraselora.compose.canvas import Canvas, Fill
from eraselora.fill.adapting.loop import Preview
from eraselora.fill.brsa.losses import normalise_maps
from eraselora.fill.brsa.windows import LatentWindow
from eraselora.imaging.overlays import puzzle
from eraselora.imaging.resize import resize
from eraselora.models.backbones.base import Backbone, Prompt
from eraselora.models.backbones.tag_attention import tag_attention, watch
from eraselora.values.scene import Region
from eraselora.values.sizes import fitted, size_of

TIMESTEP = 800.0  # high enough that the adapter, more than the draft, decides what shows
TAG_MAP_SIDE = 256


class Previews:
    def __init__(self, backbone: Backbone, canvas: Canvas, windows: Sequence[LatentWindow]) -> None:
        self.backbone, self.canvas, self.windows = backbone, canvas, windows

    def fills(self, latents: Sequence[Tensor], origin: str = "") -> list[Fill]:
        pairs = zip(self.windows, latents, strict=True)
        return [
            Fill(window.hole, window.box, self.backbone.decode(latent), origin) for window, latent in pairs
        ]

    def of_sample(self, latents: Sequence[Tensor]) -> Image.Image:
        return self.canvas.preview(self.fills(latents))

    @torch.no_grad()
    def of_adapter(self, prompt: Prompt, guidance: float) -> Preview:
        """One pass from the noised draft. The training step's own estimate still shows the object."""
        backbone, latents, shares = self.backbone, [], []
        for window in self.windows:
            timestep = window.draft.new_tensor([TIMESTEP])
            noisy = backbone.noising.add_noise(window.draft, window.noise, timestep)
            with watch(backbone.tag_layers() if prompt.tags else []) as seen:
                prediction = backbone.predict(noisy, timestep, prompt.inputs, guidance)
            estimate = backbone.noising.clean(noisy, prediction, timestep)
            latents.append(torch.where(window.unknown, estimate, window.draft))
            if prompt.tags:
                raw = tag_attention(seen, prompt.tag_rows, backbone.text_keys, noisy.shape[2:])
                shares.append(normalise_maps(raw)[0])
        if not prompt.tags:
            return self.of_sample(latents), {}, None
        maps = [self._on_photo(parts, cv2.INTER_LINEAR) for parts in zip(*shares, strict=True)]
        return self.of_sample(latents), dict(zip(prompt.tags, maps, strict=True)), self._puzzle(shares)

    def _puzzle(self, shares: Sequence[Tensor]) -> Image.Image:
        cells = [self._on_photo(parts, cv2.INTER_NEAREST_EXACT) for parts in zip(*shares, strict=True)]
        excluded = [window.example.labels == Region.NON_TARGET for window in self.windows]
        photo = resize(np.asarray(self.canvas.preview([])), size_of(cells[0]))
        return puzzle(photo, cells, self._on_photo(excluded, cv2.INTER_NEAREST_EXACT) > 0)

    def _on_photo(self, parts: Sequence[Tensor], interpolation: int) -> np.ndarray:
        """Each window's (H, W) values in their place on a small copy of the photo, and 0 elsewhere."""
        width, height = fitted(self.canvas.size, TAG_MAP_SIDE)
        whole = np.zeros((height, width), np.float32)
        for window, part in zip(self.windows, parts, strict=True):
            box = window.box.scaled(width / self.canvas.size[0], height / self.canvas.size[1])
            whole[box.slices] = cv2.resize(part.float().cpu().numpy(), box.size, interpolation=interpolation)
        return self.canvas.turned_back(whole.clip(0, 1))
