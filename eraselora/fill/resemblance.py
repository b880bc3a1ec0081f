"""What a fill resembles in the photo as it was: the target, the clean background, or nothing near it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter

from eraselora.models.close_ups import Features, PatchValues, typicality, unit

# Each pair of likenesses is a ramp from "no" to "yes".
LIKE_TARGET = 0.1, 0.3  # how much more a patch is like the target's kind than like anything else
UNCHANGED = 0.7, 0.9  # to the patch that was in its place
STANDS_OUT = 0.7, 0.5  # of one of the target's patches, to its nearest outside the hole
IS_A_THING = 0.6, 0.45  # of the patches just outside the hole, to their nearest inside
OUT_OF_PLACE = 0.5, 0.3  # to the rest of the close-up


@dataclass(frozen=True, eq=False)
class Resemblance:
    """`before` are a close-up's patches as unit vectors. The others say how much of each patch they cover."""

    before: Features
    hole: PatchValues
    look_alikes: PatchValues
    clean: PatchValues

    def regrown(self, patches: Features) -> PatchValues:
        """From 0 to 1 for each patch: how surely it shows the target, or another of its kind."""
        more_like_target = _nearest(patches, self._kin) - _nearest(patches, self._rest)
        unchanged = _ramp((patches * self.before).sum(axis=1), UNCHANGED)
        # A loose mask is mostly background, so only what stood out counts as having stayed.
        stayed = unchanged @ self._standing_out / max(1, float(self._standing_out.sum()))
        return np.maximum(_ramp(more_like_target, LIKE_TARGET) * self._is_a_thing, stayed)

    def out_of_place(self, patches: Features) -> PatchValues:
        """From 0 to 1 for each patch. Leaves among leaves are in place, and a letter on a wall is not."""
        return _ramp(typicality(patches, self.before[_least(self.hole)]), OUT_OF_PLACE)

    def to_background(self, patches: Features) -> float:
        return float(unit(self.hole @ patches) @ unit(self.before[_most(self.clean)].mean(axis=0)))

    @cached_property
    def _kin_cover(self) -> PatchValues:
        return np.maximum(self.hole, self.look_alikes)

    @cached_property
    def _kin(self) -> Features:
        return self.before[_most(self._kin_cover)]

    @cached_property
    def _rest(self) -> Features:
        return self.before[_least(self._kin_cover)]

    @cached_property
    def _standing_out(self) -> PatchValues:
        return _ramp(_nearest(self.before, self._rest), STANDS_OUT) * self.hole

    @cached_property
    def _is_a_thing(self) -> float:
        """0 if what surrounds the hole ran on inside it. Then the right fill does resemble what was there."""
        inside, side = _most(self.hole), round(len(self.hole) ** 0.5)
        near = maximum_filter(inside.reshape(side, side), 5).ravel()
        beside = self.before[near & _least(self._kin_cover)]
        return float(_ramp(_nearest(beside, self.before[inside]).mean(), IS_A_THING)) if len(beside) else 1


def _nearest(patches: Features, others: Features) -> PatchValues:
    return (patches @ others.T).max(axis=1)


def _ramp(values: np.ndarray | np.floating, ends: tuple[float, float]) -> PatchValues:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)


def _most(cover: PatchValues) -> np.ndarray:
    """The patches that are well covered. There is always one."""
    return cover >= 0.8 * cover.max()


def _least(cover: PatchValues) -> np.ndarray:
    return cover <= max(0.3 * cover.max(), cover.min())
