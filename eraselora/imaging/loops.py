"""Telling a line drawn around something from a mask painted on it."""

import math

import cv2
import numpy as np

from eraselora.imaging.colours import colours_of
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import area, grow, hull, pieces, ring, solid
from eraselora.imaging.thickness import thickness
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import resize_mask, size_of

MOST_LOOPS = 8
GAPS = (0, 0.05, 0.1, 0.2)  # that are bridged, as radii, in the square root of the hull's area
LEAST_LOOP = 0.002  # of the picture; anything smaller is a letter
HOLLOW = 0.25  # of the hull, at least, lies inside
TURNS = 0.8, 2.5  # of a path around its own middle. Fewer are a curve, and more a scribble
OWN_COLOUR = 0.2  # of a line has a colour that is not found beside it: then it traces a thing


def is_loops(photo: Pixels, mask: Mask) -> bool:
    """Whether the mask is made of loops. One among other marks is more likely a letter."""
    small = proxy(photo)
    lines = resize_mask(mask, size_of(small))
    loops = (line for line in pieces(lines, MOST_LOOPS) if circled(small, line) is not None)
    return sum(map(area, loops)) > 0.8 * area(lines)


def circled(photo: Pixels, line: Mask) -> Mask | None:
    """The line with all that it goes around, if it is a closed or nearly closed loop."""
    extent = math.sqrt(area(hull(line)))
    if extent**2 < LEAST_LOOP * line.size:
        return None
    for gap in GAPS:
        # The margin lets a loop be bridged at the picture's edge too.
        bridged = grow(np.pad(line, margin := 1 + math.ceil(gap * extent)), gap * extent)
        for hollow in pieces(solid(bridged) & ~bridged, 1):
            inside = grow(hollow, gap * extent)[margin:-margin, margin:-margin]
            if area(inside) > HOLLOW * extent**2 and not _traces_a_thing(photo, line):
                return solid(line | inside)
    return None


def goes_around(path: np.ndarray, radius: float) -> bool:
    """Whether a brush's path is a loop, with something left inside that the brush has not covered."""
    moments = cv2.moments(corners := cv2.convexHull((path / radius).astype(np.float32)))
    middle = np.array([moments["m10"], moments["m01"]]) / (moments["m00"] or 1)
    if not moments["m00"] or cv2.pointPolygonTest(corners, middle.tolist(), True) <= 1:
        return False
    # Made round first, or a small gap in the side of a long loop would be a wide angle.
    spread = np.linalg.cholesky([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    angles = np.unwrap(np.arctan2(*np.linalg.solve(spread, (path / radius - middle).T)))
    return TURNS[0] < abs(angles[-1] - angles[0]) / math.tau < TURNS[1]


def _traces_a_thing(photo: Pixels, line: Mask) -> bool:
    """Such as a tyre, a frame, or a circle that someone drew on the photo."""
    under, beside = (colours_of(photo, each) for each in (line, ring(line, 2 + thickness(line))))
    return bool(under[under > 8 * beside].sum() > OWN_COLOUR)
