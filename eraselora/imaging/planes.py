"""Filling what a photo holds beside its 8-bit colours: opacity, an HDR gain map, and finer bits.

No model sees these, so each is continued from around the hole, in step with the filled picture.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from eraselora.imaging.interpolate import blur, blur_within, spread
from eraselora.imaging.shapes import Box, distance_to, ring
from eraselora.values.scene import Mask
from eraselora.values.sizes import size_of

Plane = NDArray[np.float32]

MARGIN = 16  # pixels around a hole that are read
SMOOTHING = 3  # pixels: the blur that parts noise from picture
UNSEEN = 1.5  # levels of 255: an 8-bit fill cannot be trusted to less


def filled_alpha(alpha: np.ndarray, changed: Mask) -> np.ndarray:
    """An outline that runs into a hole goes on through it, as sharp or as soft as it came."""
    filled = alpha.copy()
    for box, hole, known in _holes(changed):
        values = alpha[box].astype(np.float32)
        low, high = values[known].min(), values[known].max()
        if low < high:
            depth = _depth_in_shape(values > (low + high) / 2, known)
            # A pixel on the outline is a chance mix of both sides, and would spread as smoke.
            values = _following(values, depth, known, ring(~known, 3) & (np.abs(depth) > 2), width=0.5)
        filled[box][hole] = _as_type(values[hole].clip(low, high), alpha.dtype)
    return filled


def filled_gain(gain: np.ndarray, brightness: np.ndarray, changed: Mask) -> np.ndarray:
    """An (H, W, channels) gain map, for the filled picture's brightness at the same size."""
    filled = gain.copy()
    for box, hole, known in _holes(changed):
        shade, rim = brightness[box].astype(np.float32), ring(~known, 2)
        planes = [_following(each, shade, known, rim, width=8) for each in cv2.split(np.float32(gain[box]))]
        filled[box][hole] = _as_type(np.dstack(planes)[hole], gain.dtype)
    return filled


def filled_deep(samples: np.ndarray, fill: np.ndarray, changed: Mask, white: float) -> np.ndarray:
    """(H, W, channels) samples of more than 8 bits, with the 8-bit `fill` in the holes at their own depth."""
    filled, step = samples.copy(), np.float32(white / 255)
    for box, hole, known in _holes(changed):
        levels = _finer(np.nan_to_num(samples[box] / step), fill[box].astype(np.float32), known)
        filled[box][hole] = _as_type(step * levels[hole], samples.dtype)
    return filled


def _as_type(values: Plane, kind: np.dtype) -> np.ndarray:
    if kind.kind == "f":
        return values
    return values.astype(float).round().clip(np.iinfo(kind).min, np.iinfo(kind).max)


def _holes(changed: Mask) -> Iterator[tuple[tuple[slice, slice], Mask, Mask]]:
    """For each piece: a box around it and, in that box, the piece and what has not changed."""
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(changed).view(np.uint8))
    for number, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
        box = Box(x, y, x + width, y + height).padded(MARGIN, size_of(changed)).slices
        if not changed[box].all():
            yield box, numbered[box] == number, ~changed[box]


def _depth_in_shape(shape: Mask, known: Mask) -> Plane:
    """Each pixel's distance to the outline, negative outside, with the outline continued where unknown."""
    shape = spread(distance_to(known & ~shape) - distance_to(known & shape), known) > 0
    depth = distance_to(~shape) - distance_to(shape)
    return np.where(known, depth, blur(depth, 1))


def _following(values: Plane, guide: Plane, known: Mask, rim: Mask, width: float) -> Plane:
    """What the values are on average where the guide is alike, to within `width`, shifted to meet the rim."""
    position = (guide - guide[known].min()) * (2 / width)
    steps = position[known].round().astype(int)
    counts, sums = (gaussian_filter1d(np.bincount(steps, each), 1) for each in (known[known], values[known]))
    seen = np.unique(steps)
    usual = np.interp(position, seen, sums[seen] / counts[seen])
    return (usual + spread(values - usual, rim)).astype(np.float32)


def _finer(values: Plane, fill: Plane, known: Mask) -> Plane:
    """Both are in levels of 255.

    Where the fill is within a level or two of a smooth surface through the surroundings, it says no more
    than "go on", so that surface takes its place, with the surroundings' noise.
    """
    random, hole = np.random.default_rng(0), ~known
    dithered = (fill + random.random(fill.shape, np.float32) - 0.5).clip(0, 255)
    beside = spread(blur_within(fill, hole, SMOOTHING), hole)
    alike = known & (np.abs(values.clip(0, 255) - beside).max(axis=2) < 2 * UNSEEN)  # so not a star nearby
    if not (rim := alike & ring(hole, 2)).any():
        return dithered
    mean = blur_within(values, alike, SMOOTHING)
    smooth = spread(mean, rim)
    shown = smooth.clip(0, 255)
    departure = blur_within(np.abs(fill - shown).max(axis=2, keepdims=True).clip(0, 4 * UNSEEN), hole, 2)
    trust = np.clip(departure / UNSEEN - 1, 0, 1)
    noise = _noise_like((values - mean) * alike[..., None], alike, random)
    return smooth + trust * (dithered - shown) + np.sqrt(1 - trust**2) * noise


def _noise_like(sample: Plane, where: Mask, random: np.random.Generator) -> Plane:
    """New noise with the sample's strength, coarseness and colours: its spectrum, with other phases."""
    limit = 4.5 * np.median(np.abs(sample[where]), axis=0)  # three deviations
    phases = np.fft.rfft2(random.standard_normal(where.shape, np.float32))[..., None]
    spectrum = np.fft.rfft2(sample.clip(-limit, limit), axes=(0, 1)) * np.exp(1j * np.angle(phases))
    return np.fft.irfft2(spectrum, where.shape, axes=(0, 1)) / np.sqrt(where.mean(), dtype=np.float32)
