"""Which pixels may change, the windows around them, and pasting fills back at the photo's size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eraselora.compose.finish import missing_grain, tone_shift
from eraselora.errors import EraseError
from eraselora.imaging.resize import fitted, proxy, resize, resize_labels, resize_mask, size_of
from eraselora.imaging.shapes import Box, area, distance_to, grow
from eraselora.scene import Labels, Mask, Pixels, Region, Scene
from eraselora.settings import Recipe
from eraselora.shadows.relighting import relight

MAX_HOLES = 6  # each costs a window; beyond this the nearest ones share
GROWTH = 0.02  # of the square root of a hole's area: the least growth, and the feather's width
MOST_GROWTH = 3  # times that, on plain background
BUSY = 40  # grey levels of local contrast
CONTEXT = 2  # a window's side over its hole's
PREVIEW_SIDE = 768


@dataclass(frozen=True, eq=False)
class Hole:
    """`opacity` spans `box`: 255 on the grown mask, falling to 0 outside it."""

    box: Box
    opacity: NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Fill:
    """New content for a hole: the whole `window` around it, at any resolution."""

    hole: Hole
    window: Box
    pixels: Pixels


class Canvas:
    """A photo ready to be filled. In its `labels`, the target is everything that may change."""

    def __init__(
        self,
        photo: Pixels,
        labels: Labels,
        *,
        exclusion: bool = True,
        relit: Mask | None = None,
        stubborn: Mask | None = None,
    ) -> None:
        """`relit` has been changed already; `stubborn` is to be filled too, but needs no growth."""
        self.photo, self.size, self._relit = photo, size_of(photo), relit
        stubborn = np.zeros(labels.shape, bool) if stubborn is None else stubborn
        boxes = _separate((labels == Region.TARGET.value) | stubborn)
        self.holes = [
            _hole(photo[box.slices], labels[box.slices], stubborn[box.slices], box) for box in boxes
        ]
        self.labels = labels.copy() if exclusion else np.full_like(labels, Region.BACKGROUND)
        for hole in self.holes:
            self.labels[hole.box.slices][hole.opacity > 0] = Region.TARGET
        if self.labels.max() < Region.BACKGROUND:
            raise EraseError("No clean background is left; shrink the mask or exclude fewer objects.")

    @classmethod
    def of(cls, scene: Scene, recipe: Recipe) -> Self:
        """With the mask completed and the shadow relit, unless the recipe says otherwise."""
        photo, labels, relit, stubborn = scene.photo.rgb, scene.labels.copy(), None, None

        def on_background(addition: Mask) -> Mask:
            return resize_mask(addition, size_of(photo)) & (labels == Region.BACKGROUND.value)

        if recipe.complete and scene.completion is not None:
            labels[on_background(scene.completion)] = Region.TARGET
        if recipe.shadows and scene.shadow is not None:
            photo, relit = photo.copy(), on_background(scene.shadow)
            stubborn = relight(photo, labels, relit)
        return cls(photo, labels, exclusion=recipe.exclusion, relit=relit, stubborn=stubborn)

    @property
    def changed(self) -> Mask:
        filled = self.labels == Region.TARGET.value
        return filled if self._relit is None else filled | self._relit

    def window(self, hole: Hole, least_side: int) -> Box:
        """A square around the hole, widened until it holds as much clean background as hole."""
        side = max(least_side, CONTEXT * max(hole.box.size))
        needed = np.count_nonzero(hole.opacity)
        while True:
            window = hole.box.squared(side, self.size)
            clean = np.count_nonzero(self.labels[window.slices] == Region.BACKGROUND.value)
            if clean >= needed or window.size == self.size:
                return window
            side = side * 3 // 2

    def paste(self, fills: Sequence[Fill], *, finish: bool = True) -> Pixels:
        """The photo with its holes filled. `finish` matches each fill's tone and grain to the photo."""
        pasted = self.photo.copy()
        for fill in fills:
            hole, window = fill.hole, fill.window
            whole, box = resize(fill.pixels, window.size), hole.box.inside(window)
            content, photo = whole[box.slices], pasted[hole.box.slices]
            if finish:
                clean = self.labels[window.slices] == Region.BACKGROUND.value
                magnified = window.size[0] / fill.pixels.shape[1]
                change = missing_grain(
                    whole, self.photo[window.slices], clean, box, hole.opacity > 0, magnified
                )
                change += tone_shift(content, photo, (hole.opacity > 0) & (hole.opacity < 160))
                content = cv2.add(content, change, dtype=cv2.CV_8U)
            opacity = hole.opacity / np.float32(255)
            photo[:] = cv2.blendLinear(content, photo, opacity, 1 - opacity)
        return pasted

    def preview(self, fills: Sequence[Fill]) -> Image.Image:
        """What `paste` would give, reduced, at a cost that does not depend on the photo's size."""
        preview = Image.fromarray(self._small)
        scale = preview.width / self.size[0], preview.height / self.size[1]
        for fill in fills:
            box, window = fill.hole.box.scaled(*scale), fill.window.scaled(*scale)
            content = Image.fromarray(resize(fill.pixels, window.size)).crop(box.inside(window))
            preview.paste(content, box[:2], Image.fromarray(resize(fill.hole.opacity, box.size)))
        return preview

    @cached_property
    def _small(self) -> Pixels:
        return proxy(self.photo, PREVIEW_SIDE)


def _unit(pixels: int) -> int:
    return max(1, round(GROWTH * math.sqrt(pixels)))


def _hole(photo: Pixels, labels: Labels, stubborn: Mask, box: Box) -> Hole:
    """Grow the mask so that no outline stays, feather it outward, and spare the non-targets."""
    mask = labels == Region.TARGET.value
    feather = _unit(area(mask | stubborn))
    growth = feather * resize(_calm(photo, labels) * (MOST_GROWTH - 1) + 1, box.size) if feather > 1 else 1
    beyond = np.minimum(distance_to(mask) - growth, distance_to(stubborn))
    opacity = np.clip(1 - beyond / (feather + 1), 0, 1)
    opacity[labels == Region.NON_TARGET.value] = 0
    return Hole(box, (255 * opacity).round().astype(np.uint8))


def _calm(photo: Pixels, labels: Labels) -> NDArray[np.float32]:
    """From 0 to 1, coarsely. On plain background an outline shows most, and a wider fill costs nothing."""
    size = fitted(size_of(photo), 128)
    grey = cv2.cvtColor(resize(photo, size), cv2.COLOR_RGB2GRAY)
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    away = ~grow(resize_labels(labels, size) != Region.BACKGROUND, 2)
    busiest = cv2.dilate(contrast * away, np.ones((15, 15), np.uint8))  # one thin pole is worth sparing
    return np.clip(1.25 - cv2.blur(busiest.astype(np.float32), (5, 5)) / BUSY, 0, 1)


def _separate(mask: Mask) -> list[Box]:
    """Boxes that do not overlap, around groups of the mask's pieces, with room for growth."""
    size = size_of(mask)
    coarse = resize_mask(mask, fitted(size, 48))  # few enough pieces to compare in pairs
    scale = size[0] / coarse.shape[1], size[1] / coarse.shape[0]

    def roomy(box: Box) -> Box:
        return box.padded((MOST_GROWTH + 1) * _unit(math.prod(box.size)) + 4, size)

    def tight(box: Box) -> Box:
        return Box.around(mask[box.slices]).moved(box.left, box.top)

    _, _, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(coarse.view(np.uint8), None))
    boxes = [tight(Box(x, y, x + w, y + h).scaled(*scale)) for x, y, w, h, _ in stats[1:].tolist()]
    while len(boxes) > 1:
        spaces = [roomy(box) for box in boxes]
        gap, first, second = min(
            (spaces[a].gap(spaces[b]), a, b) for a, b in combinations(range(len(boxes)), 2)
        )
        if gap > 0 and len(boxes) <= MAX_HOLES:
            break
        boxes.append(boxes.pop(second).joined(boxes.pop(first)))
    return [roomy(box) for box in boxes]
