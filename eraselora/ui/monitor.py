"""Turning a stream of progress into what the page shows of it."""

import time
from dataclasses import dataclass, field

from eraselora.ui import fragments
from eraselora.values.progress import Progress
from eraselora.values.scene import Pixels

TITLES = {"draft": "Filling in a draft", "adapt": "Learning the background", "sample": "Painting the gap"}
REDRAW_SECONDS = 0.3


@dataclass
class Monitor:
    photo: Pixels
    losses: list[dict[str, float]] = field(default_factory=list)
    _maps: str = ""
    _puzzle: str = ""
    _stage: tuple[str, int, float] = ("", 0, 0.0)  # its name, and the step and time of its first event
    _drawn: float = 0.0

    def take(self, event: Progress) -> bool:
        """Note an event, and say whether the page should be redrawn."""
        now = time.monotonic()
        if event.losses:
            self.losses.append(event.losses)
        if event.tag_maps:
            self._maps = fragments.tag_maps(event.tag_maps, self.photo)
        if event.puzzle:
            self._puzzle = fragments.puzzle(event.puzzle, list(event.tag_maps))
        if event.stage != self._stage[0]:
            self._stage = event.stage, event.step, now
        elif not event.preview and now < self._drawn + REDRAW_SECONDS:
            return False
        self._drawn = now
        return True

    def status(self, event: Progress) -> str:
        if event.stage == "draft":
            return fragments.status(TITLES["draft"])
        _, first, started = self._stage
        pace = (time.monotonic() - started) / (event.step - first) if event.step > first else None
        return fragments.status(
            TITLES[event.stage], event.step, event.steps, pace and pace * (event.steps - event.step)
        )

    def charts(self) -> str:
        return fragments.loss_curves(self.losses) + self._puzzle + self._maps
