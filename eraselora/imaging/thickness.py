"""Telling thin marks, such as wires, dust and text, from objects."""

import cv2
import numpy as np

from eraselora.imaging.shapes import Box, distance_to
from eraselora.values.scene import Mask

# Of the photo's longer side: the thickest speck, and the thickest stroke.
SPECK, STROKE = 0.015, 0.035
SLENDER = 4.5  # a stroke's length over its thickness, at least


def thickness(mask: Mask) -> float:
    """Four times the mean depth: a band's width, or two thirds of a disc's."""
    within = mask[Box.around(mask).slices]
    return 4 * float(_depth(within)[within].mean()) if within.any() else 0.0


def thin_pieces(mask: Mask) -> Mask:
    thin, side = np.zeros_like(mask), max(mask.shape)
    if not mask.any():
        return thin
    box = Box.around(mask).slices
    within = np.ascontiguousarray(mask[box])
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(within.view(np.uint8))
    areas = np.maximum(stats[:, cv2.CC_STAT_AREA], 1)
    widths = 4 * np.bincount(numbered[within], _depth(within)[within], len(stats)) / areas
    slender = areas >= SLENDER * widths**2
    thin[box] = (widths <= np.where(slender, STROKE, SPECK) * side)[numbered] & within
    return thin


def _depth(mask: Mask) -> np.ndarray:
    """From each pixel's centre to the mask's edge."""
    return distance_to(~np.pad(mask, 1))[1:-1, 1:-1] - 0.5
