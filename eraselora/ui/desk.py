"""All of one visitor's state. The page shows `step`, and every change is a new step in one history."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from eraselora import Adapter, EraseError, Scene
from eraselora.analyse.corrections import Correction
from eraselora.imaging.shapes import Box, share
from eraselora.ui.card import card_of
from eraselora.ui.choices import Choices
from eraselora.ui.host import Work
from eraselora.ui.lane import Job
from eraselora.ui.marks import Marks
from eraselora.ui.picture import Patch, Picture
from eraselora.ui.scratch import KEPT_SECONDS
from eraselora.ui.shelf import Kept, Shelf
from eraselora.values.scene import Photo
from eraselora.values.verdict import Verdict

MOST_STEPS = 200
DESK_BYTES = 10**9  # on disk; beyond them, a visitor's oldest steps are forgotten
ALL_BYTES = 10 * 10**9  # beyond them, the visitors who have been away longest are
MOST_DESKS = 2000
MENDS = 0.7  # of the marks lie in the last fill: then they ask for that part again
NO_PHOTO = "There is no photo on this page; choose one, or try an example."


@dataclass(frozen=True, eq=False)
class Breakdown:
    """`settled` means that no better analysis is to come."""

    scene: Kept[Scene]  # without its photo
    settled: bool
    card: dict[str, Any]


@dataclass(eq=False)
class Erasure:
    """One erase. It is shown once its best fill is pasted, and the others join it after that."""

    source: "Step"
    choices: Choices
    variants: list[Kept[Patch]]
    box: Box
    models: dict[str, str]
    notes: list[str]
    verdicts: list[Verdict]  # one for each variant, including those that have not joined yet
    losses: list[dict[str, float]] = field(default_factory=list)
    adapter: Kept[Adapter] | None = None  # that it was sampled through
    charts: str = ""
    stand_in: bool = False  # it is only the draft, because the GPU call failed
    complete: bool = True


@dataclass(frozen=True, eq=False)
class Step:
    picture: Picture
    marks: Kept[Marks] | None = None
    belongings: tuple[str, ...] = ()  # the names of what is worn or held, among the marks
    mends: bool = False
    breakdown: Breakdown | None = None  # of these marks
    corrections: tuple[Kept[Correction], ...] = ()  # are about the picture, so they outlast the marks
    erased: Erasure | None = None  # the last erase in the picture

    @property
    def subject(self) -> "Step":
        """The step that the breakdown on the page is about."""
        return self.erased.source if self.erased and not self.marks else self

    @property
    def erasure(self) -> Erasure:
        if self.erased is None:
            raise EraseError("There is no result yet; erase something first.")
        return self.erased

    @property
    def verdict(self) -> Verdict:
        """On the variant that the picture shows."""
        pairs = zip(self.erasure.variants, self.erasure.verdicts, strict=False)
        return next(verdict for variant, verdict in pairs if variant in self.picture.patches)

    def load_marks(self) -> Marks:
        return self.marks.get() if self.marks else Marks.none(self.picture.size)

    def load_work(self) -> Work:
        shown, breakdown = self.picture.load(), self.breakdown
        photo = Photo(shown.pixels, alpha=shown.alpha, wraps=shown.original.wraps)
        scene = replace(breakdown.scene.get(), photo=photo) if breakdown else None
        corrections = tuple(each.get() for each in self.corrections)
        return Work(photo, self.load_marks().mask, scene, bool(breakdown and breakdown.settled), corrections)

    def with_marks(self, marks: Marks, shelf: Shelf) -> Self:
        mask, last = marks.mask, self.erased
        return replace(
            self,
            marks=shelf.keep(Marks(marks.painted, marks.picks)) if mask.any() else None,
            belongings=tuple(dict.fromkeys(pick.object.tag for pick in marks.picks if pick.owner)),
            mends=bool(last and share(mask, last.variants[0].get().where) > MENDS),
            breakdown=None,
        )

    def with_scene(self, scene: Scene, shelf: Shelf, *, settled: bool) -> Self:
        bare = replace(scene, photo=Photo(scene.photo.rgb[:0]))
        return replace(self, breakdown=Breakdown(shelf.keep(bare), settled, card_of(scene)))


@dataclass(frozen=True)
class Learnt:
    """The visitor's own adapter, and all that it depends on."""

    adapter: Kept[Adapter]
    photo: str
    choices: Choices
    corrections: tuple[Kept[Correction], ...]


class Desk:
    def __init__(self, shelf: Shelf, choices: Choices) -> None:
        self.shelf, self.choices = shelf, choices
        self.past: deque[Step] = deque(maxlen=MOST_STEPS)  # ends with the current step
        self.future: list[Step] = []
        self.job: Job | None = None
        self.learnt: Learnt | None = None
        self.names: tuple[str, list[str]] = "", []  # a picture's key, and the kinds found in it
        self.done: deque[str] = deque(maxlen=32)  # actions, so that one sent twice counts once
        self.lock, self.seen = threading.RLock(), time.monotonic()

    @property
    def step(self) -> Step:
        if not self.past:
            raise EraseError(NO_PHOTO)
        return self.past[-1]

    def steps(self) -> Iterator[Step]:
        return iter([*reversed(self.past), *self.future])

    def advance(self, step: Step) -> None:
        self.stop()
        self.future.clear()
        self.past.append(step)
        while len(self.past) > 2 and self.shelf.size > DESK_BYTES:
            self.past.popleft()

    def undo(self) -> None:
        if len(self.past) > 1:
            self.stop()
            self.future.append(self.past.pop())

    def redo(self) -> None:
        if self.future:
            self.stop()
            self.past.append(self.future.pop())

    def stop(self) -> None:
        """An erase belongs to the step that it began on, so leaving that step cancels it."""
        if self.job:
            self.job.cancel()
        self.job = None


class Desks:
    """By an id that only the visitor's own tab knows."""

    def __init__(self, folder: Path, defaults: Choices, capacity: int = ALL_BYTES) -> None:
        self._folder, self._defaults, self._capacity = folder, defaults, capacity
        self._desks: dict[str, Desk] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Desk:
        """An unknown visitor gets an empty desk, which is remembered only once it is `put`."""
        desk = self._desks.get(name) or self.empty()
        desk.seen = time.monotonic()
        return desk

    def empty(self) -> Desk:
        return Desk(Shelf(self._folder), self._defaults)

    def put(self, name: str, desk: Desk) -> None:
        with self._lock:
            self._desks[name], desk.seen = desk, time.monotonic()
        self.sweep()

    def sweep(self) -> None:
        with self._lock:
            room, oldest = self._capacity, time.monotonic() - KEPT_SECONDS
            for place, (name, desk) in enumerate(sorted(self._desks.items(), key=lambda each: -each[1].seen)):
                room -= desk.shelf.size
                if (room < 0 and place) or place >= MOST_DESKS or desk.seen < oldest:
                    self._desks.pop(name).stop()
