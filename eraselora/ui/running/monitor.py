"""Collecting a job's progress into what the page shows of it: a status line, a preview and charts."""

import io
import secrets
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eraselora import Progress
from eraselora.imaging.overlays import heat_map
from eraselora.ui import ON_ZEROGPU
from eraselora.ui.templates import fragments

LOSSES = {"recon": "reconstruction", "align": "alignment", "div": "diversity"}
TITLES = {
    "analyse": "Finding the objects in the photo",
    "draft": "Filling in a draft",
    "wait": "Waiting for a GPU" if ON_ZEROGPU else "Preparing the model",
    "reanalyse": "Looking again, with the large models",
    "adapt": "Learning the background",
    "sample": "Painting the gap",
    "choose": "Choosing the best fill",
}


@dataclass
class Monitor:
    stage: str = ""
    status: str = ""
    preview: tuple[str, bytes] | None = None  # a key for its address, and a JPEG
    losses: list[dict[str, float]] = field(default_factory=list)
    analysed: Any = None  # the step that it runs on, once that has its breakdown
    explaining: bool = False  # that breakdown is newer than the preview
    _puzzle: str = ""
    _maps: str = ""
    _began: tuple[int, float] = (0, 0.0)  # the step and the time of the stage's first report

    def take(self, progress: Progress) -> None:
        if progress.stage != self.stage:
            self.stage, self._began = progress.stage, (progress.step, time.monotonic())
        if progress.losses:
            self.losses.append(progress.losses)
        if preview := progress.preview:
            preview.save(content := io.BytesIO(), "JPEG", quality=88)
            self.preview = secrets.token_hex(8), content.getvalue()
            self.explaining = False
        if preview and progress.puzzle:
            maps = {tag: heat_map(np.asarray(preview), each) for tag, each in progress.tag_maps.items()}
            self._puzzle, self._maps = fragments.puzzle(progress.puzzle, maps), fragments.attention(maps)
        steps, done = 0 if self.stage == "draft" else progress.steps, progress.step - self._began[0]
        left = (time.monotonic() - self._began[1]) / done * (steps - progress.step) if done > 0 else None
        self.status = fragments.status(TITLES[self.stage], progress.step, steps, left)

    def explain(self, analysed: Any) -> None:
        self.analysed, self.explaining = analysed, True

    def charts(self) -> str:
        """The losses are smoothed, since each step draws its own noise level."""
        curves = {}
        for name, title in LOSSES.items():
            if len(values := [each[name] for each in self.losses if name in each]) > 1:
                window = np.ones(1 + len(values) // 8)
                curves[title] = np.convolve(values, window / len(window), "valid").tolist()
        return fragments.learning(curves, self._puzzle) + self._maps
