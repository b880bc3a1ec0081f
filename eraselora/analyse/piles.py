"""In a pile, the things around the target are more of the pile, whatever their colour or name."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from eraselora.analyse.locators.sam2 import Segmenter
from eraselora.imaging.shapes import area, distance_to, grow, ring, share, solid
from eraselora.values.scene import Mask, Pixels, union

LEAST_NEIGHBOURS = 3  # known objects that touch the target, for it to be in a pile
MAX_TRIES = 12
SIZE_RATIO = 5
COMPACT = 0.85  # of its convex hull; the ground between things is not


def find_rest_of_pile(
    photo: Pixels, target: Mask, others: Sequence[Mask], known: Mask, segmenter: Segmenter
) -> list[Mask]:
    """Segment the roomiest places near the target that are outside `known`."""
    extent = math.sqrt(area(target))
    border = ring(target, 0.15 * extent)
    if sum(share(border, each) > 0.02 and share(each, target) < 0.5 for each in others) < LEAST_NEIGHBOURS:
        return []
    found: list[Mask] = []
    tried = known | ~grow(target, 2 * extent)
    for _ in range(MAX_TRIES):
        room = distance_to(np.pad(tried, 1, constant_values=True))[1:-1, 1:-1]
        y, x = divmod(int(room.argmax()), room.shape[1])
        if room[y, x] < 0.1 * extent:
            break
        things = [
            each
            for each in map(solid, segmenter.candidates(photo, x, y))
            if 1 / SIZE_RATIO < area(each) / area(target) < SIZE_RATIO
            and share(each, union([known, *found])) < 0.3
            and _compactness(each) > COMPACT
        ]
        found += sorted(things, key=area)[-1:]
        tried = union([tried, *found])
        cv2.circle(tried.view(np.uint8), (x, y), math.ceil(room[y, x]), 1, cv2.FILLED)
    return found


def _compactness(mask: Mask) -> float:
    return area(mask) / max(1, cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))))
