"""Judging the fills of one hole, wherever they came from.

The critic knows only whether pixels look photographed. A clone does, and so does the object grown back,
so neither earns anything.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from eraselora.compose.canvas import Canvas, Fill
from eraselora.compose.holes import Hole, separate
from eraselora.fill.resemblance import Resemblance
from eraselora.imaging.copies import Originals
from eraselora.imaging.interpolate import blur
from eraselora.imaging.plain import is_plain
from eraselora.imaging.resize import reframed, resize, resize_labels
from eraselora.imaging.shapes import Box, grow, piece_at
from eraselora.models.close_ups import SIDE, CloseUp, Features, PatchValues, unit
from eraselora.values.scene import Mask, Pixels, Region, union
from eraselora.values.sizes import fitted, resize_mask, size_of

if TYPE_CHECKING:
    from eraselora.models.critic import Critic

SOURCE_SIDE = 640  # of the window in which clones are looked for. At half that, small print is missed
WORST = 0.7  # of the greatest doubt, for a patch to belong to the worst part
CLONE_COST = 1.2  # for each patch; more would favour a blur over copied texture


@dataclass(frozen=True, eq=False)
class Judgement:
    """Realism and regrown are means over the hole, from 0 to 1. Clones can take the merit below 0."""

    realism: float  # how well it passes for a photograph
    regrown: float  # how much of it looks like the target
    merit: float  # its realism, without the patches that are clones or have grown back
    likeness: float  # to the clean background
    doubt: np.ndarray  # a coarse map over `box` of where the merit is lacking
    box: Box

    @property
    def worst_part(self) -> Box:
        """Around the place of most doubt, as far as that doubt reaches."""
        doubt = blur(self.doubt, 1)
        row, column = divmod(int(doubt.argmax()), len(doubt))
        cells = Box.around(piece_at(doubt >= WORST * doubt.max(), column, row)).padded(1, size_of(doubt))
        return cells.scaled(*np.divide(self.box.size, len(doubt)).tolist()).moved(*self.box[:2])


def rate(critic: "Critic", picture: Pixels, mask: Mask) -> float:
    """The realism of the mask's worst part. The critic takes a plain surface for fog, so it is not asked."""
    parts = (box for box in separate(mask) if not is_plain(picture[box.slices], mask[box.slices]))
    if not (close_ups := [CloseUp.around(mask[box.slices], box, size_of(mask)) for box in parts]):
        return 1.0
    features = critic.features([each.of(picture) for each in close_ups])
    covers = (critic.per_patch(each.judged) for each in close_ups)
    return min(
        float(np.average(critic.realism(each, cover), weights=cover))
        for each, cover in zip(features, covers, strict=True)
    )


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
            contents = (reframed(each.pixels, each.box, self._close_up.box, (SIDE, SIDE)) for each in new)
            pasted = [np.where(inside, content, self._before) for content in contents]
            for fill, features in zip(new, self._critic.features(pasted), strict=True):
                self._judged[fill] = self._judgement(features, self._copied(fill))
        return [self._judged[fill] for fill in fills]

    def pasted(self, pixels: Pixels) -> Judgement:
        """The hole in a photo that has its fills already."""
        (features,) = self._critic.features([self._close_up.of(pixels)])
        return self._judgement(features, np.zeros_like(self._cover))

    def _judgement(self, features: Features, copied: PatchValues) -> Judgement:
        patches, realism = (
            unit(features - self._critic.head.mean),
            self._critic.realism(features, self._cover),
        )
        regrown, cloned = self._resemblance.regrown(patches), copied * self._resemblance.out_of_place(patches)
        merit = realism * (1 - regrown * self._canvas.exclusion) - CLONE_COST * cloned
        weights = self._cover / self._cover.sum()
        return Judgement(
            float(weights @ realism),
            float(weights @ regrown),
            float(weights @ merit),
            self._resemblance.to_background(patches),
            ((1 - merit.clip(0)) * self._cover).astype(np.float32).reshape(self._critic.grid, -1),
            self._close_up.box,
        )

    @cached_property
    def _resemblance(self) -> Resemblance:
        critic, box, square = self._critic, self._close_up.box, (SIDE, SIDE)
        look_alikes = union([np.zeros(square, bool), *self._canvas.look_alikes_in(box, square)])
        clean = resize_labels(self._canvas.labels[box.slices], square) == Region.BACKGROUND
        before = unit(critic.features([self._before])[0] - critic.head.mean)
        return Resemblance(before, self._cover, critic.per_patch(look_alikes), critic.per_patch(clean))

    def _copied(self, fill: Fill) -> PatchValues:
        """1 for each patch that repeats a distinct detail of the photo."""
        source, hole, originals = self._sources
        places = originals.copies_in(reframed(fill.pixels, fill.box, source, hole.shape[::-1]), hole)
        places = places / hole.shape[::-1] * source.size + source[:2]
        box, grid = self._close_up.box, self._critic.grid
        counts, _ = np.histogramdd(places, grid, [(box.left, box.right), (box.top, box.bottom)])
        return (counts.T > 0).astype(np.float32).ravel()

    @cached_property
    def _sources(self) -> tuple[Box, np.ndarray, Originals]:
        box = self._canvas.window(self._hole)
        hole = resize_mask(self._hole.within(box), size := fitted(box.size, SOURCE_SIDE))
        return box, hole, Originals(resize(self._canvas.photo[box.slices], size), ~grow(hole, 2))
