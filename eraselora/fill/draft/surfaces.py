"""The paper's subtypes, for the draft: only surfaces that reach the hole may continue inside it."""

import math

import cv2
import numpy as np

from eraselora.imaging.interpolate import blur_within, spread
from eraselora.imaging.resize import fitted, resize, resize_labels, resize_mask, size_of
from eraselora.imaging.shapes import area, grow, ring, share
from eraselora.scene import Labels, Pixels, Region

SIDE = 128
PLAIN = 2.5  # grey levels
SAME_SURFACE = 9  # distance in CIELAB, after smoothing


def plain_surface(pixels: Pixels, labels: Labels) -> Pixels | None:
    """A smooth fill, if the hole lies in one plain surface such as sky. Patches would band its gradient."""
    hole, clean = labels == Region.TARGET, labels == Region.BACKGROUND
    rim = ring(hole, 12) & clean
    if share(ring(hole, 12), clean) < 0.8:
        return None
    fine, coarse = (blur_within(pixels, clean, sigma) for sigma in (0.8, 5))
    if np.quantile(np.abs(fine - coarse).max(axis=2)[rim], 0.995) > PLAIN:
        return None
    return np.where(hole[..., None], spread(fine, rim).round().astype(np.uint8), pixels)


def continuing_surfaces(pixels: Pixels, labels: Labels) -> Labels:
    """`labels`, with background that is unlike the hole's rim, or cut off from it, excluded too."""
    size = fitted(size_of(pixels), SIDE)
    small = resize_labels(labels, size)
    hole, clean = small == Region.TARGET, small == Region.BACKGROUND
    rim = ring(hole, 4) & clean
    if not rim.any():
        return labels
    colours = blur_within(cv2.cvtColor(resize(pixels, size) / np.float32(255), cv2.COLOR_RGB2LAB), clean, 1.2)
    samples = colours[rim][:: 1 + area(rim) // 200]
    # A colour counts only if several places on the rim have it.
    squared = (
        np.square(colours).sum(axis=2, keepdims=True)
        - 2 * colours @ samples.T
        + np.square(samples).sum(axis=1)
    )
    votes = (squared < SAME_SURFACE**2).sum(axis=2)
    _, numbered = cv2.connectedComponents((grow(clean & (votes >= 3), 1.5) | rim).view(np.uint8))
    kept = np.isin(numbered, numbered[rim]) & grow(hole, max(12, 1.2 * math.sqrt(area(hole))))
    if area(kept & clean) < 1.5 * area(hole):
        return labels
    return np.where(resize_mask(kept, size_of(labels)), labels, np.minimum(labels, Region.NON_TARGET.value))
