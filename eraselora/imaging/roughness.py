"""How rough a picture is around each pixel."""

import cv2
import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.interpolate import blur_within, spread
from eraselora.values.scene import Mask, Pixels

SIGMA = 3


def roughness(pixels: Pixels, known: Mask) -> NDArray[np.float32]:
    """The typical step between neighbours, across and down, as (H, W, 2) grey levels.

    It is a geometric mean, so one strong edge counts for little. It is spread over what is not known.
    """
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    steps = np.dstack([np.abs(np.diff(grey, axis=axis, prepend=grey.take([0], axis))) for axis in (1, 0)])
    measured = cv2.erode(known.view(np.uint8), None).view(bool)
    return np.expm1(spread(blur_within(np.log1p(steps), measured, SIGMA), measured))
