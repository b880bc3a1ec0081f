"""Filling a clip: the true background where a nearby frame shows it, and an invented one elsewhere."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from eraselora.analyse.shadows import find_shadows
from eraselora.eraser import Eraser
from eraselora.formats.adapter import Adapter
from eraselora.formats.clips import Frame
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.imaging.shapes import area, grow
from eraselora.values.scene import Instance, Mask, Photo, Pixels, Scene
from eraselora.video.borrowing import Source, borrow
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
    result: Pixels | None = None

    def warp_to(self, other: "_Held") -> np.ndarray:
        return np.linalg.inv(other.pose) @ self.pose


class Filler:
    def __init__(self, eraser: Eraser, seed: int) -> None:
        self.eraser, self.seed = eraser, seed
        self.adaptations = 0
        self._key: tuple[_Held, Scene] | None = None  # the frame that was analysed
        self._adapter: Adapter | None = None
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
            return replace(held.frame, pixels=held.result)

        for frame, mask in marked:
            reach = int(np.clip(WINDOW_BYTES // (4.5 * frame.pixels.nbytes), 2, MAX_REACH))
            ahead.append(self._hold(frame, mask, ahead[-1] if ahead else None))
            if len(ahead) > reach:
                yield finish()
        while ahead:
            yield finish()

    def report(self) -> dict[str, str]:
        invented = f"; where none shows it, {self._models['fill']}" if self._models else ""
        return self._models | {"fill": f"the true background from other frames{invented}"}

    def _hold(self, frame: Frame, mask: Mask, previous: _Held | None) -> _Held:
        hole = mask
        if self.eraser.recipe.shadows:
            small = proxy(frame.pixels)
            target = resize_mask(mask, size_of(small))
            hole = mask | resize_mask(find_shadows(small, target, np.zeros_like(target)).sure, size_of(mask))
        hole = grow(hole, 1 + GROWTH * math.sqrt(area(mask)))
        if previous is None:
            return _Held(frame, mask, hole, 0, np.eye(3))
        motion = camera_motion(previous.frame.pixels, frame.pixels, hole | previous.hole)
        if motion is None:
            return _Held(frame, mask, hole, previous.shot + 1, np.eye(3))
        return _Held(frame, mask, hole, previous.shot, previous.pose @ motion)

    def _filled(self, held: _Held, past: deque[_Held], ahead: deque[_Held]) -> Pixels:
        if not held.hole.any():
            return held.frame.pixels
        others = [other for other in (*past, *ahead) if other.shot == held.shot]
        nearest = sorted(others, key=lambda other: abs(other.frame.time - held.frame.time))
        sources = [Source(other.frame.pixels, other.hole, held.warp_to(other)) for other in nearest]
        # Then what was invented before, oldest first: it has been resampled least. So a fill is
        # made once and then moves with the camera, and cannot flicker.
        sources += [
            Source(other.result, None, held.warp_to(other)) for other in others if other.result is not None
        ]
        feather = max(2, round(GROWTH * math.sqrt(area(held.mask))))
        pixels, unseen = borrow(held.frame.pixels, held.hole, sources, feather)
        return self._invented(held, pixels, unseen) if unseen.any() else pixels

    def _invented(self, held: _Held, pixels: Pixels, unseen: Mask) -> Pixels:
        if self._key is None or not _same_view(held, self._key[0]):
            self._key = held, self.eraser.analyse_marked(Photo(held.frame.pixels), held.mask)
            self._adapter = None
        key, scene = self._key
        instances = [
            Instance(each.tag, _warped(each.mask, held.warp_to(key), size_of(pixels)))
            for each in scene.instances
        ]
        scene = replace(
            scene, photo=Photo(pixels), mask=unseen, instances=instances, completion=None, shadow=None
        )
        result = self.eraser.erase(scene, self.seed, adapter=self._adapter)  # the same seed is the same noise
        if self._adapter is None:
            self._adapter, self._models = result.adapter, result.models
            self.adaptations += result.adapter is not None
        return result.pixels


def _same_view(held: _Held, key: _Held) -> bool:
    return (
        held.shot == key.shot
        and _warped(np.ones_like(key.mask), held.warp_to(key), size_of(key.mask)).mean() > SAME_VIEW
    )


def _warped(mask: Mask, warp: np.ndarray, frame_size: tuple[int, int]) -> Mask:
    """A mask of any size that spans the frame, moved by a warp in the frame's coordinates."""
    scale = np.diag([mask.shape[1] / frame_size[0], mask.shape[0] / frame_size[1], 1])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return (
        cv2.warpPerspective(
            mask.view(np.uint8), scale @ warp @ np.linalg.inv(scale), size_of(mask), flags=flags
        )
        > 0
    )
