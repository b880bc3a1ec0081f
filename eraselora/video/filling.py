"""Filling a clip: the true background where a nearby frame shows it, and an invented one elsewhere."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np

from eraselora.analyse.shadows import find_shadows
from eraselora.eraser import Eraser
from eraselora.formats.adapter import Adapter
from eraselora.formats.clips import Frame
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import area, grow
from eraselora.values.scene import Mask, Photo, Pixels
from eraselora.values.sizes import resize_mask, size_of
from eraselora.video.borrowing import Source, borrow
from eraselora.video.breakdown import ANALYSE_EVERY, TrackedScene
from eraselora.video.motion import camera_motion

MAX_REACH = 48  # frames to look ahead, and back
WINDOW_BYTES = 1_500_000_000  # large frames shorten the reach
GROWTH = 0.07  # of the square root of the mask's area; motion blur smears an object's edge
SAME_VIEW = 0.3  # of the adapted frame must still be in sight, or the scene counts as changed


@dataclass(eq=False)
class _Held:
    frame: Frame
    mask: Mask
    hole: Mask
    shot: int
    pose: np.ndarray  # from this frame's coordinates to those of its shot's first
    breakdown: TrackedScene | None
    result: Pixels | None = None

    def warp_to(self, other: "_Held") -> np.ndarray:
        return np.linalg.inv(other.pose) @ self.pose


class Filler:
    def __init__(self, eraser: Eraser, seed: int) -> None:
        self.eraser, self.seed = eraser, seed
        self._adapted: tuple[_Held, Adapter | None] | None = None
        self._models: dict[str, str] = {}

    def fill(self, marked: Iterable[tuple[Frame, Mask]]) -> Iterator[Frame]:
        past: deque[_Held] = deque()
        ahead: deque[_Held] = deque()
        reach = 0

        def finish() -> Frame:
            held = ahead.popleft()
            held.result = self._filled(held, past, ahead)
            past.append(held)
            if len(past) > reach:
                past.popleft()
            changed = held.hole | (held.result != held.frame.pixels).any(axis=2)
            return replace(held.frame, pixels=held.result, changed=changed)

        for frame, mask in marked:
            reach = int(np.clip(WINDOW_BYTES // (6 * frame.pixels.nbytes), 2, MAX_REACH))
            ahead.append(self._hold(frame, mask, ahead[-1] if ahead else None))
            if len(ahead) > reach:
                yield finish()
        while ahead:
            yield finish()

    def report(self) -> dict[str, str]:
        invented = f"; where none shows it, {self._models['fill']}" if "fill" in self._models else ""
        return self._models | {"fill": f"the true background from other frames{invented}"}

    def _hold(self, frame: Frame, mask: Mask, previous: _Held | None) -> _Held:
        shot, pose, breakdown = previous.shot + 1 if previous else 0, np.eye(3), None
        margin = 1 + GROWTH * math.sqrt(area(mask))
        if previous:
            ignored = grow(mask, margin) | previous.hole
            if (motion := camera_motion(previous.frame.pixels, frame.pixels, ignored)) is not None:
                shot, pose = previous.shot, previous.pose @ motion
                breakdown = previous.breakdown and previous.breakdown.next(frame.pixels, motion)
        if mask.any() and (breakdown is None or breakdown.age >= ANALYSE_EVERY):
            breakdown = TrackedScene.of(self.eraser, frame.pixels, mask)
            self._models |= breakdown.scene.models
        if breakdown is None:
            return _Held(frame, mask, mask, shot, pose, None)

        hole, size = mask, size_of(mask)
        if self.eraser.recipe.shadows:
            small = proxy(frame.pixels)
            cast = find_shadows(small, resize_mask(mask, size_of(small)), breakdown.objects(size_of(small)))
            hole = mask | resize_mask(cast.sure, size)
        return _Held(frame, mask, grow(hole, margin), shot, pose, breakdown)

    def _filled(self, held: _Held, past: deque[_Held], ahead: deque[_Held]) -> Pixels:
        if not held.hole.any():
            return held.frame.pixels
        others = [other for other in (*past, *ahead) if other.shot == held.shot]
        nearest = sorted(others, key=lambda other: abs(other.frame.time - held.frame.time))
        # Then what was invented before, oldest first: it has been resampled least. So a fill is
        # made once and then moves with the camera, and cannot flicker.
        sources = chain(
            (
                Source(other.frame.pixels, other.hole | self._passing(other), held.warp_to(other))
                for other in nearest
            ),
            (
                Source(other.result, self._passing(other) & ~other.hole, held.warp_to(other))
                for other in others
                if other.result is not None
            ),
        )
        feather = max(2, round(GROWTH * math.sqrt(area(held.mask))))
        kept = self._passing(held) & ~held.mask
        pixels, unseen = borrow(held.frame.pixels, held.hole, sources, feather, kept)
        return self._invented(held, pixels, unseen) if unseen.any() else pixels

    def _passing(self, held: _Held) -> Mask:
        """The non-targets that move. One that stands still is what the target really hides."""
        if not (self.eraser.recipe.exclusion and held.breakdown and held.breakdown.moving):
            return np.zeros_like(held.mask)
        return grow(held.breakdown.objects(size_of(held.mask), held.breakdown.moving), 3)

    def _invented(self, held: _Held, pixels: Pixels, unseen: Mask) -> Pixels:
        assert held.breakdown is not None
        scene = replace(
            held.breakdown.scene, photo=Photo(pixels), mask=unseen, instances=held.breakdown.instances
        )
        scene = replace(scene, completion=None, shadow=None, surfaces=[])
        adapter = self._adapted[1] if self._adapted and _same_view(held, self._adapted[0]) else None
        # The same seed, prompt and guidance in every frame, or the fill would flicker.
        scene = replace(scene, background=adapter.tags) if adapter and adapter.tags else scene
        result = self.eraser.erase(scene, self.seed, adapter=adapter, samples=1)
        if adapter is None:
            self._adapted, self._models = (held, result.adapter), result.models
        return result.pixels


def _same_view(held: _Held, key: _Held) -> bool:
    flags, everywhere = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, np.ones(key.mask.shape, np.uint8)
    seen = cv2.warpPerspective(everywhere, held.warp_to(key), size_of(everywhere), flags=flags)
    return held.shot == key.shot and seen.mean() > SAME_VIEW
