"""The ways of making a blurred guide sharp, by copying from what is visible."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from eraselora.compose.windows import Window
from eraselora.fill.draft.mosaic import Mosaic
from eraselora.fill.draft.patches import Patches
from eraselora.values.scene import Pixels, Region

Sharpener = Callable[[Window, Pixels, int], Pixels]  # takes a guide and a seed

# From the closest to the guide to the freest. Patches suit rooms and streets, and large pieces texture.
PATCHES = Patches(layout_weight=1, pull=1, depth=8, nearness=5)
SMALL_PIECES = Mosaic(across=56, pieces=32, cell=14, seam_weight=0.8, tone_sigma=5, pull=1)
LARGE_PIECES = Mosaic(across=48, pieces=28, cell=18, seam_weight=3, tone_sigma=16, pull=0.5)
FREE_PIECES = Mosaic(across=40, pieces=24, cell=20, seam_weight=5, tone_sigma=24, pull=0.2)
SHARPENERS: Sequence[Sharpener] = PATCHES, SMALL_PIECES, FREE_PIECES  # for the first layout
WITHOUT_A_LAYOUT = Mosaic(across=48, pieces=24, cell=10, seam_weight=5, tone_sigma=24, pull=0.2)
FOR_MARKS = Patches(layout_weight=1, pull=1, depth=4, nearness=20)


@cache
def compile_fills() -> None:
    """numba compiles a loop when it is first called, which takes seconds on a new machine."""
    labels = np.pad(np.zeros((4, 4), np.uint8), 24, constant_values=Region.BACKGROUND)
    window = Window(np.zeros((*labels.shape, 3), np.uint8), labels, np.zeros(labels.shape, bool))
    for sharpen in SHARPENERS:
        sharpen(window, window.pixels, 0)
