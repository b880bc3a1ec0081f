"""Finding distinct details that occur twice in a picture, as forgery detectors do (Amerini et al., 2011)."""

import cv2
import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.shapes import Box
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import size_of

CONTRAST = 0.05  # fainter details are not noticed
UNIQUE = 0.5  # the nearest match's distance over the next one's. Bricks or a fence match in many places
MARGIN = 16  # pixels that a detail's description may reach


class Originals:
    """The distinct details in one part of a picture."""

    def __init__(self, pixels: Pixels, within: Mask) -> None:
        self._descriptions = _details(pixels, within)[1]

    def copies_in(self, pixels: Pixels, within: Mask) -> NDArray[np.float32]:
        """(count, 2): across and down, the details in that part that repeat exactly one original."""
        places, descriptions = _details(pixels, within)
        if not len(places) or len(self._descriptions) < 2:
            return places[:0]
        matches = cv2.BFMatcher().knnMatch(descriptions, self._descriptions, k=2)
        return places[[best.distance < UNIQUE * second.distance for best, second in matches]]


def _details(pixels: Pixels, within: Mask) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    box = Box.around(within).padded(MARGIN, size_of(within))
    points, descriptions = cv2.SIFT_create(contrastThreshold=CONTRAST).detectAndCompute(
        pixels[box.slices], within[box.slices].astype(np.uint8)
    )
    places = np.array([point.pt for point in points], np.float32).reshape(-1, 2) + np.array(
        box[:2], np.float32
    )
    return places, descriptions if points else np.empty((0, 128), np.float32)
