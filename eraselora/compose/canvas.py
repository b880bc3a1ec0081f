"""A photo ready to be filled: its holes, the windows around them, and pasting fills back at full size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from PIL import Image

from eraselora.analyse.kinds import kind, kinds
from eraselora.compose.finish import finished
from eraselora.compose.grain import with_grain
from eraselora.compose.holes import Hole, find_holes
from eraselora.compose.panorama import best_turn, level_seam, rolled, turned_scene
from eraselora.compose.relighting import relight
from eraselora.compose.windows import Window, find_support
from eraselora.imaging.resize import proxy, resize, resize_labels
from eraselora.imaging.shapes import Box, grow
from eraselora.imaging.thickness import thin_pieces
from eraselora.values.errors import EraseError
from eraselora.values.scene import Labels, Mask, Pixels, Region, Scene
from eraselora.values.settings import Recipe
from eraselora.values.sizes import Size, resize_mask, size_of
from eraselora.values.tags import LOOK_ALIKE, MARKED

CONTEXT = 2  # a window's side over its hole's
LEAST_SIDE = 400  # of a window, so that a small hole has enough to copy from
PREVIEW_SIDE = 768


@dataclass(frozen=True, eq=False)
class Fill:
    """New content for a hole. `pixels` show `box`, the part of the photo around it, at any resolution."""

    hole: Hole
    box: Box
    pixels: Pixels
    origin: str = ""  # how it was made, in words


def origins(fills: Sequence[Fill]) -> str:
    return "; ".join(dict.fromkeys(fill.origin for fill in fills if fill.origin))


class Canvas:
    """The photo as the fill engines see it.

    Its `labels` differ from the scene's: the target is every pixel that a fill may change, margins included,
    and a non-target is anything that must not be copied from.

    A 360° photo is moved right by `turn` columns, so that no hole lies on its seam. For others that is None.
    """

    def __init__(
        self,
        photo: Pixels,
        labels: Labels,
        *,
        exclusion: bool = True,
        thin_marks: bool = True,
        relit: Mask | None = None,
        also_filled: Mask | None = None,
        spared: Mask | None = None,
        look_alikes: Sequence[Mask] = (),
        others: Sequence[Mask] = (),
        unwanted: Sequence[Mask] = (),
        transparent: Mask | None = None,
        turn: int | None = None,
    ) -> None:
        """The masks say what else is in the photo:

        - `relit`: a shadow that has been brightened already. It counts as changed.
        - `also_filled`: missed parts of the object, and shadow too dark to brighten. They get no margin.
        - `spared`: background that no hole's margin may cover.
        - `look_alikes`, `others`: the non-targets of the target's kind, and of other kinds, at any size.
        - `unwanted`, `transparent`: switched-off surfaces and see-through pixels, never copied from.
        """
        self.photo, self.size, self._relit, self.turn = photo, size_of(photo), relit, turn
        self._look_alikes, self._others, self.exclusion = look_alikes, others, exclusion
        nothing = np.zeros(labels.shape, bool)
        thin = thin_pieces(labels == Region.TARGET.value) if thin_marks else nothing
        bounds = labels if spared is None else np.where(spared, np.uint8(Region.NON_TARGET), labels)
        self.holes = find_holes(photo, bounds, nothing if also_filled is None else also_filled, thin)
        self.labels = labels.copy() if exclusion else np.full_like(labels, Region.BACKGROUND)
        for surface in unwanted:
            self.labels[resize_mask(grow(surface, 2), self.size)] = Region.NON_TARGET
        for hole in self.holes:
            self.labels[hole.box.slices][hole.opacity > 0] = Region.TARGET
        if transparent is not None:
            self._cut_out(transparent)
        if self.labels.max() < Region.BACKGROUND:
            raise EraseError("No clean background is left; shrink the mask or exclude fewer objects.")

    def _cut_out(self, transparent: Mask) -> None:
        """Keep transparent pixels out of the fills: their colours mean nothing."""
        around = [transparent[hole.box.slices][hole.opacity == 0] for hole in self.holes]
        if all(each.all() for each in around):  # the fills will be transparent too
            return
        for hole in self.holes:  # replace such pixels outright, since blending would show their colours
            hole.opacity[transparent[hole.box.slices] & (hole.opacity > 0)] = 255
        if any(each.any() for each in around):
            # The background is gone here, so whatever a hole hides is part of the objects around it.
            for each in self._others:
                objects = resize_mask(each, self.size) & (self.labels == Region.NON_TARGET.value)
                self.labels[objects] = Region.BACKGROUND
            self._others = ()
        clean = self.labels == Region.BACKGROUND.value
        if (clean & ~transparent).any():
            self.labels[clean & transparent] = Region.NON_TARGET

    @classmethod
    def of(cls, scene: Scene, recipe: Recipe) -> Self:
        """With the mask completed and the shadow relit, unless the recipe says otherwise."""
        turn = best_turn(scene) if scene.photo.wraps else None
        scene = turned_scene(scene, turn or 0)
        photo, labels, relit, also_filled = scene.photo.rgb, scene.labels, None, np.zeros_like(scene.mask)

        def on_background(addition: Mask) -> Mask:
            return resize_mask(addition, size_of(photo)) & (labels == Region.BACKGROUND.value)

        if recipe.complete and scene.completion is not None:
            also_filled |= on_background(scene.completion)  # it has its own margin
        if recipe.shadows and scene.shadow is not None:
            photo, relit = photo.copy(), on_background(scene.shadow) & ~also_filled
            also_filled |= relight(photo, labels * ~also_filled, relit)
        own = kinds([*scene.target, LOOK_ALIKE, MARKED])  # these never continue through a hole
        return cls(
            photo,
            labels,
            exclusion=recipe.exclusion,
            thin_marks=recipe.thin_marks,
            relit=relit,
            also_filled=also_filled,
            spared=None if scene.spared is None else on_background(scene.spared),
            look_alikes=[each.mask for each in scene.excluded if kind(each.tag) in own],
            others=[each.mask for each in scene.excluded if kind(each.tag) not in own],
            unwanted=[each.mask for each in scene.switched_off],
            transparent=None if scene.photo.alpha is None else scene.photo.alpha == 0,
            turn=turn,
        )

    @property
    def changed(self) -> Mask:
        filled = self.labels == Region.TARGET.value
        return filled if self._relit is None else filled | self._relit

    def window(self, hole: Hole, least_side: int = LEAST_SIDE) -> Box:
        """A square around the hole, widened until it holds as much clean background as hole."""
        side = max(least_side, CONTEXT * max(hole.box.size))
        needed = np.count_nonzero(hole.opacity)
        while True:
            window = hole.box.squared(side, self.size)
            clean = np.count_nonzero(self.labels[window.slices] == Region.BACKGROUND.value)
            if clean >= needed or window.size == self.size:
                return window
            side = side * 3 // 2

    def look_alikes_in(self, box: Box, size: Size) -> list[Mask]:
        """Masks of the look-alikes within `box`, at `size`, even if exclusion is switched off."""
        return self._cropped(self._look_alikes, box, size)

    def _cropped(self, masks: Sequence[Mask], box: Box, size: Size) -> list[Mask]:
        parts = (
            each[box.scaled(each.shape[1] / self.size[0], each.shape[0] / self.size[1]).slices]
            for each in masks
        )
        return [grow(resize_mask(part, size), 1) for part in parts if part.any()]

    def cut(self, hole: Hole, box: Box, size: Size) -> Window:
        """The part `box` of the photo, at `size`, with what a fill of `hole` must not see painted over."""
        labels = resize_labels(self.labels[box.slices], size)
        elsewhere = (labels == Region.TARGET.value) & ~resize_mask(hole.within(box), size)
        labels[elsewhere] = Region.NON_TARGET  # the other holes are neither seen nor filled
        objects, look_alikes = self._cropped(self._others, box, size), self.look_alikes_in(box, size)
        if hole.thin:  # nothing can grow back in it
            objects, look_alikes = objects + look_alikes, []
        support = find_support(labels, objects, thin=hole.thin)
        for each in look_alikes:
            support &= ~each | (labels == Region.TARGET.value)
        return Window.of(resize(self.photo[box.slices], size), labels, support & ~elsewhere)

    def paste(self, fills: Sequence[Fill], *, finish: bool = True) -> Pixels:
        """The photo with its holes filled. `finish` matches each fill's tone and grain to the photo."""
        pasted = self.photo.copy()
        for fill in fills:
            hole, box = fill.hole, fill.hole.box.inside(fill.box)
            if finish and hole.thin:
                window, whole = (
                    self.cut(hole, fill.box, fill.box.size),
                    resize(fill.pixels, fill.box.size),
                )
                content = with_grain(window, whole, hole.thickness)[box.slices]
            elif finish:
                small = resize(fill.pixels, min(size_of(fill.pixels), fill.box.size))
                window = self.cut(hole, fill.box, size_of(small))
                content = finished(window, small, self.photo[fill.box.slices], box)
            else:
                content = resize(fill.pixels, fill.box.size)[box.slices]
            opacity, photo = hole.opacity / np.float32(255), pasted[hole.box.slices]
            photo[:] = cv2.blendLinear(content, photo, opacity, 1 - opacity)
        if self.turn is not None:
            level_seam(pasted, self.changed)
        return pasted

    def turned(self, array: np.ndarray) -> np.ndarray:
        """A picture or a mask of the photo, at any size, moved as the canvas is."""
        return rolled(array, self.turn / self.size[0]) if self.turn else array

    def turned_back(self, array: np.ndarray) -> np.ndarray:
        return rolled(array, -self.turn / self.size[0]) if self.turn else array

    def result_of(self, fills: Sequence[Fill]) -> Pixels:
        return self.turned_back(self.paste(fills))

    def preview(self, fills: Sequence[Fill]) -> Image.Image:
        """What `paste` would give, reduced, at a cost that does not depend on the photo's size."""
        preview = Image.fromarray(self._small)
        scale = preview.width / self.size[0], preview.height / self.size[1]
        for fill in fills:
            box, window = fill.hole.box.scaled(*scale), fill.box.scaled(*scale)
            content = Image.fromarray(resize(fill.pixels, window.size)).crop(box.inside(window))
            preview.paste(content, box[:2], Image.fromarray(resize(fill.hole.opacity, box.size)))
        return Image.fromarray(self.turned_back(np.asarray(preview)))

    @cached_property
    def _small(self) -> Pixels:
        return proxy(self.photo, PREVIEW_SIDE)
