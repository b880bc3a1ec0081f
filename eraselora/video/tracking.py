"""Following the first frame's mask through a clip: SAM 2 on key frames, and optical flow between them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice, pairwise

import cv2
import numpy as np

from eraselora.formats.clips import Frame
from eraselora.imaging.interpolate import blur
from eraselora.imaging.shapes import Box, area, grow
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import resize_mask, size_of
from eraselora.video.motion import carried, small_grey

KEY_EVERY = 4
FLOW_MARGIN = 0.07  # of the square root of the object's area: the flow lags behind a swinging arm
UNCHANGED = 0.97  # the likeness of a mark's edges to the first frame's, if nothing has moved
STAYS, LEAVES = 0.5, 0.2  # the same for a fixed mark, even a see-through one, and for what passes behind it
Follow = Callable[[Pixels], Mask]  # the object in the next key frame; empty while it is out of sight


class Tracker:
    """`start` loads the model, and is not called while the mark is fixed to the frame."""

    def __init__(self, first: Frame, mask: Mask, start: Callable[[Pixels, Mask], Follow]) -> None:
        self._first, self._mask, self._start = first, mask, start
        self.is_following = False
        self.lost: list[int] = []  # frames, from 1, without the object, though it was not seen to leave

    def track(self, later: Iterable[Frame]) -> Iterator[tuple[Frame, Mask]]:
        key, mask, number, has_left = self._first, self._mask, 1, False
        yield key, mask
        later = iter(later)
        while frames := list(islice(later, KEY_EVERY)):
            if not self.is_following and all(self._is_fixed(each.pixels) for each in frames):
                masks = [mask] * len(frames)
            else:
                self.is_following = True
                masks = _between([key, *frames], mask, self._follow(frames[-1].pixels))
            for frame, found in zip(frames, masks, strict=True):
                number += 1
                has_left = _touches_edge(found) if found.any() else has_left
                self.lost += [number] * (not found.any() and not has_left)
                yield frame, found
            key, mask = frames[-1], masks[-1]

    @cached_property
    def _follow(self) -> Follow:
        return self._start(self._first.pixels, self._mask)

    def _is_fixed(self, pixels: Pixels) -> bool:
        first, now = (_edges(each) for each in (self._first.pixels, pixels))
        inside = resize_mask(self._mask, size_of(first))
        within, around = (_likeness(first[part], now[part]) for part in (inside, ~grow(inside, 4)))
        return within > UNCHANGED or (within > STAYS and around < within - LEAVES)


def _between(frames: Sequence[Frame], start: Mask, end: Mask) -> list[Mask]:
    """For all but the first frame. Each takes what either key frame brings it: too much does little harm."""
    greys = [small_grey(each.pixels) for each in frames]

    def carry(mask: Mask, order: list[np.ndarray]) -> list[Mask]:
        return list(accumulate(pairwise(order), carried, initial=mask))[1:]

    forward, backward = carry(start, greys[:-1]), carry(end, greys[:0:-1])[::-1]
    margin = FLOW_MARGIN * math.sqrt(area(start | end))
    return [*(grow(one | other, margin) for one, other in zip(forward, backward, strict=True)), end]


def _edges(pixels: Pixels) -> np.ndarray:
    grey = blur(small_grey(pixels).astype(np.float32), 0.8)
    return cv2.Laplacian(grey, cv2.CV_32F)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    return float((first @ second + 1) / (np.linalg.norm(first) * np.linalg.norm(second) + 1))


def _touches_edge(mask: Mask) -> bool:
    box = Box.around(mask)
    return (
        min(box.left, box.top, mask.shape[1] - box.right, mask.shape[0] - box.bottom) < max(mask.shape) / 25
    )
