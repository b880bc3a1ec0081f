"""Finishing a sloppy mask."""

from collections.abc import Sequence

import numpy as np

from eraselora.analyse.locators.base import Found
from eraselora.analyse.locators.sam2 import Segmenter
from eraselora.imaging.plain import encloses_figure
from eraselora.imaging.resize import size_of
from eraselora.imaging.shapes import Box, grow, pieces, share
from eraselora.values.scene import Mask, Pixels, union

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
    return grow(union(objects), MARGIN) & ~mask if objects else np.zeros_like(mask)
