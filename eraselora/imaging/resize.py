"""Changing the size of pixels and labels."""

import cv2
import numpy as np

from eraselora.imaging.shapes import Box
from eraselora.values.scene import Labels, Region
from eraselora.values.sizes import PROXY_SIDE, Size, fitted, resize_mask, size_of


def resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    if size == size_of(pixels):
        return pixels
    return cv2.resize(
        pixels, size, interpolation=cv2.INTER_AREA if size < size_of(pixels) else cv2.INTER_CUBIC
    )


def proxy(pixels: np.ndarray, longest: int = PROXY_SIDE) -> np.ndarray:
    return resize(pixels, fitted(size_of(pixels), longest))


def reframed(pixels: np.ndarray, box: Box, wanted: Box, size: Size) -> np.ndarray:
    """From a picture of `box`, one of `wanted` at `size`. Both boxes lie in the same photo."""
    place = box.inside(wanted)
    scale = np.divide(size, wanted.size)
    scaled = resize(pixels, tuple(np.maximum(1, scale * box.size).round().astype(int).tolist()))
    left, top = (scale * place[:2]).round()
    shift = np.array([[1, 0, left], [0, 1, top]])
    return cv2.warpAffine(scaled, shift, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def resize_labels(labels: Labels, size: Size) -> Labels:
    """When reducing, a pixel takes the lowest label that it covers."""
    resized = np.full(size[::-1], Region.BACKGROUND, np.uint8)
    for region in (Region.NON_TARGET, Region.TARGET):
        resized[resize_mask(labels == region.value, size)] = region
    return resized
