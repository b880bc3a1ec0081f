"""Judging the fills of one hole, wherever they came from.

The critic knows only whether pixels look photographed. A clone does, and so does the object grown back,
so a patch that is either earns nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from eraselora.compose.canvas import Canvas, Fill
from eraselora.compose.holes import Hole, separate
from eraselora.imaging.copies import Originals
from eraselora.imaging.interpolate import blur
from eraselora.imaging.resize import fitted, reframed, resize, resize_labels, resize_mask, size_of
from eraselora.imaging.shapes import Box, grow
from eraselora.models.close_ups import SIDE, CloseUp, Features, PatchValues, directions
from eraselora.values.scene import Mask, Pixels, Region, union

if TYPE_CHECKING:
    from eraselora.models.critic import Critic

SOURCE_SIDE = 320  # of the reduced window in which clones are looked for
# A patch counts as grown back from the first of these to the second, by how much more it is like the
# target's kind than like anything else in view.
REGROWN = 0.1, 0.3
# A copied patch counts as a clone from the first to the second, by its likeness to the rest of the view.
# Copied leaves among leaves harm nothing.
OUT_OF_PLACE = 0.5, 0.3
CLONE_SPOILS = 3  # times its own area
COMMON = 12  # a patch is typical if it is like one in this many of the others


@dataclass(frozen=True, eq=False)
class Judgement:
    """All the numbers run from 0 to 1, and are means over the hole."""

    realism: float  # how well it passes for a photograph
    regrown: float  # how much of it looks like the target
    merit: float  # its realism, without the patches that are clones or have grown back
    likeness: float  # to the clean background
    doubt: np.ndarray  # a coarse map over `box` of where the merit is lacking
    box: Box

    @property
    def worst_point(self) -> tuple[float, float]:
        row, column = np.unravel_index(blur(self.doubt, 1).argmax(), self.doubt.shape)
        across, down = (np.array([column, row]) + 0.5) / len(self.doubt) * self.box.size + self.box[:2]
        return across, down


def rate(critic: "Critic", picture: Pixels, mask: Mask) -> float:
    """The realism of the mask's worst part."""
    close_ups = [CloseUp.around(mask[box.slices], box, size_of(mask)) for box in separate(mask)]
    maps = critic.realism(critic.features([each.of(picture) for each in close_ups]))
    covers = [critic.per_patch(each.judged) for each in close_ups]
    return float(np.average(maps, axis=1, weights=covers).min())


class Judge:
    def __init__(self, critic: "Critic", canvas: Canvas, hole: Hole) -> None:
        self._critic, self._canvas, self._hole = critic, canvas, hole
        self._close_up = CloseUp.around(hole.opacity > 0, hole.box, canvas.size)
        self._before = self._close_up.of(canvas.photo)
        self._cover = critic.per_patch(self._close_up.judged)
        self._judged: dict[Fill, Judgement] = {}

    def fills(self, fills: Sequence[Fill]) -> list[Judgement]:
        """Each as it would look in the photo."""
        if new := [fill for fill in fills if fill not in self._judged]:
            inside = self._close_up.judged[..., None]
            contents = (reframed(each.pixels, each.window, self._close_up.box, (SIDE, SIDE)) for each in new)
            pasted = [np.where(inside, content, self._before) for content in contents]
            for fill, features in zip(new, self._critic.features(pasted), strict=True):
                self._judged[fill] = self._judgement(features, self._copied(fill))
        return [self._judged[fill] for fill in fills]

    def result(self, pixels: Pixels) -> Judgement:
        """The hole in the finished photo."""
        (features,) = self._critic.features([self._close_up.of(pixels)])
        return self._judgement(features, np.zeros_like(self._cover))

    def _judgement(self, features: Features, copied: PatchValues) -> Judgement:
        kin, rest, clean = self._references
        patches, realism = directions(features, self._critic.head.mean), self._critic.realism(features)
        like_rest = np.sort(patches @ rest.T)
        regrown = np.interp((patches @ kin.T).max(axis=1) - like_rest[:, -1], REGROWN, (0, 1))
        typical = like_rest[:, -1 - len(rest) // COMMON :].mean(axis=1)
        cloned = copied * np.interp(typical, OUT_OF_PLACE[::-1], (1, 0))
        merit = realism * (1 - regrown * self._canvas.exclusion) * (1 - CLONE_SPOILS * cloned)
        weights = self._cover / self._cover.sum()
        whole = directions(weights @ patches, np.float32(0))
        return Judgement(
            float(weights @ realism),
            float(weights @ regrown),
            float(weights @ merit),
            float(whole @ clean),
            ((1 - merit.clip(0)) * self._cover).astype(np.float32).reshape(self._critic.grid, -1),
            self._close_up.box,
        )

    @cached_property
    def _references(self) -> tuple[Features, Features, Features]:
        """In the photo as it was: the patches of the target's kind, all others, and the background's mean."""
        critic, box = self._critic, self._close_up.box
        patches = directions(critic.features([self._before])[0], critic.head.mean)
        kin = critic.per_patch(
            union([self._close_up.judged, *self._canvas.look_alikes_in(box, (SIDE, SIDE))])
        )
        labels = resize_labels(self._canvas.labels[box.slices], (SIDE, SIDE))
        clean = critic.per_patch(labels == Region.BACKGROUND)
        return (
            patches[kin >= 0.8 * kin.max()],
            patches[kin <= kin.min() + 0.01],
            directions(patches[clean >= 0.9 * clean.max()].mean(axis=0), np.float32(0)),
        )

    def _copied(self, fill: Fill) -> PatchValues:
        """1 for each patch that repeats a distinct detail of the photo."""
        source, hole, originals = self._sources
        places = originals.copies_in(reframed(fill.pixels, fill.window, source, hole.shape[::-1]), hole)
        places = places / hole.shape[::-1] * source.size + source[:2]
        box, grid = self._close_up.box, self._critic.grid
        counts, *_ = np.histogram2d(*places.T[::-1], grid, [(box.top, box.bottom), (box.left, box.right)])
        return (counts > 0).astype(np.float32).ravel()

    @cached_property
    def _sources(self) -> tuple[Box, np.ndarray, Originals]:
        box = self._canvas.window(self._hole)
        size, hole = fitted(box.size, SOURCE_SIDE), np.zeros(box.size[::-1], bool)
        hole[self._hole.box.inside(box).slices] = self._hole.opacity > 0
        hole = resize_mask(hole, size)
        return box, hole, Originals(resize(self._canvas.photo[box.slices], size), ~grow(hole, 2))
