"""The layout: a masked autoencoder's guess at what the hole hides. It is blurred, but well placed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoImageProcessor, ViTMAEForPreTraining

from eraselora.compose.windows import Window
from eraselora.imaging.interpolate import blur_within, spread
from eraselora.imaging.islands import levelled
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import Box, distance_to, ring
from eraselora.models.loading import load_config, load_pretrained, quick_precision
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import size_of

VIEWS = 2  # four fill no better
ZOOM = 1.5  # a crop's side over the geometric mean of its hole's
LEAST_ZOOM = 1.25  # over the longer of them
MOST_HIDDEN = 0.08  # of a token that enters the encoder; that part is painted over smoothly
SHOWN = 0.29  # of the tokens: about what the model was trained on, and more gains nothing


@dataclass(frozen=True, eq=False)
class View:
    """A square of a crop, which may reach past it. Several, shifted and mirrored, hide the tokens' grid."""

    left: int
    top: int
    side: int
    mirrored: bool

    def of(self, array: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(array, self._matrix, (self.side, self.side), flags=cv2.INTER_NEAREST)

    def back(self, array: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return cv2.warpAffine(array, self._matrix, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)

    @property
    def _matrix(self) -> np.ndarray:
        across = [-1, 0, self.left + self.side - 1] if self.mirrored else [1, 0, -self.left]
        return np.array([across, [0, 1, -self.top]], float)


@dataclass(frozen=True, eq=False)
class LayoutCrop:
    """The `box` of a window that the model looks at, at the model's scale."""

    box: Box
    window: Window

    @classmethod
    def around_hole(cls, window: Window, side: int) -> Self:
        hole = Box.around(window.hole)
        span = round(max(ZOOM * math.sqrt(math.prod(hole.size)), LEAST_ZOOM * max(hole.size), side / 2))
        box = hole.squared(span, size_of(window.labels))
        width, height = (max(1, round(length * side / max(box.size))) for length in box.size)
        return cls(box, window.cropped(box).resized((width, height)))


@dataclass(frozen=True, eq=False)
class Encoded:
    """A batch of views after the encoder. `order` lists each one's tokens, those that were shown first."""

    views: Sequence[View]
    states: Tensor
    order: Tensor


class LayoutModel:
    def __init__(self, name: str, device: torch.device) -> None:
        config = load_config(name)
        if config.model_type != "vit_mae" or config.norm_pix_loss:
            raise EraseError(f"{name} is not a ViT-MAE that predicts plain pixels, so it gives no layout.")
        self.name, self.side, self.token = name, config.image_size, config.patch_size
        self.model, processor = load_pretrained(
            ViTMAEForPreTraining, name, device, processor_class=AutoImageProcessor
        )
        self._mean, self._deviation = 255 * np.array([processor.image_mean, processor.image_std], np.float32)

    def lay_out(self, window: Window, views: int, decoder: nn.Module | None = None) -> Pixels:
        crop = LayoutCrop.around_hole(window, self.side)
        return self.paint(
            window, crop, self.encode(crop, self.views(crop, views)), decoder or self.model.decoder
        )

    def views(self, crop: LayoutCrop, count: int) -> list[View]:
        left, top = ((length - self.side) // 2 for length in size_of(crop.window.labels))
        shifts = [self.token * (2 * step + 1 - count) // (2 * count) for step in range(count)]
        return [
            View(left + shifts[step], top + shifts[-step], self.side, mirrored=step % 2 == 1)
            for step in range(count)
        ]

    @torch.no_grad()
    def encode(self, crop: LayoutCrop, views: Sequence[View], hidden: Mask | None = None) -> Encoded:
        """Only visible tokens enter. `hidden` withholds more of the crop than its hole."""
        window, vit = crop.window, self.model.vit
        hidden = window.hole if hidden is None else window.hole | hidden
        ranks = np.stack([self._rank(window, view, hidden) for view in views])
        count = min(round(SHOWN * ranks.shape[1]), *np.isfinite(ranks).sum(axis=1))
        order = torch.tensor(ranks.argsort(axis=1, kind="stable"), device=self.model.device)
        places = vit.embeddings.position_embeddings
        with quick_precision(self.model.device):
            tokens = vit.embeddings.patch_embeddings(self.normalised(window, views)) + places[:, 1:]
            summary = (vit.embeddings.cls_token + places[:, :1]).expand(len(views), -1, -1)
            states = torch.cat([summary, tokens.take_along_dim(order[:, :count, None], dim=1)], dim=1)
            for layer in vit.layers:
                states = layer(states)
            return Encoded(views, vit.layernorm(states), order)

    def decode(self, encoded: Encoded, decoder: nn.Module) -> Tensor:
        """Normalised (views, 3, side, side) pictures."""
        with quick_precision(self.model.device):
            tokens = decoder(encoded.states, encoded.order.argsort(dim=1)).logits
        return self.model.unpatchify(tokens.float())

    def normalised(self, window: Window, views: Sequence[View]) -> Tensor:
        pixels = (window.pixels - self._mean) / self._deviation
        stacked = np.stack([view.of(pixels) for view in views])
        return torch.tensor(stacked, device=self.model.device).permute(0, 3, 1, 2)

    @torch.no_grad()
    def paint(self, window: Window, crop: LayoutCrop, encoded: Encoded, decoder: nn.Module) -> Pixels:
        """The mean of the views, bent to meet the photo at the hole's edge."""
        shown = encoded.states.shape[1] - 1
        if not shown:
            return window.pixels
        pictures = self.decode(encoded, decoder).permute(0, 2, 3, 1).cpu().numpy()
        # The model was never trained to repeat a token that it is shown.
        guessed = (encoded.order.argsort(dim=1) >= shown).float().cpu().numpy()
        size, total = size_of(crop.window.labels), np.zeros((*crop.window.labels.shape, 4), np.float32)
        for view, picture, tokens in zip(encoded.views, pictures, guessed, strict=True):
            grid = tokens.reshape(self.side // self.token, -1)
            weight = grid.repeat(self.token, 0).repeat(self.token, 1)[..., None]
            total += view.back(np.dstack([picture * self._deviation + self._mean, weight]) * weight, size)
        covered = total[..., 3] > 0
        guess = spread(total[..., :3] / np.maximum(total[..., 3:], 1), covered)
        rim = ring(crop.window.hole, 3) & crop.window.visible & covered
        guess += spread(blur_within(crop.window.pixels - guess, rim, 2), rim)
        whole = window.pixels.astype(np.float32)
        # Among coins it expects a coin. But background runs in from the edge, and an object stands alone.
        guess = levelled(np.where(crop.window.hole[..., None], guess, crop.window.pixels), crop.window.hole)
        whole[crop.box.slices] = resize(guess, crop.box.size)
        return window.filled(whole)

    def _rank(self, window: Window, view: View, hidden: Mask) -> np.ndarray:
        """Each token's turn to be shown: those beside `hidden`, then the rest scattered. Infinite: never."""
        grid = (self.side // self.token,) * 2
        usable = resize(view.of((window.visible & ~hidden).astype(np.float32)), grid) >= 1 - MOST_HIDDEN
        unknown = resize(view.of(hidden.astype(np.float32)), grid) > MOST_HIDDEN
        scatter = np.random.default_rng(view.left % self.token).random(grid)
        return np.where(usable, (distance_to(unknown) > 1.5) + scatter, np.inf).ravel()
