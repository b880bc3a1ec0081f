"""Looking for the best fill of one hole. Each guide enters its best fill, and the judge picks among those."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from eraselora.compose.canvas import Fill
from eraselora.compose.windows import Window
from eraselora.fill.draft.gaps import Gap
from eraselora.fill.draft.guides import in_rows, widened
from eraselora.fill.draft.sharpeners import LARGE_PIECES, PATCHES, SMALL_PIECES, Sharpener
from eraselora.fill.judging import Judge, Judgement
from eraselora.imaging.interpolate import blur
from eraselora.imaging.resize import reframed
from eraselora.imaging.shapes import area, grow, pieces
from eraselora.values.scene import Pixels
from eraselora.values.sizes import size_of

SURE = 0.65  # a merit that ends the search
CLEARLY = 0.06  # how far a later entry must beat the leader: of many tries, one scores well by luck
# These two favour a copy that follows its guide, so they choose only among the fills of one guide.
LIKENESS = 0.8
STRAYING = 0.007  # for each grey level
BAD_PART = 0.4  # of the hole
COPIED = "copied from the photo"

LayOut = Callable[[Window], Pixels]


class Search:
    """Without a judge, the fills stay in the order in which they were made."""

    def __init__(self, gap: Gap, judge: Judge | None, pool: Executor, seed: int) -> None:
        self.gap, self._judge, self._pool, self._seed = gap, judge, pool, seed
        self._fills: list[Fill] = []  # the leader first
        self._drawn: Fill | None = None

    @property
    def ranked(self) -> list[Fill]:
        leader, *others = self._fills
        return [leader, *(sorted(others, key=self._merit, reverse=True) if self._judge else others)]

    @property
    def doubt(self) -> float:
        """How far the leader is from ending the search."""
        return max(0, SURE - self._merit(self._fills[0])) if self._judge else 0

    def follow(
        self, guide: Pixels, origin: str, sharpeners: Sequence[Sharpener], part: Window | None = None
    ) -> None:
        """Make sharp fills that follow the guide, and enter the best. `part` has a smaller hole."""
        window, is_first = part or self.gap.window, not self._fills
        pictures = self._pool.map(lambda sharpen: sharpen(window, guide, self._seed), sharpeners)
        self._fills += (fills := [self.gap.fill(picture, origin) for picture in pictures])
        if self._judge is None:
            return
        promise = {
            fill: judged.merit + LIKENESS * judged.likeness - STRAYING * _straying(fill.pixels, guide, window)
            for fill, judged in zip(fills, self._judge.fills(fills), strict=True)
        }
        best = max(fills, key=promise.__getitem__)
        if is_first or self._beats_leader(best, CLEARLY):
            self._lead_with(best)

    def offer(self, drawn: Fill) -> None:
        """Enter a network's picture as it is."""
        self._drawn = drawn
        self._fills.append(drawn)
        if self._judge and self._beats_leader(drawn, CLEARLY / 2):  # it had a single try
            self._lead_with(drawn)

    def retries(self, lay_out: LayOut | None) -> Iterator[Callable[[], None]]:
        """Ways to try again, the likeliest to help first. Each is worked out when its turn comes."""
        window, mosaics = self.gap.window, (SMALL_PIECES, LARGE_PIECES)
        if self._drawn and self._beats_leader(self._drawn, -CLEARLY):
            guide = window.filled(self._in_window(self._drawn))
            yield partial(self.follow, guide, f"{COPIED}, following the network", (PATCHES, SMALL_PIECES))
        if lay_out and (wide := widened(window)).visible.any():
            yield partial(
                self.follow, window.filled(lay_out(wide)), f"{COPIED}, following a wider layout", mosaics
            )
        yield partial(self.follow, in_rows(window), f"{COPIED}, in level bands", mosaics)
        if part := self._bad_part():
            guide, origin = lay_out(part) if lay_out else part.pixels, self._fills[0].origin
            yield partial(
                self.follow, guide, f"{origin}, with a part filled again", (PATCHES, LARGE_PIECES), part
            )

    def _bad_part(self) -> Window | None:
        """The leader as a photo, with a hole where the judge doubts it most."""
        window, judged = self.gap.window, self._judgement(self._fills[0])
        doubt = reframed(blur(judged.doubt, 1), judged.box, self.gap.box, size_of(window.labels))
        if not (worst := pieces(window.hole & (doubt > np.quantile(doubt[window.hole], 1 - BAD_PART)), 1)):
            return None
        bad = grow(worst[0], 0.05 * math.sqrt(area(worst[0]))) & window.hole
        return window.mended(self._in_window(self._fills[0])).with_hole(bad)

    def _in_window(self, fill: Fill) -> Pixels:
        return reframed(fill.pixels, fill.box, self.gap.box, size_of(self.gap.window.labels))

    def _beats_leader(self, fill: Fill, by: float) -> bool:
        return self._merit(fill) > self._merit(self._fills[0]) + by

    def _lead_with(self, fill: Fill) -> None:
        self._fills.remove(fill)
        self._fills.insert(0, fill)

    def _merit(self, fill: Fill) -> float:
        return self._judgement(fill).merit

    def _judgement(self, fill: Fill) -> Judgement:
        assert self._judge is not None
        return self._judge.fills([fill])[0]


def _straying(picture: Pixels, guide: Pixels, window: Window) -> float:
    """The root mean square of their broad difference in the hole."""
    return math.sqrt(np.square(blur(picture - guide.astype(np.float32), 3)[window.hole]).mean())
