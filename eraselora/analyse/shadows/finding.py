"""Finding what the target casts on the ground. When in doubt, this finds nothing."""

import math

import cv2
import numpy as np

from eraselora.analyse.shadows.ground import Ground, fit_ground, foot_of, logarithm, texture
from eraselora.imaging.interpolate import blur_within
from eraselora.imaging.resize import resize, resize_mask, size_of
from eraselora.imaging.shapes import Box, area, distance_to, grow, pieces, ring, share
from eraselora.values.scene import Mask, Pixels

WORKING_SIZE = 64  # of the target, as the square root of its area
REACH = 1.5  # how far from the target's box to look, in its longer sides
LEVELS = (0.04, 0.06, 0.09, 0.13, 0.18, 0.25, 0.35, 0.5, 0.7)  # of darkness, in logarithms
MAX_AREA = 1.5  # of the target's
UNEVEN = 0.08  # on ground that varies more, an edge proves nothing
DEEP = 0.6
DARKEST = 1.9  # no daylight shadow is darker on the whole
MIRRORED = 0.6  # correlation with the target turned upside down


def find_shadows(photo: Pixels, mask: Mask, others: Mask) -> Mask:
    """The shadows and reflections of the mask's largest pieces. `others` are the non-targets."""
    found = np.zeros_like(mask)
    for piece in pieces(mask, 6):
        box = Box.around(piece)
        window = box.padded(round(REACH * max(box.size)), size_of(mask))
        scale = min(1, WORKING_SIZE / math.sqrt(area(piece)), 512 / max(window.size))
        size = (max(1, round(window.size[0] * scale)), max(1, round(window.size[1] * scale)))
        target, masked, objects = (resize_mask(each[window.slices], size) for each in (piece, mask, others))
        pixels, usable = resize(photo[window.slices], size), ~(masked | grow(objects, 1))
        extent = math.sqrt(area(target))
        ground = fit_ground(pixels, foot_of(target, 0.3 * extent), usable, extent, ring(target, 0.1 * extent))
        if ground is None or extent < 16 or min(size) < 3:
            continue
        # What reaches the window's edge is scenery. A shadow may run out of the bottom of the photo.
        edge = np.pad(np.zeros((size[1] - 2, size[0] - 2), bool), 1, constant_values=True)
        edge[-1] = window.bottom < mask.shape[0]
        cast = _shadow(pixels, ground, target, objects, edge) | _reflection(pixels, ground, target, usable)
        found[window.slices] |= resize_mask(cast, window.size)
    return found & ~mask & ~others


def _shadow(pixels: Pixels, ground: Ground, target: Mask, objects: Mask, edge: Mask) -> Mask:
    """Pools of darkness that start at the target's foot and end by themselves."""
    foot, detail = foot_of(target, 3), texture(logarithm(pixels))
    surface = ground.surface & ~_dark_things(ground, target, detail)
    ours = distance_to(target) <= distance_to(objects) if objects.any() else np.ones_like(target)
    # A faint shadow on a patterned floor shows only once the pattern is blurred away.
    soft = blur_within(ground.lit - ground.seen, surface, math.sqrt(area(target)) / 10).mean(axis=2)
    shadow = np.zeros_like(target)
    for darkness, noise in ((ground.darkness, 1.2 * ground.noise), (soft, 0.4 * ground.noise)):
        for level in (level for level in LEVELS if level >= noise):
            for pool in _pools(surface & (darkness > level), foot):
                if (pool & edge).any() or share(pool, shadow) > 0.99:
                    continue
                # A pool with no rim of its own must fade, or it could be a dim wall or a worn floor.
                rimless = darkness is soft or ground.noise > UNEVEN or share(pool, ours) < 0.98
                pool &= ours
                if _is_shade(pool, darkness, 1.5 if rimless else 0.9, target) and _keeps_texture(
                    pool, surface, detail
                ):
                    shadow |= pool
    # Right under the target a shadow is too black to show the ground's colour.
    under = np.logical_or.accumulate(target, axis=0) & foot_of(
        target, 0.2 * math.sqrt(area(target)), height=0.12
    )
    core = under & (ground.darkness > DEEP) & ~objects & shadow.any()
    return grow(shadow, 2) & ~grow(~surface & ~grow(target, 3), 1) | grow(core, 2)


def _pools(dark: Mask, touching: Mask) -> list[Mask]:
    opened = cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, numbered = cv2.connectedComponents(opened)
    return [numbered == number for number in sorted(set(numbered[touching].tolist()) - {0})]


def _dark_things(ground: Ground, target: Mask, detail: np.ndarray) -> Mask:
    """Deep darkness that does not run along the target is an object, unless it lies flat at its foot."""
    sole, beside = foot_of(target, 3, height=0.12), ring(target, 3)
    feet, things = Box.around(target), np.zeros_like(target)
    for pool in _pools(ground.surface & (ground.darkness > DEEP), grow(target, WORKING_SIZE)):
        box = Box.around(pool)
        stands = box.top < feet.bottom - feet.size[1] / 5 and pool.sum(axis=0).max() > pool.sum(axis=1).max()
        apart = (stands or not (pool & sole).any()) and share(ring(pool, 2), target | beside) < 0.4
        if apart or not _keeps_texture(pool, ground.surface, detail):
            things |= pool
    return grow(things, 2)


def _is_shade(pool: Mask, darkness: np.ndarray, fading: float, target: Mask) -> bool:
    """A shadow is darkest where it starts; a dark thing that merely touches the target is not."""
    contact = pool & ring(target, 3)
    if not 0.01 * area(target) < area(pool) < MAX_AREA * area(target) or area(contact) < 0.5 * math.sqrt(
        area(pool)
    ):
        return False
    distance = distance_to(target)
    far = pool & (distance >= np.quantile(distance[pool], 0.7))
    if fading > 1 and distance[pool].max() > math.sqrt(area(target)):
        return False
    return bool(
        np.median(darkness[pool]) < DARKEST
        and np.median(darkness[contact]) >= fading * np.median(darkness[far])
    )


def _keeps_texture(pool: Mask, surface: Mask, detail: np.ndarray) -> bool:
    inside, outside = pool & ~grow(~pool, 2), surface & ring(pool, 8) & ~grow(pool | ~surface, 3)
    if area(inside) < 10 or area(outside) < 10:
        return True
    return bool(0.4 < (np.median(detail[inside]) + 0.002) / (np.median(detail[outside]) + 0.002) < 4)


def _reflection(pixels: Pixels, ground: Ground, target: Mask, usable: Mask) -> Mask:
    """The target upside down below itself, if the ground there varies as the target does."""
    box, best = Box.around(target), (MIRRORED, np.zeros_like(target))
    logs = cv2.GaussianBlur(logarithm(pixels), (0, 0), 1)
    stain, source = ground.seen - ground.lit, (logs - ground.lit) * target[..., None]
    for axis in range(box.bottom - max(2, box.size[1] // 6), box.bottom + 1):
        rows = np.arange(box.bottom, min(len(target), 2 * axis - box.top))
        mirror, expected = np.zeros_like(target), np.zeros_like(stain)
        mirror[rows], expected[rows] = target[2 * axis - 1 - rows], source[2 * axis - 1 - rows]
        if area(mirror & usable) < 0.2 * area(target):
            continue
        compared = grow(mirror, 6) & usable
        first, second = (each[compared] - each[compared].mean(axis=0) for each in (stain, expected))
        product, energy = float((first * second).sum()), float(np.square(second).sum())
        correlation = product / math.sqrt(energy * np.square(first).sum() + 1e-9)
        if correlation > best[0] and product > 0.08 * energy:
            best = correlation, grow(mirror, 3) & usable
    return best[1]
