"""Carrying straight lines through a hole, so that each part of it is bounded by its own surface."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from eraselora.imaging.shapes import area, distance_to
from eraselora.scene import Labels, Pixels, Region

MAX_LINES = 12
MAX_EDGES = 4  # across one band
SAMPLE = 24  # pixels of a line, on each side of a gap, that are compared and copied


@dataclass(frozen=True, eq=False)
class _Crossing:
    """A band along a line, in the line's own frame: columns run along it."""

    frame: np.ndarray  # from (along, across) to the picture
    gap: slice
    content: np.ndarray
    strength: float


def carry_lines(pixels: Pixels, labels: Labels) -> tuple[Pixels, Labels]:
    """Paint a band across the hole for each line that meets it, and call that band background."""
    pixels, labels = pixels.copy(), labels.copy()
    hole, clean = labels == Region.TARGET, labels == Region.BACKGROUND
    half_width = int(np.clip(math.sqrt(area(hole)) / 20, 4, 9))
    crossings = [
        crossing
        for segment in _segments(pixels, labels)
        for crossing in _crossings(pixels, hole, clean, segment, half_width)
    ]
    for crossing in sorted(crossings, key=lambda each: -each.strength)[:MAX_LINES]:
        frame = crossing.frame.copy()
        frame[:, 2] += crossing.gap.start * frame[:, 0]
        size = pixels.shape[1::-1]
        band = (
            cv2.warpAffine(
                np.ones(crossing.content.shape[:2], np.uint8), frame, size, flags=cv2.INTER_NEAREST
            )
            > 0
        )
        painted = cv2.warpAffine(
            crossing.content, frame, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        free = band & (labels == Region.TARGET)
        if area(free) > 0.3 * area(band & hole):  # else a stronger line has taken its place
            pixels[free], labels[free] = painted[free].clip(0, 255), Region.BACKGROUND
    return pixels, labels


def _segments(pixels: Pixels, labels: Labels) -> list[np.ndarray]:
    """Long line segments in clean background that end near the hole, longest first."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    found = cv2.createLineSegmentDetector().detect(grey)[0]
    to_hole, to_unclean = distance_to(labels == Region.TARGET), distance_to(labels != Region.BACKGROUND)
    kept = []
    for ends in [] if found is None else found.reshape(-1, 2, 2):
        length = float(np.linalg.norm(ends[1] - ends[0]))
        x, y = np.linspace(ends[0], ends[1], 9).round().astype(int).clip(0, np.array(grey.shape[::-1]) - 1).T
        if length >= SAMPLE and to_hole[y, x].min() < length and (to_unclean[y, x] > 2).mean() > 0.6:
            kept.append((length, ends))
    return [ends for _, ends in sorted(kept, key=lambda pair: -pair[0])[:60]]


def _crossings(
    pixels: Pixels, hole: np.ndarray, clean: np.ndarray, ends: np.ndarray, half_width: int
) -> list[_Crossing]:
    reach = math.ceil(math.hypot(*hole.shape))
    along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
    across = np.array([-along[1], along[0]])
    slack = 3  # a line that is extended far may miss its other half by this much
    frame = np.column_stack(
        [along, across, ends.mean(axis=0) - reach * along - (half_width + slack) * across]
    )

    def straightened(array: np.ndarray, interpolation: int) -> np.ndarray:
        size = (2 * reach, 2 * (half_width + slack) + 1)
        return cv2.warpAffine(array, frame, size, flags=interpolation | cv2.WARP_INVERSE_MAP)

    band = straightened(pixels, cv2.INTER_CUBIC).astype(np.float32)
    gap_columns = straightened(hole.view(np.uint8), cv2.INTER_NEAREST)[slack:-slack].any(axis=0)
    clean_columns = straightened(clean.view(np.uint8), cv2.INTER_NEAREST)[slack:-slack].min(axis=0)
    steps = np.flatnonzero(np.diff(gap_columns, prepend=False, append=False)).reshape(-1, 2)

    crossings = []
    for start, stop in steps.tolist():
        before = [column for column in range(max(0, start - SAMPLE), start) if clean_columns[column]]
        after = [column for column in range(stop, min(2 * reach, stop + SAMPLE)) if clean_columns[column]]
        # Where the hole meets another object or the photo's edge, the line has one end to go by.
        before, after = (own if len(own) >= 6 else other for own, other in ((before, after), (after, before)))
        if (
            len(before) < 6
            or min(abs(start - reach), abs(stop - reach)) > np.linalg.norm(ends[1] - ends[0]) + SAMPLE
        ):
            continue
        bridge = _bridge(band[:, before], band[:, after], stop - start, slack)
        if bridge is not None:
            moved = frame.copy()
            moved[:, 2] += slack * across
            crossings.append(_Crossing(moved, slice(start, stop), *bridge))
    return crossings


def _bridge(
    before: np.ndarray, after: np.ndarray, length: int, slack: int
) -> tuple[np.ndarray, float] | None:
    """What lies between two stretches of a band, and their contrast; None unless they show one line."""
    rows = len(before) - 2 * slack
    first, second = np.median(before, axis=1), np.median(after, axis=1)

    def mismatch(shifts: tuple[int, int]) -> float:
        difference = first[shifts[0] : shifts[0] + rows] - second[shifts[1] : shifts[1] + rows]
        return float(np.square(difference - 0.7 * difference.mean(axis=0)).mean()) + abs(
            shifts[0] - shifts[1]
        )

    options = range(2 * slack + 1)
    shifts = min(
        [*((slack, other) for other in options), *((other, slack) for other in options)], key=mismatch
    )
    contrast = min(
        float(side[shift : shift + rows].var(axis=0).mean())
        for side, shift in zip((first, second), shifts, strict=True)
    )
    wobble = float(np.square(before - first[:, None]).mean() + np.square(after - second[:, None]).mean()) / 2
    grey = first.mean(axis=1)
    stripes = np.count_nonzero(np.diff(grey > grey.mean())) > MAX_EDGES  # a texture, which patches do better
    if stripes or contrast < 9 or mismatch(shifts) > 0.6 * contrast or wobble > 1.5 * contrast:
        return None

    progress = np.linspace(0, 1, length, dtype=np.float32)
    # Slide each side's profile so that the line runs straight from one end to the other.
    drift = (shifts[1] - shifts[0]) * progress
    row = np.arange(rows, dtype=np.float32)[:, None] + slack
    start, end = (
        cv2.remap(
            side[:, None],
            np.zeros((rows, length), np.float32),
            row - offset,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for side, offset in ((first, drift), (second, drift - drift[-1]))
    )
    return start + (end - start) * progress[:, None], contrast
