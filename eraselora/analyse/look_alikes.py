"""Objects like the target that the detector has no name for, found in SAM 2's image features."""

import numpy as np
from numpy.typing import NDArray

from eraselora.analyse.locators.sam2 import Segmenter
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import Box, area, grow, piece_at, share, solid
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import resize_mask, size_of

MAX_TRIES = 32
MAX_MISSES = 4
ALIKE = 0.75  # cosine between mean features, once the background's mean is taken out
PROMISING = 0.55  # the same, for a single place
PATCH = 0.6  # of a peak's likeness
SIZE_RATIO = 4


def find_look_alikes(photo: Pixels, target: Mask, known: Mask, segmenter: Segmenter) -> list[Mask]:
    """Segment the places most like the target, outside `known`, for as long as they prove alike."""
    features = segmenter.grid(photo)
    grid = size_of(features)

    def cover(mask: Mask) -> NDArray[np.float32]:
        return resize(mask.astype(np.float32), grid).clip(0, 1)

    def signature(mask: Mask) -> NDArray[np.float32]:
        mean = np.tensordot(cover(mask), features, 2)
        return mean / (np.linalg.norm(mean) + 1e-9)

    rest = cover(~known)
    features = features - np.tensordot(rest, features, 2) / (rest.sum() + 1e-9)
    wanted = signature(target)
    likeness = features @ wanted / (np.linalg.norm(features, axis=2) + 1e-9)
    likeness[cover(grow(known, 4)) > 0.2] = -1
    found: list[Mask] = []
    misses = 0
    for _ in range(MAX_TRIES):
        row, column = divmod(int(likeness.argmax()), grid[0])
        if likeness[row, column] < PROMISING or misses == MAX_MISSES:
            break
        x, y = (column + 0.5) * photo.shape[1] / grid[0], (row + 0.5) * photo.shape[0] / grid[1]
        # A point may get only a part of the thing, so the patch of likeness around it is boxed too.
        patch = piece_at(likeness > PATCH * likeness[row, column], column, row)
        box = Box.around(resize_mask(patch, size_of(photo)))
        options = map(solid, segmenter.candidates(photo, x, y) + segmenter.outline(photo, [box]))
        sized = [
            each
            for each in options
            if 1 / SIZE_RATIO < area(each) / area(target) < SIZE_RATIO and share(each, known) < 0.5
        ]
        best = max(sized, key=lambda each: signature(each) @ wanted, default=None)
        likeness[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = -1
        if best is not None and signature(best) @ wanted >= ALIKE:
            found.append(best)
            known = known | best
        else:
            misses += 1
            likeness[patch] = -1
        if best is not None:
            likeness[cover(grow(best, 4)) > 0.2] = -1
    return found
