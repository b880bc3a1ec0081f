"""What the critic is shown and what it answers, as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import Box
from eraselora.values.scene import Mask
from eraselora.values.sizes import Size, resize_mask

SIDE = 224
CONTEXT = 1.3  # a close-up's side over its hole's
SURROUNDINGS = 0.5  # how much of the score of a hole's surroundings is taken from its own
COMMON = 12  # a patch is typical if one in this many of the others is like it
Features = NDArray[np.float32]  # (patches, features), or a stack of those
PatchValues = NDArray[np.float32]  # one for each patch, row by row


@dataclass(frozen=True, eq=False)
class CloseUp:
    """The part of a photo that the critic looks at, and which of its pixels are to be judged."""

    box: Box
    judged: Mask  # (SIDE, SIDE)

    @classmethod
    def around(cls, mask: Mask, place: Box, size: Size) -> Self:
        """`mask` spans `place`, in a photo of that size."""
        tight = Box.around(mask)
        part = tight.moved(place.left, place.top)
        box = part.squared(max(SIDE // 2, round(CONTEXT * max(part.size))), size)
        judged = np.zeros(box.size[::-1], bool)
        judged[part.inside(box).slices] = mask[tight.slices]
        return cls(box, resize_mask(judged, (SIDE, SIDE)))

    def of(self, picture: np.ndarray) -> np.ndarray:
        return resize(picture[self.box.slices], (SIDE, SIDE))


def relative(features: Features, cover: PatchValues) -> Features:
    """Set against the patches outside the hole, so that a soft photo does not count against its fill."""
    return features - SURROUNDINGS * features[outside(cover)].mean(axis=0)


def outside(cover: PatchValues) -> NDArray[np.bool_]:
    """The patches that the hole hardly touches. There is always one."""
    return cover <= cover.min() + 0.05


def typicality(patches: Features, others: Features) -> PatchValues:
    """Each unit vector's mean likeness to the most similar of the others."""
    return np.sort(patches @ others.T)[:, -1 - len(others) // COMMON :].mean(axis=1, dtype=np.float32)


def unit(features: Features) -> Features:
    """The product of two is their likeness, if the mean of all patches was taken from both."""
    return features / (np.linalg.norm(features, axis=-1, keepdims=True) + 1e-9)
