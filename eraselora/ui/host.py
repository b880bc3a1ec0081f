"""An eraser as the page uses it. Arguments and answers can be pickled, so it may live in any process."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from PIL import Image

from eraselora import Eraser, Progress, Result, Scene
from eraselora.analyse.corrections import Correction, corrected
from eraselora.analyse.selection import Corners, Detection, Point, Selector
from eraselora.compose.canvas import Canvas
from eraselora.fill.draft import sketch
from eraselora.imaging.resize import Size
from eraselora.ui.choices import Choices
from eraselora.ui.marks import Pick
from eraselora.values.scene import Labels, Mask, Photo, Pixels
from eraselora.values.settings import DINOV2

if TYPE_CHECKING:
    from eraselora.research.evaluation.similarity import Similarity

Event = Scene | Progress | Result


@dataclass(frozen=True, eq=False)
class Work:
    """What is to be erased. `settled` means that no better analysis than `scene` is to come."""

    photo: Photo
    mask: Mask
    scene: Scene | None = None
    settled: bool = False
    corrections: tuple[Correction, ...] = ()


class Host:
    def __init__(self, eraser: Eraser) -> None:
        self.eraser, self._analysing = eraser, threading.Lock()

    def load(self) -> None:
        self.eraser.load()

    def stream(self, work: Work, runs: Sequence[Choices], **options: Any) -> Generator[Event, None, None]:
        """A new scene, unless the work's is settled, and then `Eraser.stream` for each run."""
        if (scene := work.scene) is None or not work.settled:
            with self._analysing:
                scene = corrected(self.eraser.analyse_marked(work.photo, work.mask, scene), work.corrections)
            yield scene
        for choices in runs:
            with closing(
                self.eraser.stream(scene, choices.seed, **options, **choices.recipe_changes())
            ) as events:
                yield from events

    def names(self, photo: Pixels) -> list[str]:
        return self.eraser.analyst.selector(photo).names()

    def prepare(self, photo: Pixels) -> None:
        self.eraser.analyst.prepare(Photo(photo))

    def pick_at(self, photo: Pixels, x: int, y: int) -> list[Pick]:
        chain = (selector := self.eraser.analyst.selector(photo)).at(x, y)
        return _with_belongings(selector, [Pick(chain[0], chain[1:])] if chain else [])

    def pick_inside(self, photo: Pixels, line: Mask) -> list[Pick]:
        inside = (selector := self.eraser.analyst.selector(photo)).inside(line)
        return _with_belongings(selector, [Pick(inside)] if inside else [])

    def pick(
        self,
        photo: Pixels,
        size: Size,
        names: str,
        points: Sequence[Point] = (),
        boxes: Sequence[Corners] = (),
    ) -> list[Pick]:
        """`photo` is a reduced copy of one of that size, in whose pixels the points and boxes are."""
        objects = (selector := self.eraser.analyst.selector(photo)).chosen(size, names, points, boxes)
        return _with_belongings(selector, [Pick(each) for each in objects])

    def detect(self, photo: Pixels, size: Size) -> list[Detection]:
        return self.eraser.analyst.selector(photo).detections(size)

    def sketch(self, photo: Pixels, mask: Mask) -> Image.Image:
        canvas = Canvas(photo, Scene(Photo(photo), mask).labels)
        return canvas.preview(sketch(canvas))

    def similarity(self, photo: Pixels, result: Pixels, labels: Labels) -> dict[str, float]:
        return self._similarity(photo, result, labels)

    @cached_property
    def _similarity(self) -> "Similarity":
        from eraselora.models.loading import CPU
        from eraselora.research.evaluation.similarity import Similarity

        return Similarity(DINOV2, CPU)


def _with_belongings(selector: Selector, picks: list[Pick]) -> list[Pick]:
    return picks + [Pick(thing, owner=pick) for pick in picks for thing in selector.belongings(pick.object)]
