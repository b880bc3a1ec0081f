"""A fill made of a few large pieces of the photo (He and Sun, 2012), chosen to resemble a layout."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from eraselora.compose.windows import Window
from eraselora.fill.draft.tones import tone_limit
from eraselora.imaging.gradients import integrated, with_gradients
from eraselora.imaging.interpolate import blur, blur_within, spread
from eraselora.imaging.labelling import choose_labels
from eraselora.imaging.patchmatch import Features
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import Box, area, distance_to, grow, ring
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import fitted, size_of

MOST_SIDE = 256  # of the reduced window on which the pieces are chosen
ROUGHNESS_WEIGHT = 3
RIM_WEIGHT = 4
DISTANCE_COST = 0.1  # grey levels for each pixel that a piece travels
SEAM_REACH = 4  # pixels of the reduced window, over which a step is spread
FORBIDDEN = 600
Shifts = NDArray[np.intp]  # (count, 2): down and across, from a pixel to its source


@dataclass(frozen=True)
class Mosaic:
    across: int  # the root of the hole's area on the reduced window
    pieces: int  # at most
    cell: int  # side of the parts of the layout that each propose a shift
    seam_weight: float
    tone_sigma: float  # beyond this scale, a piece takes the layout's tones
    pull: float

    def __call__(self, window: Window, layout: Pixels, seed: int) -> Pixels:
        size = size_of(window.labels)
        side = min(MOST_SIDE, round(max(size) * self.across / math.sqrt(area(window.hole))))
        small = window.resized(fitted(size, side))
        colours = resize(layout, size_of(small.labels)).astype(np.float32)
        rough = resize(window.roughness, size_of(small.labels)).mean(axis=2)
        # Half of the broad tone is left out of the comparison, since it can be corrected afterwards.
        looks = np.dstack([blur(colours, 1) - blur(colours, 7) / 2, ROUGHNESS_WEIGHT * rough])
        shifts = np.array(sorted(set(self._proposals(small, looks, np.random.default_rng(seed)))))
        if not len(shifts):
            return layout

        within = small.hole | (grow(small.hole, 2) & small.visible)
        costs = _costs(small, within, shifts, looks, colours)
        kept = _most_useful(costs, self.pieces)
        shifts, chosen = shifts[kept], np.full(within.shape, -1)
        offered = _gather(colours, within, shifts).transpose(0, 2, 1)
        chosen[within] = choose_labels(within, costs[:, kept], self.seam_weight * offered)
        return self._assembled(window, layout, colours, chosen, shifts)

    def _proposals(
        self, window: Window, looks: Features, random: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        """The shifts at which a visible place best resembles each cell of the hole."""
        size = size_of(looks)
        hole = Box.around(window.hole)
        least = next((radius for radius in range(self.cell // 2, 2, -1) if window.has_room(radius)), 2)
        for radius in (least, 2 * least):
            side, inner = 2 * radius + 1, np.s_[radius:-radius, radius:-radius]
            sources = [window.sources(radius, support=each)[inner] for each in (False, True)]
            left, top = (edge - int(random.integers(radius)) for edge in hole[:2])
            stride = 3 * radius // 2
            for y, x in product(range(top, hole.bottom + 1, stride), range(left, hole.right + 1, stride)):
                cell = Box(x, y, x + 1, y + 1).squared(side, size)
                allowed = sources[bool(window.support[cell.slices].any())]
                if allowed.any() and window.hole[cell.slices].any():
                    errors = cv2.matchTemplate(looks, looks[cell.slices], cv2.TM_SQDIFF)
                    across, down = cv2.minMaxLoc(errors, np.ascontiguousarray(allowed).view(np.uint8))[2]
                    yield down - cell.top, across - cell.left

    def _assembled(
        self, window: Window, layout: Pixels, colours: Features, chosen: NDArray[np.intp], shifts: Shifts
    ) -> Pixels:
        """Copy the pieces at the window's own size, with the layout's broad tones and no step at a seam."""
        scale = np.divide(layout.shape[:2], chosen.shape)
        coarse, pixel = Box.around(chosen >= 0).padded(1, size_of(chosen)), float(scale.max())
        box, limits = coarse.scaled(*scale[::-1]), tone_limit(window.roughness)
        supported, whole = grow(window.support[box.slices], pixel), layout.astype(np.float32)
        weight = np.full((*supported.shape, 1), 1e-3, np.float32)  # the layout shows where no piece may
        total = weight * with_gradients(whole[box.slices])
        for number in np.unique(chosen[chosen >= 0]):
            share = cv2.resize((chosen[coarse.slices] == number).astype(np.float32), box.size)
            shift = _refined(window, box, share > 0.5, (shifts[number] * scale).round().astype(int), pixel)
            tone = blur(colours[coarse.slices] - _shifted(colours, coarse, shifts[number]), self.tone_sigma)
            within = Box.around(share > 0).padded(1, box.size)
            part, place = within.slices, within.moved(box.left, box.top)
            clean, visible = (
                _shifted(each.view(np.uint8), place, shift, cv2.BORDER_CONSTANT)
                for each in (window.clean, window.visible)
            )
            share = (share[part] * np.where(supported[part], visible, clean))[..., None]
            limit = _shifted(limits, place, shift)[..., None]
            piece = _shifted(layout, place, shift) + self.pull * cv2.resize(tone, box.size)[part].clip(
                -limit, limit
            )
            total[:, *part] += share * with_gradients(piece)
            weight[part] += share
        whole[box.slices] = integrated(total / weight, SEAM_REACH * pixel)

        rim = (ring(window.hole, 2) & window.visible)[box.slices]
        error = spread(blur_within((window.pixels - whole)[box.slices], rim, 1.5), rim)
        whole[box.slices] += error * np.exp(-distance_to(rim) / (SEAM_REACH * pixel))[..., None]
        return window.filled(whole)


def _costs(window: Window, within: Mask, shifts: Shifts, looks: Features, colours: Features) -> Features:
    """(pixels, shifts): in the hole, for being unlike the layout; on its rim, for being unlike the photo."""
    hole = window.hole[within]
    costs = np.empty((len(hole), len(shifts)), np.float32)
    for part, where, values, weight in (
        (hole, window.hole, looks, 1),
        (~hole, within & ~window.hole, colours, RIM_WEIGHT),
    ):
        differences = _gather(values, where, shifts) - values[where][:, None]
        costs[part] = weight * np.sqrt(np.einsum("psc,psc->ps", differences, differences))
    rank = np.pad(np.select([window.clean, window.visible], [0, 1], 2), 1, constant_values=2)
    forbidden = _gather(rank, np.pad(within, 1), shifts) > grow(window.support, 1)[within][:, None]
    return costs + np.float32(FORBIDDEN * forbidden + DISTANCE_COST * np.hypot(*shifts.T))


def _gather(values: np.ndarray, within: Mask, shifts: Shifts) -> np.ndarray:
    """(pixels, shifts, ...): what each shift brings to each pixel."""
    rows, columns = (np.add.outer(*pair) for pair in zip(np.nonzero(within), shifts.T, strict=True))
    flat = np.ravel_multi_index((rows, columns), within.shape, mode="clip")
    return values.reshape(within.size, *values.shape[2:]).take(flat, axis=0)


def _most_useful(costs: Features, count: int) -> list[int]:
    """Greedily, the shifts that together serve every pixel best."""
    kept, sample = [], costs[::3]
    least = np.full((len(sample), 1), np.inf, np.float32)
    for _ in range(count):
        kept.append(int(np.minimum(sample, least).sum(axis=0).argmin()))
        least = np.minimum(least, sample[:, kept[-1:]])
    return sorted(set(kept))


def _shifted(
    values: np.ndarray, box: Box, shift: np.ndarray, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    matrix = np.array([[1, 0, -box.left - shift[1]], [0, 1, -box.top - shift[0]]], float)
    return cv2.warpAffine(values, matrix, box.size, flags=cv2.INTER_NEAREST, borderMode=border)


def _refined(window: Window, box: Box, piece: Mask, shift: np.ndarray, slack: float) -> np.ndarray:
    """The shift, moved by what the reduction could not tell apart, so that the piece meets the rim."""
    rim = np.zeros_like(window.hole)
    rim[box.slices] = piece & window.visible[box.slices]
    if not rim.any():
        return shift
    reach = math.ceil(slack / 2)
    options = shift + np.array(sorted(product(range(-reach, reach + 1), repeat=2), key=np.linalg.norm))
    differences = _gather(window.pixels, rim, options) - window.pixels[rim][:, None].astype(np.float32)
    return options[np.abs(differences).sum(axis=(0, 2)).argmin()]
