"""Telling where a picture is one plain surface, such as sky or a panel."""

import cv2
import numpy as np

from eraselora.imaging.interpolate import blur_within, membrane
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import Box, grow, ring, share
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import resize_mask, size_of

RIM = 2  # pixels
PLAIN, DISTINCT = 2.5, 20  # grey levels
# Faint grain, such as paper's, is plain too. It is measured between neighbours, where mottling hardly shows.
FAINT_GRAIN, GRAIN_PEAK = 1.6, 3  # grey levels, and how many times that it may reach after a slight blur
LEAST_FIGURE = 0.02  # of a mask


def has_plain_rim(pixels: Pixels, mask: Mask, usable: Mask) -> bool:
    """Then nothing crosses the mask's edge."""
    box = Box.around(mask).padded(RIM, size_of(mask)).slices
    rim = (around := ring(mask[box], RIM)) & usable[box]
    if share(around, rim) < 0.8:
        return False
    return _is_even(pixels[box], rim)


def is_plain(pixels: Pixels, mask: Mask) -> bool:
    """Whether the mask and its rim are one plain surface, so that nothing could give a fill away."""
    box = Box.around(mask).padded(RIM, size_of(mask)).slices
    small = proxy(pixels[box], 512)
    return _is_even(small, resize_mask(grow(mask[box], 1.5), size_of(small)))


def _is_even(pixels: Pixels, within: Mask) -> bool:
    fine, coarse = (blur_within(pixels, within, sigma) for sigma in (0.8, 5))
    grain = np.median(np.abs(pixels - fine).max(axis=2)[within])
    allowed = max(PLAIN, GRAIN_PEAK * grain) if grain <= FAINT_GRAIN else PLAIN  # beyond that it is texture
    return bool(np.quantile(np.abs(fine - coarse).max(axis=2)[within], 0.995) <= allowed)


def encloses_figure(pixels: Pixels, mask: Mask) -> bool:
    """Whether the mask holds all of what stands out from a plain surface, like the words in a bubble."""
    if not has_plain_rim(pixels, mask, ~mask):
        return False
    distinct = cv2.absdiff(pixels, membrane(pixels, ~mask)).max(axis=2) > DISTINCT
    return share(mask, distinct) > LEAST_FIGURE
