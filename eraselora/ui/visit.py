"""What one visitor has on the page."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from eraselora.analyse.corrections import Correction
from eraselora.result import Result
from eraselora.ui.choices import Choices
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask, Photo, Scene

UNDO_DEPTH = 8
UNDO_PIXELS = 100_000_000  # of results, beyond the newest step


@dataclass(frozen=True, eq=False)
class Work:
    """One state of the job. `settled` means that no better analysis is to come."""

    photo: Photo
    mask: Mask
    scene: Scene | None = None
    settled: bool = False
    corrections: tuple[Correction, ...] = ()
    result: Result | None = None
    choices: Choices | None = None  # that gave the result
    stand_in: bool = False  # the result is only the draft, because the GPU call failed

    @classmethod
    def on(cls, photo: Photo) -> "Work":
        return cls(photo, np.zeros(photo.rgb.shape[:2], bool))

    @classmethod
    def of(cls, scene: Scene) -> "Work":
        return cls(scene.photo, scene.mask, scene, settled=True)

    def with_mask(self, mask: Mask) -> "Work":
        """A new mask needs a new breakdown; the corrections are about the photo, and stay."""
        return (
            self if np.array_equal(mask, self.mask) else Work(self.photo, mask, corrections=self.corrections)
        )

    def with_scene(self, scene: Scene, *, settled: bool) -> "Work":
        return replace(self, scene=scene, mask=scene.mask, settled=settled)


@dataclass
class Visit:
    current: Work | None = None
    history: deque[Work] = field(default_factory=lambda: deque(maxlen=UNDO_DEPTH))
    corner: tuple[int, int] | None = None  # the first click of a box
    job: str | None = None  # the running erase
    share: tuple[str, str] | None = None  # a link's id, and the key that deletes it

    @property
    def work(self) -> Work:
        if self.current is None:
            raise EraseError("There is no photo on this page; upload one or pick an example.")
        return self.current

    def begin(self, work: Work) -> None:
        self.current, self.corner, self.share = work, None, None
        self.history.clear()

    def advance(self, work: Work) -> None:
        """Take a step that can be undone."""
        if work is not self.work:
            self.history.append(self.work)
            self.current = work
        while len(self.history) > 1 and sum(each.mask.size for each in self.history) > UNDO_PIXELS:
            self.history.popleft()

    def undo(self) -> None:
        if self.history:
            self.current, self.corner = self.history.pop(), None
