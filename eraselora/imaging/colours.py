"""Which colours a region has."""

import cv2
import numpy as np

from eraselora.values.scene import Mask, Pixels


def colours_of(photo: Pixels, mask: Mask) -> np.ndarray:
    """The share of the mask that each of 216 colours has."""
    counts = cv2.calcHist([photo], [0, 1, 2], mask.view(np.uint8), [6] * 3, [0, 256] * 3)
    return counts / max(1, counts.sum())
