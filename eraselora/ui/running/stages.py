"""The calls that the page makes on an eraser. They pass only plain values, so it can be in any process."""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from PIL import Image

from eraselora import Adapter, Eraser, Progress, Result, Scene
from eraselora.analyse.corrections import Correction, Spare, corrected
from eraselora.compose.canvas import Canvas
from eraselora.fill.adapting.reuse import serves
from eraselora.fill.draft import sketch
from eraselora.fill.finishing import finished
from eraselora.fill.job import Filled, Job
from eraselora.models import memo
from eraselora.ui.settings import Settings
from eraselora.values.scene import Labels, Mask, Photo, Pixels
from eraselora.values.settings import DINOV2, Recipe

if TYPE_CHECKING:
    from eraselora.research.evaluation.similarity import Similarity

# "labels" lacks the surfaces. "first" is the small models', where larger ones will follow.
Analysis = Literal["none", "labels", "first", "final"]


@dataclass(frozen=True, eq=False)
class Task:
    """One erase. Until it has been analysed, its scene is only a photo and a mask."""

    scene: Scene
    analysis: Analysis = "none"
    corrections: tuple[Correction, ...] = ()
    settings: Settings = field(default_factory=Settings)
    adapter: Adapter | None = None  # from an earlier erase in this photo, or from a saved scene
    finish_now: Callable[[], bool] = bool

    def with_changes(self, **changes: Any) -> "Task":
        return replace(self, settings=self.settings.with_changes(**changes))

    def usable_adapter(self, eraser: Eraser) -> Adapter | None:
        """A saved scene's adapter has no record of its training; only that scene's own erase gets it."""
        fits = self.adapter and (self.adapter.training is None or serves(self.adapter, self.scene))
        return self.adapter if fits and eraser.engine(self.settings.changes.get("method")).adapts_by else None


class Stages:
    def __init__(self, eraser: Eraser) -> None:
        self.eraser, self._analysing = eraser, threading.Lock()

    def load(self) -> None:
        self.eraser.load()

    def select[Value](self, photo: Pixels, method: Callable[..., Value], *arguments: Any) -> Value:
        """Call a function of this photo's `Selector`."""
        return method(self.eraser.analyst.selector(photo), *arguments)

    def prepare(self, photo: Pixels) -> None:
        self.eraser.analyst.prepare(Photo(photo))

    def forget(self, key: str = "") -> None:
        memo.forget(key)

    def sketch(self, photo: Pixels, mask: Mask) -> Image.Image:
        canvas = Canvas(photo, Scene(Photo(photo), mask).labels)
        return canvas.preview(sketch(canvas))

    def analyse(self, task: Task, surfaces: bool = True) -> Scene:
        earlier = None if task.analysis == "none" else task.scene
        # Marks whose middle was rubbed out look like a loop, and are the opposite.
        loops = not any(isinstance(each, Spare) for each in task.corrections)
        with self._analysing:
            scene = self.eraser.separate(task.scene.photo, task.scene.mask, earlier, loops=loops)
            scene = self.eraser.with_surfaces(scene) if surfaces else scene
        return corrected(scene, task.corrections)

    def with_surfaces(self, scene: Scene) -> Scene:
        with self._analysing:
            return self.eraser.with_surfaces(scene)

    def job(self, task: Task, **options: Any) -> Job:
        options |= {"adapter": task.usable_adapter(self.eraser), "finish_now": task.finish_now}
        return self.eraser.job(task.scene, task.settings.seed, task.settings.changes, **options)

    def stream(self, task: Task) -> Generator[Progress | Result, None, None]:
        job = self.job(task)
        yield finished(job, (yield from self.eraser.fill(job)))

    def finish(self, scene: Scene, recipe: Recipe, filled: Filled) -> Result:
        return finished(Job.of(scene, recipe, 0, self.eraser), filled)

    def similarity(self, photo: Pixels, result: Pixels, labels: Labels) -> dict[str, float]:
        return self._similarity(photo, result, labels)

    @cached_property
    def _similarity(self) -> "Similarity":
        from eraselora.models.loading import CPU
        from eraselora.research.evaluation.similarity import Similarity

        return Similarity(DINOV2, CPU)
