"""Smooth fields from scattered values."""

import cv2
import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.shapes import ring
from eraselora.values.scene import Mask, Pixels

_RELAXATIONS = 6


def spread(values: np.ndarray, known: Mask) -> NDArray[np.float32]:
    """Keep the known values and stretch a membrane over the rest, in time linear in the area."""
    weights = known.astype(np.float32)
    planes = np.atleast_3d(values).astype(np.float32)
    return _spread(planes * weights[..., None], weights).reshape(values.shape)


def _spread(weighted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    height, width = weights.shape
    if max(height, width) == 1:
        return weighted / max(weights.item(), 1e-12)
    half = (width + 1) // 2, (height + 1) // 2
    coarse = _spread(*(cv2.resize(each, half, interpolation=cv2.INTER_AREA) for each in (weighted, weights)))
    field = cv2.resize(coarse, (width, height)).reshape(height, width, -1)
    known = (weights > 0).view(np.uint8)
    fixed = weighted.reshape(field.shape) / np.maximum(weights, 1e-30)[..., None]
    for _ in range(_RELAXATIONS):
        field = cv2.blur(cv2.copyTo(fixed, known, field), (3, 3)).reshape(field.shape)
    return cv2.copyTo(fixed, known, field).reshape(field.shape)


def sampled(values: np.ndarray, places: np.ndarray) -> NDArray[np.float32]:
    """The values nearest to (..., 2) places of x and y. Outside the picture they are 0."""
    x, y = (np.atleast_2d(places[..., axis]).astype(np.float32) for axis in (0, 1))
    return cv2.remap(values.astype(np.float32), x, y, cv2.INTER_NEAREST).reshape(places.shape[:-1])


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def blur_within(values: np.ndarray, within: Mask, sigma: float) -> NDArray[np.float32]:
    """A Gaussian blur of (H, W, channels) values that reads only inside a mask."""
    weights = within.astype(np.float32)
    total = blur(values.astype(np.float32) * weights[..., None], sigma)
    return total.reshape(values.shape) / np.maximum(blur(weights, sigma), 1e-6)[..., None]


def membrane(pixels: Pixels, known: Mask) -> Pixels:
    """The picture, painted over smoothly where it is not known. Only the edge is read, so flat stays flat."""
    smooth = spread(pixels, known & ring(~known, 2)).round().astype(np.uint8)
    return np.where(known[..., None], pixels, smooth)
