"""An eraser as the page uses it. Arguments and answers can be pickled, so it may live in any process."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from PIL import Image

from eraselora import Eraser, Progress, Result, Scene
from eraselora.analyse.corrections import Correction, corrected
from eraselora.compose.canvas import Canvas
from eraselora.fill.draft import sketch
from eraselora.imaging.shapes import Box
from eraselora.ui.choices import Choices
from eraselora.ui.visit import Work
from eraselora.values.scene import Labels, Mask, Photo, Pixels
from eraselora.values.settings import DINOV2

if TYPE_CHECKING:
    from eraselora.research.evaluation.similarity import Similarity

Step = Scene | Progress | Result


class Host:
    def __init__(self, eraser: Eraser) -> None:
        self.eraser, self._analysing = eraser, threading.Lock()

    def load(self) -> None:
        self.eraser.load()

    def stream(self, work: Work, runs: Sequence[Choices], **options: Any) -> Generator[Step, None, None]:
        """The scene, if the work has none, and then `Eraser.stream` with those options for each run."""
        if (scene := work.scene) is None:
            with self._analysing:
                scene = self.correct(self.eraser.analyse_marked(work.photo, work.mask), work.corrections)
            yield scene
        for choices in runs:
            changes = choices.recipe_changes()
            with closing(self.eraser.stream(scene, choices.seed, **options, **changes)) as events:
                for event in events:
                    yield replace(event, adapter=None) if isinstance(event, Result) else event

    def correct(self, scene: Scene, corrections: Sequence[Correction]) -> Scene:
        return corrected(scene, corrections, self.eraser.analyst.locator)

    def prepare(self, photo: Pixels) -> None:
        self.eraser.analyst.prepare(Photo(photo))

    def pick(self, photo: Pixels, x: int, y: int) -> Mask:
        return self.eraser.analyst.locator.segmenter.pick(photo, x, y)

    def outline(self, photo: Pixels, box: Box) -> Mask:
        return self.eraser.analyst.locator.segmenter.outline(photo, [box])[0]

    def sketch(self, photo: Pixels, mask: Mask) -> Image.Image:
        canvas = Canvas(photo, Scene(Photo(photo), mask).labels)
        return canvas.preview(sketch(canvas))

    def similarity(self, photo: Pixels, result: Pixels, labels: Labels) -> dict[str, float]:
        return self._similarity(photo, result, labels)

    @cached_property
    def _similarity(self) -> "Similarity":
        import torch

        from eraselora.research.evaluation.similarity import Similarity

        return Similarity(DINOV2, torch.device("cpu"))
