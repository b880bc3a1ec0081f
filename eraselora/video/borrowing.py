"""Filling a frame's hole with what other frames show there."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from eraselora.imaging.interpolate import blur_within, spread
from eraselora.imaging.resize import size_of
from eraselora.imaging.shapes import Box, area, distance_to, ring
from eraselora.values.scene import Mask, Pixels

MISMATCH = 14  # grey levels around the hole; more means parallax, or something else in the way


@dataclass(frozen=True, eq=False)
class Source:
    """Another frame. `warp` takes this frame's coordinates to its own."""

    pixels: Pixels
    hole: Mask | None
    warp: np.ndarray


def borrow(pixels: Pixels, hole: Mask, sources: Iterable[Source], feather: int) -> tuple[Pixels, Mask]:
    """The frame with the earliest sources that see each pixel blended in, and what none of them sees."""
    box = Box.around(hole).padded(4 * feather, size_of(pixels))
    own, gap = pixels[box.slices].astype(np.float32), hole[box.slices]
    rim, opacity = ring(gap, 3 * feather), np.clip(1 - distance_to(gap) / feather, 0, 1)
    total, covered = np.zeros_like(own), np.zeros_like(opacity)
    for source in sources:
        content, seen = _aligned(source, box)
        shared, weight = rim & seen, np.minimum(distance_to(~seen) / feather, 1 - covered)
        if area(shared) < 0.05 * area(rim) or not weight[opacity > 0].any():
            continue
        offset = np.median((own - content)[shared], axis=0)  # exposure drifts
        if np.abs(own - content - offset)[shared].mean() > MISMATCH:
            continue
        total += weight[..., None] * (content + offset)
        covered += weight
        if covered[opacity > 0].min() > 0.999:
            break

    known = covered > 0.25
    content = total / np.maximum(covered, 1e-6)[..., None]
    if (seam := rim & known).any():
        content += spread(blur_within((own - content).clip(-12, 12), seam, 2 * feather), seam)
    filled, unseen = pixels.copy(), np.zeros_like(hole)
    filled[box.slices] = (own + (opacity * known)[..., None] * (content - own)).clip(0, 255).round()
    unseen[box.slices] = gap & ~known
    return filled, unseen


def _aligned(source: Source, box: Box) -> tuple[np.ndarray, Mask]:
    warp = source.warp @ np.array([[1, 0, box.left], [0, 1, box.top], [0, 0, 1]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    content = cv2.warpPerspective(source.pixels, warp, box.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    hole = np.zeros(source.pixels.shape[:2], bool) if source.hole is None else source.hole
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    hidden = cv2.warpPerspective(hole.view(np.uint8), warp, box.size, flags=flags, borderValue=1)
    return content.astype(np.float32), hidden == 0
