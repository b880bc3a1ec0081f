"""An eraser as the page uses it. Arguments and answers can be pickled, so it may live in any process."""

import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from PIL import Image

from eraselora import Adapter, Eraser, Progress, Result, Scene
from eraselora.analyse.corrections import Correction, corrected
from eraselora.analyse.selection import Corners, Detection, Point, Selector
from eraselora.compose.canvas import Canvas
from eraselora.fill.adapting.reuse import serves
from eraselora.fill.draft import sketch
from eraselora.fill.engines import Engine
from eraselora.fill.finishing import finished
from eraselora.fill.job import Filled, Job
from eraselora.imaging.resize import Size
from eraselora.ui.marks import Pick
from eraselora.values.scene import Labels, Mask, Photo, Pixels
from eraselora.values.settings import DINOV2, Recipe

if TYPE_CHECKING:
    from eraselora.research.evaluation.similarity import Similarity


class Run(NamedTuple):
    seed: int
    changes: dict[str, Any]  # to the eraser's recipe


class Unfinished(NamedTuple):
    """Fills that have not been judged or pasted."""

    recipe: Recipe
    filled: Filled


Event = Scene | Progress | Result | Unfinished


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

    def stream(
        self,
        work: Work,
        runs: Sequence[Run],
        adapter: Adapter | None = None,
        *,
        finish: bool = True,
        **options: Any,
    ) -> Generator[Event, None, None]:
        """A new scene, unless the work's is settled, and then each run's progress and result.

        The adapter is used only if it serves that scene. Without `finish`, a run ends with its `Unfinished`.
        """
        if (scene := work.scene) is None or not work.settled:
            with self._analysing:
                scene = corrected(self.eraser.analyse_marked(work.photo, work.mask, scene), work.corrections)
            yield scene
        for seed, changes in runs:
            usable = usable_adapter(adapter, self.eraser.engine(changes["method"]), scene)
            job = self.eraser.job(scene, seed, changes, adapter=usable, **options)
            filled = yield from self.eraser.fill(job)
            yield finished(job, filled) if finish else Unfinished(job.recipe, filled)

    def finish(self, scene: Scene, recipe: Recipe, filled: Filled) -> Result:
        return finished(Job.of(scene, recipe, 0, self.eraser), filled)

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


def usable_adapter(adapter: Adapter | None, engine: Engine, scene: Scene) -> Adapter | None:
    return adapter if adapter and engine.adapts_by and serves(adapter, scene) else None


def _with_belongings(selector: Selector, picks: list[Pick]) -> list[Pick]:
    return picks + [Pick(thing, owner=pick) for pick in picks for thing in selector.belongings(pick.object)]
