"""Looking for the best fill of one hole. Each guide enters its best fill, and the judge picks among those."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor

import numpy as np

from eraselora.compose.canvas import Fill
from eraselora.compose.windows import Window
from eraselora.fill.draft.gaps import Gap
from eraselora.fill.draft.guides import in_rows, widened
from eraselora.fill.draft.sharpeners import SHARPENERS, Sharpener
from eraselora.fill.judging import Judge, Judgement
from eraselora.imaging.interpolate import blur
from eraselora.imaging.resize import reframed, size_of
from eraselora.imaging.shapes import area, grow, pieces
from eraselora.values.scene import Pixels

SURE = 0.65  # a merit that ends the search
CLEARLY = 0.06  # how far a later entry must beat the leader: of many tries, one scores well by luck
# These two favour a copy that follows its guide, so they choose only among the fills of one guide.
LIKENESS = 0.5
STRAYING = 0.008  # for each grey level
BAD_PART = 0.4  # of the hole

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
        self, guide: Pixels, origin: str, sharpeners: Sequence[Sharpener], window: Window | None = None
    ) -> None:
        """Make sharp fills that follow the guide, and enter the best. `window` has a part of the hole alone."""
        part = window or self.gap.window
        pictures = list(self._pool.map(lambda sharpen: sharpen(part, guide, self._seed), sharpeners))
        fills = self._add([self.gap.fill(picture, origin) for picture in pictures])

        def promise(fill: Fill) -> float:
            straying = math.sqrt(np.square(blur(fill.pixels - guide.astype(np.float32), 3)[part.hole]).mean())
            return self._merit(fill) + LIKENESS * self._judgement(fill).likeness - STRAYING * straying

        if self._judge:
            self._enter(max(fills, key=promise), is_first=len(fills) == len(self._fills))

    def offer(self, drawn: Fill) -> None:
        """Enter a network's picture as it is."""
        (self._drawn,) = self._add([drawn])
        if self._judge:
            self._enter(drawn)

    def try_harder(self, lay_out: LayOut | None) -> None:
        """Other guides, one after another, for as long as the leader is doubtful."""
        window, size = self.gap.window, size_of(self.gap.window.labels)
        if (drawn := self._drawn) and self._merit(drawn) > self._merit(self._fills[0]) - CLEARLY:
            guide = window.filled(reframed(drawn.pixels, drawn.window, self.gap.box, size))
            self.follow(guide, "copied from the photo, following the inpainting network", SHARPENERS)
        if self.doubt and lay_out and (wide := widened(window)).visible.any():
            self.follow(
                window.filled(lay_out(wide)), "copied from the photo, following a wider layout", SHARPENERS
            )
        if self.doubt:
            self.follow(in_rows(window), "copied from the photo, in level bands", SHARPENERS)
        if self.doubt and (part := self._bad_part()):
            guide = lay_out(part) if lay_out else part.pixels
            self.follow(guide, f"{self._fills[0].origin}, with a part filled again", SHARPENERS, part)

    def _bad_part(self) -> Window | None:
        """The leader as a photo, with a hole where the judge doubts it most."""
        leader, window = self._fills[0], self.gap.window
        judged, size = self._judgement(leader), size_of(window.labels)
        doubt = reframed(blur(judged.doubt, 1), judged.box, self.gap.box, size)
        worst = pieces(window.hole & (doubt > np.quantile(doubt[window.hole], 1 - BAD_PART)), 1)
        if not worst:
            return None
        bad = grow(worst[0], 0.05 * math.sqrt(area(worst[0]))) & window.hole
        return window.mended(reframed(leader.pixels, leader.window, self.gap.box, size)).with_hole(bad)

    def _add(self, fills: list[Fill]) -> list[Fill]:
        self._fills += fills
        if self._judge:
            self._judge.fills(fills)  # in one batch; it remembers them
        return fills

    def _enter(self, fill: Fill, *, is_first: bool = False) -> None:
        if is_first or self._merit(fill) > self._merit(self._fills[0]) + CLEARLY:
            self._fills.remove(fill)
            self._fills.insert(0, fill)

    def _merit(self, fill: Fill) -> float:
        return self._judgement(fill).merit

    def _judgement(self, fill: Fill) -> Judgement:
        assert self._judge is not None
        return self._judge.fills([fill])[0]
