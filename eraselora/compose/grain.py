"""Giving the fill of a thin mark the photo's grain, from a strip of the same shape beside it."""

import math

import numpy as np
from numpy.typing import NDArray

from eraselora.compose.windows import Window
from eraselora.imaging.interpolate import blur, blur_within
from eraselora.imaging.plain import RIM
from eraselora.imaging.shapes import ring
from eraselora.values.scene import Pixels

COARSEST = 4  # pixels: the blur that parts grain from picture
DIRECTIONS = 8
OUTLIER = 3  # times the median: beyond it a detail is an edge


def with_grain(window: Window, fill: Pixels, thickness: float) -> Pixels:
    """One whole strip is moved, so coarse grain stays coarse. Only what the fill lacks is added."""
    sigma = min(max(1, thickness / 2), COARSEST)
    grain = _calmest_strip(
        window, window.pixels - blur_within(window.pixels, window.visible, sigma), thickness
    )
    content = window.filled(fill).astype(np.float32)
    present = np.median(np.abs(content - blur(content, sigma))[window.hole])
    # The strip may have strayed off the surface, as from a narrow panel, so the rim has a say too.
    rim = ring(window.hole, RIM) & window.visible
    on_rim = np.abs(window.pixels - blur_within(window.pixels, rim, sigma))[rim]
    usual = min(np.median(np.abs(grain)), 2 * np.median(on_rim)) if rim.any() else 0
    if usual > present:
        content[window.hole] += math.sqrt(1 - (present / usual) ** 2) * grain.clip(
            -OUTLIER * usual, OUTLIER * usual
        )
    return window.filled(content)


def _calmest_strip(window: Window, detail: NDArray[np.float32], thickness: float) -> NDArray[np.float32]:
    """For each pixel of the hole, the detail at one offset from it: the one that holds least but grain."""
    turns = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
    offsets = np.outer([1, 2], (thickness + 3) * turns).ravel().round()
    rows, columns = np.nonzero(window.hole)
    places = rows + offsets.imag.astype(int)[:, None], columns + offsets.real.astype(int)[:, None]
    places = np.ravel_multi_index(places, window.hole.shape, mode="clip")
    usable = window.visible.ravel()[places]
    energy = (np.square(detail).mean(axis=2).ravel()[places] * usable).mean(axis=1)
    best = np.argmin((energy + 1) / (usable.mean(axis=1) + 1e-6) ** 5)  # a strip with gaps is worth far less
    return detail.reshape(-1, 3)[places[best]] * usable[best, :, None]
