"""The part of a photo that a fill may see."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.interpolate import membrane
from eraselora.imaging.resize import resize, resize_labels
from eraselora.imaging.roughness import roughness
from eraselora.imaging.shapes import Box, area, grow, hull, ring, share
from eraselora.values.scene import Labels, Mask, Pixels, Region
from eraselora.values.sizes import Size, resize_mask

CONTACT = 3  # pixels
ROOM = 0.4


@dataclass(frozen=True, eq=False)
class Window:
    """`pixels` hold nothing of the target or of an excluded object: those are painted over smoothly.

    `support` marks the non-targets that the hole lies on, and, inside the hole, where they continue.
    """

    pixels: Pixels
    labels: Labels
    support: Mask

    @classmethod
    def of(cls, pixels: Pixels, labels: Labels, support: Mask) -> Self:
        return cls(membrane(pixels, cls(pixels, labels, support).visible), labels, support)

    @cached_property
    def hole(self) -> Mask:
        return self.labels == Region.TARGET.value

    @cached_property
    def clean(self) -> Mask:
        return self.labels == Region.BACKGROUND.value

    @cached_property
    def visible(self) -> Mask:
        return self.clean | (self.support & ~self.hole)

    @cached_property
    def roughness(self) -> NDArray[np.float32]:
        return roughness(self.pixels, self.visible)

    def sources(self, radius: int, *, support: bool = True) -> Mask:
        """The centres of the squares that may be copied from."""
        usable = (self.visible if support else self.clean).view(np.uint8)
        return cv2.erode(usable, np.ones((2 * radius + 1,) * 2, np.uint8), borderValue=0).view(bool)

    def has_room(self, radius: int) -> bool:
        """Whether squares that large fit in enough of what is visible to stand for it."""
        return share(self.visible, self.sources(radius)) >= ROOM

    def filled(self, content: np.ndarray) -> Pixels:
        """The pixels, with `content` in the hole."""
        return np.where(self.hole[..., None], content.round().clip(0, 255).astype(np.uint8), self.pixels)

    def with_hole(self, hole: Mask) -> "Window":
        """With that hidden too."""
        return Window.of(self.pixels, np.where(hole, np.uint8(Region.TARGET), self.labels), self.support)

    def mended(self, content: Pixels) -> "Window":
        """With no hole left: `content` takes its place, and counts as part of the photo."""
        labels = np.where(self.support, Region.NON_TARGET, Region.BACKGROUND).astype(np.uint8)
        return Window(self.filled(content), np.where(self.hole, labels, self.labels), self.support)

    def cropped(self, box: Box) -> "Window":
        return Window(self.pixels[box.slices], self.labels[box.slices], self.support[box.slices])

    def resized(self, size: Size) -> "Window":
        labels = resize_labels(self.labels, size)
        excluded = resize_mask(~self.visible & ~self.hole, size) & (labels != Region.TARGET.value)
        return Window(resize(self.pixels, size), labels, resize_mask(self.support, size) & ~excluded)


def find_support(labels: Labels, objects: Iterable[Mask], *, thin: bool) -> Mask:
    """The objects that pass behind the hole, with their hidden parts.

    An object that the target stood in front of has a notch, which the hull of its edge along the
    hole closes. One that only touches the hole, or stands in front of it, has nothing in that hull.
    """
    hole, support = labels == Region.TARGET.value, np.zeros(labels.shape, bool)
    beside, apart = ring(hole, CONTACT), np.zeros_like(hole)
    for each in objects:
        shown = each & (labels == Region.NON_TARGET.value)
        contact = shown & beside
        hidden = hull(contact) & hole
        if area(hidden) > area(contact) or (thin and contact.any()):
            support |= shown | (grow(hidden | contact, CONTACT) & hole)
        else:
            apart |= shown
    return support & ~apart
