"""A fill made of overlapping patches (Wexler et al., 2007), coarse to fine, that follows a layout."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from eraselora.compose.matching import Matching
from eraselora.compose.windows import Window
from eraselora.fill.draft.tones import tone_limit
from eraselora.imaging.interpolate import blur
from eraselora.imaging.patchmatch import RADIUS, Features
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import area, distance_to
from eraselora.values.scene import Pixels
from eraselora.values.sizes import size_of

ROUGHNESS_WEIGHT = 2  # without it, patches drift to the smoothest place in the window
ROUNDS = (1, 2, 3, 4)  # of matching and voting, from the finest level; coarser ones get the last
PULL_SIGMA = 0.04  # of the root of the hole's area


@dataclass(frozen=True)
class Patches:
    layout_weight: float
    pull: float  # how far the fill's broad tones are moved back to the layout's
    depth: float  # of the hole in pixels, at the coarsest level
    nearness: float  # what a source costs, in grey levels, for each hole's width that it is away

    def __call__(self, window: Window, layout: Pixels, seed: int) -> Pixels:
        rough = ROUGHNESS_WEIGHT * window.roughness
        matching = None
        for level, reduced in reversed(list(enumerate(self._pyramid(window)))):
            known = np.dstack([resize(each, size_of(reduced.labels)) for each in (layout, rough)])
            coarser, matching = matching, Matching(reduced, seed)
            if not matching.possible:
                return layout
            span = math.sqrt(area(reduced.hole))
            fixed = np.dstack([self.layout_weight * blur(known[..., :3], 2), self._places(known, span)])
            values = known
            if coarser is not None:
                matching.inherit(coarser)
                values = self._pulled(matching.vote(known, RADIUS), known, reduced, span)
            for _ in range(ROUNDS[min(level, len(ROUNDS) - 1)]):
                matching.improve(np.dstack([values, fixed]))
                voted = matching.vote(known, RADIUS if level else 1)  # a narrow last vote stays sharp
                values = self._pulled(voted, known, reduced, span)
        return window.filled(values[..., :3])

    def _pyramid(self, window: Window) -> list[Window]:
        levels, depth = [window], distance_to(~window.hole).max()
        while depth > self.depth:
            width, height = size_of(levels[-1].labels)
            half = levels[-1].resized(((width + 1) // 2, (height + 1) // 2))
            if not half.has_room(RADIUS):
                break
            levels.append(half)
            depth /= 2
        return levels

    def _places(self, like: Features, span: float) -> Features:
        rows, columns = np.indices(like.shape[:2], np.float32) * (self.nearness / span)
        return np.dstack([columns, 1.5 * rows])  # a scene changes faster with height

    def _pulled(self, values: Features, known: Features, window: Window, span: float) -> Features:
        change = blur(known[..., :3] - values[..., :3], max(1.5, PULL_SIGMA * span))
        limit = tone_limit(values[..., 3:] / np.float32(ROUGHNESS_WEIGHT))
        values[..., :3] += cv2.copyTo(self.pull * change.clip(-limit, limit), window.hole.view(np.uint8))
        return values
