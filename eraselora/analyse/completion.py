"""Finishing a sloppy mask."""

from collections.abc import Sequence

import numpy as np

from eraselora.analyse.locators.base import Found
from eraselora.analyse.locators.sam2 import Segmenter
from eraselora.imaging.colours import colours_of
from eraselora.imaging.plain import encloses_figure
from eraselora.imaging.shapes import Box, grow, pieces, share
from eraselora.values.scene import Mask, Pixels, union
from eraselora.values.sizes import size_of

COVERED = 0.6  # of an object, at least: a brushed logo never becomes the whole person
MARGIN = 2  # pixels; SAM 2 cuts close


def complete(photo: Pixels, mask: Mask, found: Sequence[Found], segmenter: Segmenter) -> Mask:
    """What the mask misses of the objects that it mostly covers."""
    objects = [each.mask for each in found if share(each.mask, mask) >= COVERED]
    # A box can take in a neighbour too, so it is only for what the locator did not find.
    parts = [part for part in pieces(mask, 4) if not objects or share(part, union(objects)) < 0.4]
    parts = [part for part in parts if not encloses_figure(photo, part)]
    boxes = [(box := Box.around(part)).padded(max(box.size) // 20, size_of(mask)) for part in parts]
    outlined = [
        each
        for each, part in zip(segmenter.outline(photo, boxes), parts, strict=True)
        if share(part, each) > 0.3
    ]
    objects += [each for each in outlined if share(each, mask) >= COVERED]
    missed = (each & ~mask for each in objects if _continues(photo, each & mask, each & ~mask))
    return grow(union([np.zeros_like(mask), *missed]), MARGIN) & ~mask


def _continues(photo: Pixels, covered: Mask, missed: Mask) -> bool:
    """Whether most of the rest has colours that the marked part has too. If not, the outline has strayed."""
    return bool(colours_of(photo, missed)[colours_of(photo, covered) > 0.002].sum() > 0.5)
