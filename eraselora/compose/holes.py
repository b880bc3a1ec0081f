"""Which pixels may change: the mask with its margins, cut into holes that are filled one by one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.measure import regionprops

from eraselora.imaging.interpolate import blur_within, spread
from eraselora.imaging.plain import encloses_figure
from eraselora.imaging.resize import proxy, resize, resize_labels
from eraselora.imaging.shapes import Box, distance_to, grow, ring
from eraselora.imaging.thickness import thickness
from eraselora.values.scene import Labels, Mask, Pixels, Region
from eraselora.values.sizes import fitted, resize_mask, size_of

MAX_HOLES = 6  # that are not thin. Each costs a model's pass; beyond this the nearest ones share
GROWTH = 0.03  # of a hole's thickness: the least growth, and the feather's width
MOST_GROWTH = 3  # times that, on plain background
BUSY = 40  # grey levels of local contrast
LEAST_CELL, CELL = 64, 8  # thin marks are filled in cells of this many pixels, or thicknesses
FRINGE_REACH = 6  # pixels around a mark that tell whether the mask missed its fringe
HARMLESS = 2  # grey levels
Opacity = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Hole:
    """`opacity` spans `box`: 255 on the grown mask, falling to 0 outside it."""

    box: Box
    opacity: Opacity
    thickness: float
    thin: bool = False

    def within(self, box: Box) -> Mask:
        """The hole, as a mask that spans a box around it."""
        mask = np.zeros(box.size[::-1], bool)
        mask[self.box.inside(box).slices] = self.opacity > 0
        return mask


def find_holes(photo: Pixels, labels: Labels, also_filled: Mask, thin: Mask) -> list[Hole]:
    """No two share a pixel. `also_filled` gets no margin. `thin` is the target's wires, specks and text."""
    solid = (labels == Region.TARGET.value) & ~thin
    mark_width = thickness(thin)
    marks, holes = _marks_opacity(thin, _unit(mark_width)), []
    for box in separate(solid | also_filled):
        part = box.slices
        width = thickness(solid[part] | also_filled[part])
        opacity = _opacity(photo[part], labels[part], solid[part], also_filled[part], _unit(width))
        holes.append(Hole(box, np.maximum(opacity, marks[part]), width))
        marks[part] = 0
    for cell in _cells(marks, thin, max(LEAST_CELL, math.ceil(CELL * mark_width))):
        around = cell.box.padded(FRINGE_REACH, size_of(thin))
        needed = _needs_margin(photo[around.slices], thin[around.slices])[cell.box.inside(around).slices]
        holes.append(replace(cell, opacity=cell.opacity * needed))
    for hole in holes:
        hole.opacity[labels[hole.box.slices] == Region.NON_TARGET.value] = 0
    return [hole for hole in holes if hole.opacity.any()]


def joined(holes: Sequence[Hole]) -> Hole:
    box = reduce(Box.joined, (hole.box for hole in holes))
    opacity = np.zeros(box.size[::-1], np.uint8)
    for hole in holes:
        opacity[hole.box.inside(box).slices] |= hole.opacity
    return Hole(box, opacity, max(hole.thickness for hole in holes), all(hole.thin for hole in holes))


def _unit(width: float) -> int:
    return max(1, round(GROWTH * width))


def _opacity(photo: Pixels, labels: Labels, mask: Mask, also_filled: Mask, unit: int) -> Opacity:
    """Grow the mask so that no outline stays, and feather it outward."""
    small, growth = proxy(photo, 512), np.float32(1)
    if encloses_figure(small, resize_mask(mask | also_filled, size_of(small))):
        unit = 0  # there is no outline to hide, and a margin might reach the next word
    elif unit > 1:
        growth = unit * resize(_calm(photo, labels) * (MOST_GROWTH - 1) + 1, size_of(mask))
    return _feathered(np.minimum(distance_to(mask) - growth, distance_to(also_filled)), unit)


def _feathered(beyond: NDArray[np.float32], width: float) -> Opacity:
    return (255 * np.clip(1 - beyond / (width + 1), 0, 1)).round().astype(np.uint8)


def _calm(photo: Pixels, labels: Labels) -> NDArray[np.float32]:
    """From 0 to 1, coarsely. On plain background an outline shows most, and a wider fill costs nothing."""
    size = fitted(size_of(photo), 128)
    grey = cv2.cvtColor(resize(photo, size), cv2.COLOR_RGB2GRAY)
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    away = ~grow(resize_labels(labels, size) != Region.BACKGROUND, 2)
    busiest = cv2.dilate(contrast * away, np.ones((15, 15), np.uint8))  # one thin pole is worth sparing
    return np.clip(1.25 - cv2.blur(busiest.astype(np.float32), (5, 5)) / BUSY, 0, 1)


def separate(mask: Mask) -> list[Box]:
    """Boxes that do not overlap, around groups of the mask's pieces, with room for growth."""
    size = size_of(mask)
    coarse = resize_mask(mask, fitted(size, 48))  # few enough pieces to compare in pairs
    scale = size[0] / coarse.shape[1], size[1] / coarse.shape[0]

    def roomy(box: Box) -> Box:
        return box.padded((MOST_GROWTH + 1) * _unit(min(box.size)) + 4, size)

    def tight(box: Box) -> Box:
        return Box.around(mask[box.slices]).moved(box.left, box.top)

    _, _, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(coarse.view(np.uint8), None))
    boxes = [tight(Box(x, y, x + w, y + h).scaled(*scale)) for x, y, w, h, _ in stats[1:].tolist()]
    while len(boxes) > 1:
        spaces = [roomy(box) for box in boxes]
        gap, first, second = min(
            (spaces[a].gap(spaces[b]), a, b) for a, b in combinations(range(len(boxes)), 2)
        )
        if gap > 0 and len(boxes) <= MAX_HOLES:
            break
        boxes.append(boxes.pop(second).joined(boxes.pop(first)))
    return [roomy(box) for box in boxes]


def _marks_opacity(thin: Mask, unit: int) -> Opacity:
    """The thinnest are grown by one pixel, with no feather."""
    opacity = np.zeros(thin.shape, np.uint8)
    if thin.any():
        box = Box.around(thin).padded(2 * unit, size_of(thin)).slices
        opacity[box] = _feathered(np.ceil(distance_to(thin[box])) - unit, unit - 1)
    return opacity


def _needs_margin(photo: Pixels, mask: Mask) -> Mask:
    """The mask, and beside it wherever the mark has tinted the photo by more than a fill would be off.

    So a margin stays on a plain surface, where it costs nothing. In a busy one it would erase good pixels.
    """
    fringe, beyond = ring(mask, 1.5), ~grow(mask, 1.5)
    if not (fringe.any() and beyond.any()):
        return np.ones_like(mask)
    expected = spread(blur_within(photo, beyond, 1), beyond)
    towards_mark = spread(blur_within(photo, mask, 2), mask) - expected
    towards_mark /= np.linalg.norm(towards_mark, axis=2, keepdims=True) + 1
    off = ((photo - expected) * towards_mark).sum(axis=2, keepdims=True)
    tint, usual = blur_within(off, fringe, 2), blur_within(np.abs(off), beyond, 3)
    return mask | (spread(tint - 2 * usual, fringe)[..., 0] > -HARMLESS)


def _cells(opacity: Opacity, thin: Mask, side: int) -> Iterator[Hole]:
    """The marks in each cell of a grid, so that a long wire needs no large window. Specks are not cut."""
    if not opacity.any():
        return
    _, pieces, stats, centres = cv2.connectedComponentsWithStats(opacity)
    marked = np.nonzero(opacity)
    piece = pieces[marked]
    is_speck = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) <= side
    rows, columns = np.where(is_speck[piece], centres[piece].T[::-1], marked).astype(int) // side
    pieces[marked] = 1 + rows * (columns.max() + 1) + columns
    for cell in regionprops(pieces):
        top, left, bottom, right = cell.bbox
        own = opacity[cell.slice] * cell.image
        yield Hole(Box(left, top, right, bottom), own, thickness(thin[cell.slice] & cell.image), thin=True)
