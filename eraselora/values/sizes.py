"""The size that a scene's masks share, and bringing a mask to any size. Sizes are (width, height)."""

import cv2
import numpy as np
from numpy.typing import NDArray

Size = tuple[int, int]
PROXY_SIDE = 1280  # the analysis works on the proxy: a copy of the photo whose sides are at most this


def size_of(array: np.ndarray) -> Size:
    return array.shape[1], array.shape[0]


def fitted(size: Size, longest: int = PROXY_SIDE) -> Size:
    """`size`, reduced if need be so that no side exceeds `longest`."""
    scale = min(1, longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize_mask(mask: NDArray[np.bool_], size: Size) -> NDArray[np.bool_]:
    """Enlarge with smooth edges, or reduce without losing thin parts."""
    if size == size_of(mask):
        return mask
    if size > size_of(mask):
        return cv2.resize(mask.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_LINEAR) > 127
    return cv2.resize(mask.view(np.uint8) * np.uint16(65535), size, interpolation=cv2.INTER_AREA) > 0
