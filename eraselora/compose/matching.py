"""For each patch that touches a window's hole, a patch like it that the hole may be filled from."""

import cv2
import numpy as np
from numpy.typing import NDArray

from eraselora.compose.windows import Window
from eraselora.imaging import patchmatch
from eraselora.imaging.patchmatch import RADIUS, Features
from eraselora.imaging.shapes import grow
from eraselora.values.sizes import size_of

_PAD = RADIUS + 1
_INNER = np.s_[_PAD:-_PAD, _PAD:-_PAD]
_CLEAN, _SUPPORT, _NEVER = 0, 1, 255


class Matching:
    """Clean background may go anywhere, and a support only where it continues."""

    def __init__(self, window: Window, seed: int) -> None:
        self._hole, self._random = window.hole, np.random.default_rng(seed)
        rank = np.select(
            [window.sources(RADIUS, support=False), window.sources(RADIUS)], [_CLEAN, _SUPPORT], _NEVER
        )
        self._rank = np.pad(rank.astype(np.uint8), _PAD, constant_values=_NEVER)
        # With no clean patch at all, a support is all that there is.
        access = np.maximum(grow(window.support, RADIUS), self._rank.min() == _SUPPORT)
        self._access = np.pad(access.view(np.uint8), _PAD)
        self._targets = np.flatnonzero(np.pad(grow(window.hole, RADIUS), _PAD)).astype(np.int32)
        self._matches = np.full(self._rank.size, -1, np.int32)
        self._weights = np.ones(len(self._targets), np.float32)
        self.possible = bool(self._rank.min() < _NEVER)
        if self.possible:
            safest = np.flatnonzero(self._rank == self._rank.min())
            self._matches[self._targets] = self._random.choice(safest, len(self._targets))

    @property
    def offsets(self) -> NDArray[np.float32]:
        """(H, W, 2): across and down from each pixel to its match, or 0."""
        width, offsets = self._rank.shape[1], np.zeros((self._rank.size, 2), np.float32)
        there, here = np.divmod(self._matches[self._targets], width), np.divmod(self._targets, width)
        offsets[self._targets] = np.subtract(there, here).T[:, ::-1]
        return offsets.reshape(*self._rank.shape, 2)[_INNER]

    def inherit(self, coarser: "Matching") -> None:
        """Start from the matches of the same window at half the size."""
        doubled = 2 * cv2.resize(coarser.offsets, size_of(self._hole), interpolation=cv2.INTER_NEAREST)
        across, down = _padded(doubled).reshape(-1, 2)[self._targets].astype(np.int32).T
        moved = (self._targets + down * self._rank.shape[1] + across).clip(0, self._rank.size - 1)
        allowed = self._rank.ravel()[moved] <= self._access.ravel()[self._targets]
        self._matches[self._targets[allowed]] = moved[allowed]

    def improve(self, features: Features, sweeps: int = 2) -> None:
        seed = int(self._random.integers(2**31))
        distances = patchmatch.improve(
            _padded(features), self._targets, self._matches, self._access, self._rank, sweeps, seed
        )
        self._weights = np.exp(-np.minimum(distances / (np.median(distances) + 1), 30))

    def vote(self, values: Features, radius: int) -> Features:
        """`values`, with each pixel of the hole the mean of what the matches within `radius` hold for it."""
        voted = patchmatch.vote(_padded(values), self._targets, self._matches, self._weights, radius)
        return cv2.copyTo(voted[_INNER], self._hole.view(np.uint8), values.copy())


def _padded(values: Features) -> Features:
    return cv2.copyMakeBorder(values, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_REFLECT)
