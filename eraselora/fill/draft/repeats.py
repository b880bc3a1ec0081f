"""Regular patterns, such as stripes and tiles, which one shifted copy continues better than patches."""

import cv2
import numpy as np

from eraselora.imaging.resize import size_of
from eraselora.imaging.shapes import Box, area, ring
from eraselora.scene import Labels, Pixels, Region

RIM = 8
UNEXPLAINED = 0.1  # of the fine contrast around the hole, at most


def repeated(pixels: Pixels, labels: Labels) -> Pixels | None:
    """The hole filled from the one clean place whose surroundings equal its own, if there is one."""
    hole, clean = labels == Region.TARGET, labels == Region.BACKGROUND
    box = Box.around(hole).padded(RIM, size_of(pixels)).slices
    rim = (ring(hole, RIM) & clean)[box]
    if area(rim) < 100:
        return None
    values, footprint = pixels.astype(np.float32) - 128, (hole[box] | rim).astype(np.float32)
    blocked = cv2.matchTemplate((~clean).astype(np.float32), footprint, cv2.TM_CCORR) > 0.5
    if blocked.all():
        return None
    errors = cv2.matchTemplate(values, values[box], cv2.TM_SQDIFF, mask=rim.astype(np.float32))
    error, _, (left, top), _ = cv2.minMaxLoc(errors, (~blocked).view(np.uint8))

    outer = rim & ~ring(hole, 3)[box]  # a blur there does not reach the object
    contrast = np.square(values[box] - cv2.blur(values[box], (7, 7)))[outer].sum(axis=1)
    if not len(contrast) or error / area(rim) >= UNEXPLAINED * np.median(contrast):
        return None
    filled = pixels.copy()
    filled[box][hole[box]] = pixels[top : top + rim.shape[0], left : left + rim.shape[1]][hole[box]]
    return filled
