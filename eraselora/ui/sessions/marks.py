"""What is marked for erasing: paint and picked objects, less what was unmarked."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import BaseModel, Field

from eraselora import EraseError
from eraselora.analyse.distractions import THIN
from eraselora.analyse.selection import Pick, mask_of
from eraselora.imaging.loops import goes_around
from eraselora.imaging.shapes import area, hull, overlap, piece_at, share, solid
from eraselora.values.scene import Mask, union
from eraselora.values.sizes import Size, fitted, resize_mask, size_of

Coordinate = Annotated[float, Field(ge=-50, le=50)]  # a drag may leave the photo
WITHIN = 0.8  # of a thing's area, for it to lie on another
_FRACTION_BITS = 4


class Stroke(BaseModel):
    """In units of the photo's longer side, so that it fits any copy of it."""

    radius: float = Field(ge=1e-6, le=1)
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=20_000)

    @property
    def is_loop(self) -> bool:
        return goes_around(np.array(self.points), self.radius)

    def drawn(self, size: Size) -> Mask:
        return self._line(size, round(2 * self.radius * max(size)), closed=False)

    def enclosed(self, size: Size) -> Mask:
        """What its path goes around, whatever the brush's width."""
        return solid(self._line(size, 1, closed=True))

    def start(self, size: Size) -> tuple[int, int]:
        x, y = (math.floor(value * max(size)) for value in self.points[0])
        if not (0 <= x <= size[0] and 0 <= y <= size[1]):
            raise EraseError("That is beside the photo.")
        return min(x, size[0] - 1), min(y, size[1] - 1)

    def _line(self, size: Size, width: int, *, closed: bool) -> Mask:
        points = (np.array([self.points[0], *self.points]) * max(size) - 0.5) * 2**_FRACTION_BITS
        line, width = np.zeros(size[::-1], np.uint8), min(2**15 - 1, max(1, width))
        cv2.polylines(line, [points.round().astype(np.int32)], closed, 1, width, shift=_FRACTION_BITS)
        return line.view(bool)


@dataclass(frozen=True, eq=False)
class Marks:
    """The picks have the proxy's size, and the rest the photo's."""

    painted: Mask
    picks: tuple[Pick, ...] = ()
    spared: Mask | None = None  # it was unmarked, and stays so until it is marked again

    @classmethod
    def none(cls, size: Size) -> Self:
        return cls(np.zeros(size[::-1], bool))

    @cached_property
    def mask(self) -> Mask:
        return self.painted | self._spread(self.picks) if self.picks else self.painted

    @property
    def belongings(self) -> Mask | None:
        held = [pick for pick in self.picks if pick.owner]
        return self._spread(held) if held else None

    @cached_property
    def small_spared(self) -> Mask | None:
        return None if self.spared is None else resize_mask(self.spared, fitted(size_of(self.spared)))

    def with_paint(self, paint: Mask) -> Self:
        return replace(self._unsparing(paint), painted=self.painted | paint)

    def without(self, region: Mask) -> Self:
        spared = region if self.spared is None else self.spared | region
        return replace(self, painted=self.painted & ~region, spared=spared)

    def with_picks(self, picks: Iterable[Pick]) -> Self:
        """One that merely reaches into a spared part leaves it spared."""
        marks, size, spared = self, size_of(self.painted), self.small_spared
        for pick in picks:
            if pick.object.tag in THIN:  # as paint, so that a tap takes off one wire
                marks = marks.with_paint(mask_of([pick], size))
                continue
            is_known = any(overlap(pick.object.mask, old.object.mask) > 0.9 for old in self.picks)
            if spared is not None and (is_known or share(pick.object.mask, spared) > 0.5):
                marks = marks._unsparing(mask_of([pick], size))
            marks = marks if is_known else replace(marks, picks=(*marks.picks, pick))
        return marks

    def tapped(self, tap: Stroke) -> Self | None:
        """Without the thing under the tap, or None if nothing is marked there."""
        size = size_of(self.painted)
        (x, y), (column, row) = tap.start(size), tap.start(fitted(size))
        if self.mask[y, x] and (under := [pick for pick in self.picks if pick.object.mask[row, column]]):
            return self._without_pick(min(under, key=lambda pick: area(pick.object.mask)))
        if touched := np.argwhere(self.painted & tap.drawn(size)).tolist():  # a wire is hard to hit
            return self.without(piece_at(self.painted, *touched[len(touched) // 2][::-1]))
        return None

    def _without_pick(self, tapped: Pick) -> Self:
        if tapped.owner and share(tapped.object.mask, hull(tapped.owner.object.mask)) > WITHIN:
            tapped = tapped.owner  # a tap on a tie means its wearer
        thing = tapped.object
        # A detector may report one person twice, or a part of them as another.
        same = [
            pick
            for pick in self.picks
            if pick.object.tag == thing.tag and share(pick.object.mask, thing.mask) > 0.5
        ]
        gone = [pick for pick in self.picks if pick in same or pick.owner in same]
        rest = tuple(pick for pick in self.picks if pick not in gone)
        region = union([thing.mask, *(pick.object.mask for pick in gone)])
        for on_it in [pick for pick in rest if share(pick.object.mask, region) > WITHIN]:
            region = region & ~on_it.object.mask
        return replace(self, picks=rest).without(resize_mask(region, size_of(self.painted)))

    def _unsparing(self, region: Mask) -> Self:
        return self if self.spared is None else replace(self, spared=self.spared & ~region)

    def _spread(self, picks: Sequence[Pick]) -> Mask:
        mask = mask_of(picks, size_of(self.painted))
        return mask if self.spared is None else mask & ~self.spared
