"""Making a fill belong: the tone of its surroundings, and their grain at the photo's own size."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.interpolate import blur_within, spread
from eraselora.imaging.resize import fitted, resize, resize_mask, size_of
from eraselora.imaging.shapes import Box
from eraselora.scene import Mask, Pixels

TONE_SIDE = 160
MAX_TONE_SHIFT = 24  # more than that is a difference of content, not of tone
MATCH_SIDE = 128
TILE = 6  # pixels at the matching size; tiles overlap by half
SEARCH = 40
SLACK = 2
Field = NDArray[np.float32]


def tone_shift(content: Pixels, photo: Pixels, seam: Mask) -> Field:
    """What to add to `content` so that it agrees with the photo along `seam`, where both are known."""
    full_size, stride = size_of(content), 1 + max(content.shape[:2]) // (8 * TONE_SIDE)
    sparse = np.s_[::stride, ::stride]
    content, photo, seam = content[sparse], photo[sparse], seam[sparse]
    if not seam.any():
        return np.zeros(3, np.float32)
    size = fitted(size_of(content), TONE_SIDE)
    weights = resize(seam.astype(np.float32), size)
    difference, known = (photo.astype(np.float32) - content) * seam[..., None], weights > 0
    mean, square = (
        blur_within(resize(each, size) / np.maximum(weights, 1e-6)[..., None], known, 2)
        for each in (difference, np.square(difference))
    )
    # Where the two disagree pixel by pixel, their mean difference is chance, not tone.
    shift = mean.clip(-MAX_TONE_SHIFT, MAX_TONE_SHIFT) / (
        1 + np.maximum(square - mean**2, 0) / MAX_TONE_SHIFT**2
    )
    return cv2.resize(spread(shift, known), full_size)


def missing_grain(
    content: Pixels, photo: Pixels, clean: Mask, box: Box, hole: Mask, magnified: float
) -> Field:
    """Fine detail for `box` of a window, borrowed from the clean places that look most like each part.

    A fill is made small and averaged from several sources, so it is smoother than the photo. Each
    tile gets only as much of its match's detail as it lacks. `hole` spans `box`.
    """
    size = fitted(size_of(photo), min(MATCH_SIDE, max(1, round(max(photo.shape[:2]) / magnified / 2))))
    scale = photo.shape[1] / size[0]
    step, slack = round(TILE * scale / 2), round(SLACK * scale)
    side, blur = 2 * step, 2 * round(0.55 * scale) + 1
    guide = resize(content, size)
    room, margin = np.ones((TILE + 2 * SLACK + 2,) * 2, np.uint8), (SLACK + 1,) * 2
    corners = cv2.erode((~resize_mask(~clean, size)).view(np.uint8), room, anchor=margin, borderValue=0) > 0
    used = np.zeros(corners.shape, np.float32)

    area = box.padded(side, size_of(photo))
    ramp = np.sin(np.pi * (np.arange(side, dtype=np.float32) + 0.5) / side) ** 2
    taper = np.outer(ramp, ramp)[..., None]  # overlapping tapers sum to 1
    present = _detail(content[area.slices], blur)
    grain, energy = np.zeros_like(present), np.zeros(present.shape[:2], np.float32)
    for top, left in product(
        range(box.top - step, box.bottom, step), range(box.left - step, box.right, step)
    ):
        tile = Box(left, top, left + side, top + side).squared(side, size_of(photo))
        if tile.size != (side, side) or not hole[tile.inside(box).padded(0, box.size).slices].any():
            continue
        if (
            match := _best_match(guide, corners, used, round(tile.left / scale), round(tile.top / scale))
        ) is None:
            continue
        # One source used over and over would show as a pattern.
        used[max(0, match[1] - 2) : match[1] + 3, max(0, match[0] - 2) : match[0] + 3] += 1
        source = Box(0, 0, side, side).moved(*(round(value * scale) for value in match))
        offered, here = (
            _detail(photo[source.squared(side + 2 * slack, size_of(photo)).slices], blur),
            tile.inside(area).slices,
        )
        # Slide the source into phase with what is there already, so that stripes continue.
        x, y = cv2.minMaxLoc(cv2.matchTemplate(offered, present[here] + grain[here], cv2.TM_CCORR_NORMED))[3]
        lacking = _lacking(offered[y : y + side, x : x + side], present[here])
        grain[here] += taper * lacking
        energy[here] += taper[..., 0] * np.square(lacking).mean(axis=2)

    # Blending unrelated tiles cancels part of their grain; give it back.
    del present  # it is as large as the hole, which may be tens of megapixels
    wanted, left_over = (
        cv2.blur(each, (side, side)) for each in (energy, np.einsum("yxc,yxc->yx", grain, grain) / 3)
    )
    grain *= np.sqrt(np.clip(wanted / (left_over + 1e-6), 1, 4))[..., None]
    return grain[box.inside(area).slices]


def _best_match(guide: Pixels, corners: Mask, used: Field, x: int, y: int) -> tuple[int, int] | None:
    tile = Box(x, y, x + TILE, y + TILE).squared(TILE, size_of(guide))
    for reach in (SEARCH, 3 * SEARCH):
        region = tile.padded(reach, size_of(guide))
        within = Box(region.left, region.top, region.right - TILE + 1, region.bottom - TILE + 1).slices
        if (allowed := corners[within]).any():
            errors = cv2.matchTemplate(guide[region.slices], guide[tile.slices], cv2.TM_SQDIFF)
            errors = (errors + 3 * TILE**2) * (1 + used[within])
            left, top = cv2.minMaxLoc(errors, np.ascontiguousarray(allowed).view(np.uint8))[2]
            return region.left + left, region.top + top
    return None


def _detail(pixels: Pixels, blur: int) -> Field:
    smooth = cv2.boxFilter(pixels, cv2.CV_32F, (blur, blur))
    return np.subtract(pixels, cv2.blur(smooth, (blur, blur), dst=smooth), out=smooth)


def _lacking(wanted: Field, present: Field) -> Field:
    """The part of `wanted` that brings `present` up to its fine contrast. Outliers are edges, not grain."""
    limit = 3 * np.abs(wanted).mean()
    wanted = wanted.clip(-limit, limit)
    goal, own = (np.abs(cv2.Laplacian(each, -1)).mean() for each in (wanted, present))
    return wanted * np.sqrt(max(0, 1 - (own / (goal + 1e-6)) ** 2))
