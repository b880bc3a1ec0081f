"""What the page asks of a model outside its one GPU call. Arguments and answers can be pickled."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from PIL import Image

from eraselora import Eraser, Progress, Result, Scene
from eraselora.compose.canvas import Canvas
from eraselora.corrections import Correction, corrected
from eraselora.fill.draft import sketch
from eraselora.imaging.shapes import Box
from eraselora.scene import Labels, Mask, Photo, Pixels
from eraselora.settings import DINOV2

if TYPE_CHECKING:
    from eraselora.evaluation.similarity import Similarity


class Light:
    def __init__(self, eraser: Eraser) -> None:
        self.eraser, self._analysing = eraser, threading.Lock()

    def load(self) -> None:
        self.eraser.load()

    def prepare(self, photo: Pixels) -> None:
        self.eraser.analyst.prepare(Photo(photo))

    def pick(self, photo: Pixels, x: int, y: int) -> Mask:
        return self.eraser.analyst.locator.segmenter.pick(photo, x, y)

    def outline(self, photo: Pixels, box: Box) -> Mask:
        return self.eraser.analyst.locator.segmenter.outline(photo, [box])[0]

    def analyse(self, photo: Photo, mask: Mask, corrections: Sequence[Correction]) -> Scene:
        with self._analysing:
            return self.correct(self.eraser.analyse_marked(photo, mask), corrections)

    def correct(self, scene: Scene, corrections: Sequence[Correction]) -> Scene:
        return corrected(scene, corrections, self.eraser.analyst.locator)

    def sketch(self, photo: Pixels, mask: Mask) -> Image.Image:
        canvas = Canvas(photo, Scene(Photo(photo), mask).labels)
        return canvas.preview(sketch(canvas))

    def stream(self, scene: Scene, seed: int, **options: Any) -> Iterator[Progress | Result]:
        return self.eraser.stream(scene, seed, **options)

    def similarity(self, photo: Pixels, result: Pixels, labels: Labels) -> dict[str, float]:
        return self._similarity(photo, result, labels)

    @cached_property
    def _similarity(self) -> "Similarity":
        import torch

        from eraselora.evaluation.similarity import Similarity

        return Similarity(DINOV2, torch.device("cpu"))
