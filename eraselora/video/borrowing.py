"""Filling a frame's hole with what other frames show there."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from eraselora.imaging.interpolate import blur_within, spread
from eraselora.imaging.shapes import Box, area, distance_to, ring
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import size_of

MISMATCH = 14  # grey levels around the hole; more means parallax, or something else in the way
PROBES = 1500


@dataclass(frozen=True, eq=False)
class Source:
    """Another frame. `warp` takes this frame's coordinates to its own."""

    pixels: Pixels
    hidden: Mask  # where it does not show the background
    warp: np.ndarray


def borrow(
    pixels: Pixels, hole: Mask, sources: Iterable[Source], feather: int, kept: Mask
) -> tuple[Pixels, Mask]:
    """The frame with the earliest sources that see each pixel blended in, and what none of them sees.

    `kept` is neither changed nor compared with.
    """
    box = Box.around(hole).padded(4 * feather, size_of(pixels))
    own, gap = pixels[box.slices].astype(np.float32), hole[box.slices]
    free = ~kept[box.slices]
    rim, opacity = ring(gap, 3 * feather) & free, np.clip(1 - distance_to(gap) / feather, 0, 1) * free
    total, covered = np.zeros_like(own), np.zeros_like(opacity)
    wanted, probes = opacity > 0, np.argwhere(rim)[:: 1 + area(rim) // PROBES]
    for source in sources:
        # A few points around the hole say whether this frame agrees, before any of it is resampled.
        seen, colours = _sample(source, probes[:, ::-1] + box[:2])
        if area(seen) <= 0.05 * len(probes):
            continue
        difference = (own[tuple(probes.T)] - colours)[seen]
        offset = np.median(difference, axis=0)  # exposure drifts
        if np.abs(difference - offset).mean() > MISMATCH:
            continue
        part = Box.around(wanted).padded(3 * feather, box.size)
        aligned, seen = _aligned(source, part.moved(*box[:2]))
        weight = np.minimum(distance_to(~seen) / feather, 1 - covered[part.slices])
        total[part.slices] += weight[..., None] * (aligned + offset)
        covered[part.slices] += weight
        if not (wanted := wanted & (covered < 0.999)).any():
            break

    known = covered > 0.25
    content = total / np.maximum(covered, 1e-6)[..., None]
    if (seam := rim & known).any():
        content += spread(blur_within((own - content).clip(-12, 12), seam, 2 * feather), seam)
    filled, unseen = pixels.copy(), np.zeros_like(hole)
    filled[box.slices] = (own + (opacity * known)[..., None] * (content - own)).clip(0, 255).round()
    unseen[box.slices] = gap & free & ~known
    return filled, unseen


def _sample(source: Source, points: np.ndarray) -> tuple[Mask, np.ndarray]:
    """Whether the source shows the background at each (x, y), and its colour there."""
    if not len(points):
        return np.zeros(0, bool), points
    places = cv2.perspectiveTransform(points[None].astype(np.float32), source.warp)
    hidden = cv2.remap(source.hidden.view(np.uint8), places, None, cv2.INTER_NEAREST, borderValue=1)
    return hidden[0] == 0, cv2.remap(source.pixels, places, None, cv2.INTER_LINEAR)[0]


def _aligned(source: Source, box: Box) -> tuple[Pixels, Mask]:
    warp = source.warp @ np.array([[1, 0, box.left], [0, 1, box.top], [0, 0, 1]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    content = cv2.warpPerspective(source.pixels, warp, box.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    hidden = cv2.warpPerspective(source.hidden.view(np.uint8), warp, box.size, flags=flags, borderValue=1)
    return content, hidden == 0
