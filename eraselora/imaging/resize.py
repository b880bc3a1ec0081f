"""Changing the size of pixels, masks and labels. Sizes are (width, height)."""

import cv2
import numpy as np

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
