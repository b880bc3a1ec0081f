"""Telling where a picture is one plain surface, such as sky or a panel."""

import cv2
import numpy as np

from eraselora.imaging.interpolate import blur_within, membrane
from eraselora.imaging.resize import size_of
from eraselora.imaging.shapes import Box, ring, share
from eraselora.values.scene import Mask, Pixels

RIM = 4  # pixels
PLAIN, DISTINCT = 2.5, 20  # grey levels
LEAST_FIGURE = 0.02  # of a mask


def has_plain_rim(pixels: Pixels, mask: Mask, usable: Mask) -> bool:
    """Then nothing crosses the mask's edge."""
    box = Box.around(mask).padded(RIM, size_of(mask)).slices
    rim = (around := ring(mask[box], RIM)) & usable[box]
    if share(around, rim) < 0.8:
        return False
    fine, coarse = (blur_within(pixels[box], rim, sigma) for sigma in (0.8, 5))
    return bool(np.quantile(np.abs(fine - coarse).max(axis=2)[rim], 0.995) <= PLAIN)


def encloses_figure(pixels: Pixels, mask: Mask) -> bool:
    """Whether the mask holds all of what stands out from a plain surface, like the words in a bubble."""
    if not has_plain_rim(pixels, mask, ~mask):
        return False
    distinct = cv2.absdiff(pixels, membrane(pixels, ~mask)).max(axis=2) > DISTINCT
    return share(mask, distinct) > LEAST_FIGURE
