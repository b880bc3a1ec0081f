"""Finding what the target casts on the ground. When in doubt, it is only offered."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from eraselora.imaging.interpolate import blur, blur_within
from eraselora.imaging.light import WORKING_SIZE, Field, Ground, fit_ground, logarithm, texture
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import Box, area, distance_to, grow, pieces, ring, share
from eraselora.values.scene import Mask, Pixels, union
from eraselora.values.sizes import resize_mask, size_of

REACH = 1.5  # how far from the target's box to look, in its longer sides
LEAST_PIECE = 0.03  # of the mask
SOFTNESS = (1, 5)  # blurs: a faint shadow on a patterned floor shows only once the pattern is gone
LEVELS = np.geomspace(0.04, 0.7, 9)  # of darkness, in logarithms
SIZES = 0.05, 1.5  # of a shadow, in the target's areas
RARE, STARK = 3, 6  # how much darker a pool is than its shape is elsewhere on that ground
FADES = 1.25  # its darkness at the target, over that at its far end
ENCLOSED = 0.8  # of its edge lies on the same ground, and of itself nearest to the target
SAME_TEXTURE = 2.5  # the most that fine contrast differs by, inside and beside a shadow
MIRRORED = 0.6  # correlation with the target turned upside down


class Shadows(NamedTuple):
    sure: Mask
    doubtful: Mask


def find_shadows(photo: Pixels, mask: Mask, others: Mask) -> Shadows:
    """The shadows and reflections of the mask's largest pieces. `others` are the non-targets."""
    found = Shadows(np.zeros_like(mask), np.zeros_like(mask))
    for piece in pieces(mask, 6):
        if area(piece) < max(LEAST_PIECE * area(mask), (WORKING_SIZE / 4) ** 2):
            break
        box = Box.around(piece)
        window = box.padded(round(REACH * max(box.size)), size_of(mask))
        scale = min(WORKING_SIZE / math.sqrt(area(piece)), 512 / max(window.size))
        size = (max(3, round(window.size[0] * scale)), max(3, round(window.size[1] * scale)))
        target, masked, objects = (resize_mask(each[window.slices], size) for each in (piece, mask, others))
        pixels, usable = resize(photo[window.slices], size), ~(masked | grow(objects, 1))
        ground = fit_ground(pixels, _foot(target, 0.3 * WORKING_SIZE), usable, ring(target, 6))
        if ground is None:
            continue
        # What reaches the window's edge is scenery. A shadow may run out of the bottom of the photo.
        edge = np.pad(np.zeros((size[1] - 2, size[0] - 2), bool), 1, constant_values=True)
        edge[-1] = window.bottom < mask.shape[0]
        sure, doubtful = _Shade(pixels, ground, target, objects, usable).find(edge)
        found.sure[window.slices] |= resize_mask(
            sure | _reflection(pixels, ground, target, usable), window.size
        )
        found.doubtful[window.slices] |= resize_mask(doubtful, window.size)
    free = ~(mask | others)
    # Beside a sure shadow, the doubtful part is just its fringe.
    offered = [each for each in pieces(found.doubtful, 6) if share(each, found.sure) < 0.5]
    return Shadows(found.sure & free, union([np.zeros_like(mask), *offered]) & free & ~found.sure)


def _foot(target: Mask, width: float) -> Mask:
    """The band around the target's lowest quarter, where it meets the ground."""
    box, foot = Box.around(target), ring(target, width)
    foot[: box.bottom - box.size[1] // 4] = False
    return foot


class _Shade:
    def __init__(self, pixels: Pixels, ground: Ground, target: Mask, objects: Mask, usable: Mask) -> None:
        self.ground, self.target, self.usable = ground, target, usable
        self.distance, self.detail = distance_to(target), texture(pixels)
        self.ours = self.distance <= distance_to(objects)
        self.unevenness = np.abs(blur_within(ground.darkness, usable, 3)[..., 0])

    def find(self, edge: Mask) -> Shadows:
        """Pools of darkness in the ground's hue that start at the foot, and end before `edge`."""
        foot, surface = _foot(self.target, 3), self.ground.surface
        signs, doubtful = np.zeros(foot.shape, int), np.zeros_like(foot)
        for softness in SOFTNESS:
            darkness = blur_within(self.ground.darkness, surface, softness)[..., 0]
            for level in LEVELS:
                _, numbered = cv2.connectedComponents((surface & (darkness > level)).view(np.uint8))
                for whole in (numbered == number for number in set(numbered[foot].tolist()) - {0}):
                    pool = whole & self.ours
                    fits = SIZES[0] < area(pool) / area(self.target) < SIZES[1] and not (whole & edge).any()
                    if (
                        not fits
                        or share(whole, pool) < 0.5
                        or (rarity := self._rarity(pool, darkness)) < RARE
                    ):
                        continue
                    stark = rarity > STARK and share(whole, pool) > ENCLOSED
                    doubtful |= pool
                    signs += (
                        pool
                        * self._is_same_ground(pool, darkness)
                        * sum([stark, self._fades(pool, darkness)])
                    )
        sure = signs > 1  # one sign at one level may be chance
        # Right at the target, a shadow is too black to show the ground's hue.
        core = _foot(self.target, 8) & grow(sure, 6) & (self.ground.darkness[..., 0] > LEVELS[-1])
        return Shadows(grow(sure | core, 2), grow(doubtful, 2))

    def _rarity(self, pool: Mask, darkness: Field) -> float:
        """Its darkness, over how uneven the ground is under the same shape slid sideways."""
        box, rest = Box.around(pool), self.usable & ~grow(pool, 2)
        rows, shape = box.slices[0], pool[box.slices].astype(np.float32)
        total, seen = (
            cv2.matchTemplate((each * rest)[rows].astype(np.float32), shape, cv2.TM_CCORR)[0]
            for each in (self.unevenness, rest)
        )
        if not (compared := seen > 0.5 * area(pool)).any():
            return 0
        return float(np.median(darkness[pool]) / (np.median(total[compared] / seen[compared]) + 0.01))

    def _fades(self, pool: Mask, darkness: Field) -> bool:
        near, far = np.quantile(self.distance[pool], [0.2, 0.7])
        start, end = (
            np.median(darkness[pool & part]) for part in (self.distance <= near, self.distance >= far)
        )
        return bool(start > FADES * end)

    def _is_same_ground(self, pool: Mask, darkness: Field) -> bool:
        surface = self.ground.surface
        inside = pool & (darkness >= np.median(darkness[pool])) & ~grow(~pool, 2)
        outside = surface & ring(pool, 8) & ~grow(pool | ~surface, 3)
        within, beside = (np.median(self.detail[each]) if each.any() else 0 for each in (inside, outside))
        change = abs(math.log((within + 0.004) / (beside + 0.004)))
        return (
            change < math.log(SAME_TEXTURE)
            and share(ring(pool, 2) & ~grow(~self.usable, 2), surface) > ENCLOSED
        )


def _reflection(pixels: Pixels, ground: Ground, target: Mask, usable: Mask) -> Mask:
    """The target upside down below itself, if the ground there varies as the target does."""
    box, best = Box.around(target), (MIRRORED, np.zeros_like(target))
    source = (ground.lit - blur(logarithm(pixels), 1)) * target[..., None]
    for axis in range(box.bottom - max(2, box.size[1] // 6), box.bottom + 1):
        rows = np.arange(box.bottom, min(len(target), 2 * axis - box.top))
        mirror, expected = np.zeros_like(target), np.zeros_like(source)
        mirror[rows], expected[rows] = target[2 * axis - 1 - rows], source[2 * axis - 1 - rows]
        if area(mirror & usable) < 0.2 * area(target):
            continue
        compared = grow(mirror, 6) & usable
        first, second = (each[compared] - each[compared].mean(axis=0) for each in (ground.stain, expected))
        product, energy = float((first * second).sum()), float(np.square(second).sum())
        correlation = product / math.sqrt(energy * np.square(first).sum() + 1e-9)
        if correlation > best[0] and product > 0.08 * energy:
            best = correlation, grow(mirror, 3) & usable
    return best[1]
