"""Changing the size of pixels, masks and labels. Sizes are (width, height)."""

import cv2
import numpy as np

from eraselora.imaging.shapes import Box
from eraselora.values.scene import Labels, Mask, Region

Size = tuple[int, int]
PROXY_SIDE = 1280  # analysis, previews and the editor work on a copy of at most this size


def size_of(array: np.ndarray) -> Size:
    return array.shape[1], array.shape[0]


def fitted(size: Size, longest: int) -> Size:
    """`size`, reduced if need be so that no side exceeds `longest`."""
    scale = min(1, longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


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


def resize_mask(mask: Mask, size: Size) -> Mask:
    """Enlarge with smooth edges, or reduce without losing thin parts."""
    if size == size_of(mask):
        return mask
    if size > size_of(mask):
        return cv2.resize(mask.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_LINEAR) > 127
    return cv2.resize(mask.view(np.uint8) * np.uint16(65535), size, interpolation=cv2.INTER_AREA) > 0


def resize_labels(labels: Labels, size: Size) -> Labels:
    """When reducing, a pixel takes the lowest label that it covers."""
    resized = np.full(size[::-1], Region.BACKGROUND, np.uint8)
    for region in (Region.NON_TARGET, Region.TARGET):
        resized[resize_mask(labels == region.value, size)] = region
    return resized
