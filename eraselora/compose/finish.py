"""Making a fill belong: the tone of its surroundings, and their grain at the photo's own size."""

import cv2
import numpy as np

from eraselora.compose.matching import Matching
from eraselora.compose.windows import Window
from eraselora.imaging.interpolate import blur, blur_within, spread
from eraselora.imaging.patchmatch import Features
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import Box, ring
from eraselora.values.scene import Pixels
from eraselora.values.sizes import size_of

MAX_TONE_SHIFT = 24  # more than that is a difference of content, not of tone
GRAIN_SIGMA = 0.8
ROUGHNESS_WEIGHT = 4
OUTLIER = 2.5  # times the usual grain: beyond it a detail is an edge, and would be drawn as a scratch


def finished(window: Window, fill: Pixels, photo: Pixels, box: Box) -> Pixels:
    """`box` of the fill, at the size of `photo`, of which `window` is the reduced copy.

    A fill is made small and averaged from several sources, so it is smoother than the photo. Each
    pixel borrows the detail that it lacks from the visible place that looks most like it.
    """
    content = window.filled(fill + _tone_shift(window, fill))
    matching = Matching(window, seed=0)
    if not matching.possible:
        return resize(content, size_of(photo))[box.slices]
    rough, values = window.roughness, content.astype(np.float32)
    # Unless it is roughened first, all of a smooth fill matches the one smoothest place.
    noise = np.random.default_rng(0).standard_normal(rough.shape[:2], np.float32) * rough.mean(axis=2)
    roughened = blur(values + (noise * window.hole)[..., None], GRAIN_SIGMA)
    matching.improve(np.dstack([roughened, ROUGHNESS_WEIGHT * rough]), sweeps=3)
    present = values - blur(values, GRAIN_SIGMA)
    borrowed = _without_outliers(matching.vote(present, 0), OUTLIER * rough.mean(axis=2))
    lacking = np.sqrt(np.maximum(0, 1 - _energy(present) / (_energy(borrowed) + 1e-6)))
    grainy = resize(window.filled(content + lacking[..., None] * borrowed), size_of(photo))[box.slices]
    if size_of(photo) == size_of(content):
        return grainy
    return cv2.add(grainy, _finer_detail(window, content, matching.offsets, photo, box), dtype=cv2.CV_8U)


def _tone_shift(window: Window, fill: Pixels) -> Features:
    """What to add to the fill so that it agrees with the photo just outside the hole."""
    seam, difference = ring(window.hole, 3) & window.visible, window.pixels - fill.astype(np.float32)
    if not difference[seam].any():
        return np.zeros_like(difference)
    mean, square = (blur_within(each, seam, 3) for each in (difference, np.square(difference)))
    # Where the two disagree pixel by pixel, their mean difference is chance, not tone.
    doubt = 1 + np.maximum(square - mean**2, 0) / MAX_TONE_SHIFT**2
    return spread(mean.clip(-MAX_TONE_SHIFT, MAX_TONE_SHIFT) / doubt, seam)


def _finer_detail(window: Window, content: Pixels, offsets: Features, photo: Pixels, box: Box) -> np.ndarray:
    """For `box`, what the reduction took from each pixel's match."""
    size = size_of(photo)
    scale = np.divide(size, size_of(content))
    rows, columns = np.ogrid[box.slices]
    small = (rows / scale[1]).astype(int), (columns / scale[0]).astype(int)
    across, down = np.moveaxis((offsets * scale).round().astype(np.int32)[small], 2, 0)
    sources = np.ravel_multi_index((rows + down, columns + across), size[::-1], mode="clip")
    sharp, soft = (each.reshape(-1, 3).take(sources, axis=0) for each in (photo, resize(content, size)))
    detail = cv2.subtract(sharp, soft, dtype=cv2.CV_16S)
    # The fill's own edges may sharpen; elsewhere, only what is usual for the surroundings is added.
    usual = np.abs(detail[window.hole[small]]).mean()
    contrast = cv2.morphologyEx(cv2.cvtColor(content, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, None)
    return _without_outliers(detail, (OUTLIER * usual + contrast / 2).astype(np.int16)[small])


def _without_outliers(detail: np.ndarray, limit: np.ndarray) -> np.ndarray:
    return detail.clip(-limit[..., None], limit[..., None])


def _energy(detail: Features) -> Features:
    return blur(np.einsum("yxc,yxc->yx", detail, detail), 2)
