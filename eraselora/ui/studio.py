"""The models behind the page: light ones on the CPU for everything but the one GPU call."""

import html
import math
import re
import tempfile
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gradio as gr
from PIL import Image

from eraselora import EraseError, Eraser, Progress, Result, Scene
from eraselora.bfe.analyst import Analyst
from eraselora.compose.canvas import Canvas
from eraselora.corrections import corrected
from eraselora.eraser import DRAFT_ONLY
from eraselora.fill.draft import draft
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.photos.masks import check_mask
from eraselora.scene import Photo
from eraselora.ui import ON_ZEROGPU, zerogpu
from eraselora.ui.choices import TITLES, Choices
from eraselora.ui.visit import Work

SKETCH_SIDE = 192

Event = Work | Progress | str  # a string says what is being waited for


class Studio:
    def __init__(self, eraser: Eraser, light: Analyst) -> None:
        self.eraser, self.light = eraser, light
        self._drafter = Eraser("cpu")
        self._light_busy, self._gpu_busy = threading.Lock(), threading.Lock()
        # A ZeroGPU job runs in another process, so "Finish now" reaches it as a file.
        self._signals = tempfile.TemporaryDirectory(prefix="eraselora-signals-")
        self._run_on_gpu = zerogpu.on_gpu(self._gpu_job, self._seconds)

    def break_down(self, work: Work) -> Work:
        """The work with a scene, from the light models."""
        check_mask(work.mask)
        if work.scene is not None:
            return work
        with self._light_busy:
            scene = corrected(self.light.analyse(work.photo, work.mask), work.corrections, self.light.locator)
        return work.with_scene(scene, settled=self.light is self.eraser.analyst)

    def erase(self, work: Work, choices: Choices, job: str) -> Iterator[Event]:
        """Each new state of the work, with progress between them. The last one has the result."""
        check_mask(work.mask)
        work = replace(work, result=None, choices=choices)
        if work.scene is None:
            yield _sketch(work)
            yield "Finding the objects in the photo"
            yield (work := self.break_down(work))
        assert work.scene is not None

        yield "Filling in a draft"
        fallback = self._draft(work, choices)
        if (self.eraser.backbone is None and work.settled) or choices.method.startswith("draft"):
            yield replace(work, result=fallback)
            return
        yield Progress("draft", 1, 1, _picture(fallback))
        try:
            for event in self._call_gpu(work, [choices], job):
                if isinstance(event, Result):
                    yield replace(work, result=event)
                else:
                    yield (
                        (work := work.with_scene(event, settled=True)) if isinstance(event, Scene) else event
                    )
        except EraseError as error:
            note = f"This is only the draft, because the adaptation could not run ({str(error).strip('. ')})."
            yield replace(work, result=replace(fallback, notes=[note, *fallback.notes]))

    def compare(
        self, work: Work, choices: Choices, methods: Sequence[str], job: str
    ) -> Iterator[Work | str | dict[str, Result]]:
        """The work with what was learnt on the way, and last each method's result. At most one GPU call."""
        check_mask(work.mask)
        if self.eraser.backbone is None:
            yield "Filling in the drafts"
            yield (work := self.break_down(work))
            yield {name: self._draft(work, replace(choices, exclusion=True, method=name)) for name in methods}
            return
        erased = work.choices == choices and work.result and work.result.models["fill"] != DRAFT_ONLY
        done = work.result if erased else None
        waiting = [name for name in methods if not (done and name == choices.method)]
        results: dict[str, Result] = {}
        for event in self._call_gpu(work, [replace(choices, method=name) for name in waiting], job):
            if isinstance(event, Scene):
                work = work.with_scene(event, settled=True)
            elif isinstance(event, Result):
                results[waiting[len(results)]] = event
            elif isinstance(event, str):
                yield event
            elif event.step == 0:
                yield f"Running {TITLES[waiting[len(results)]]}"
        if done is None:
            yield replace(work, result=results[choices.method], choices=choices)
        yield results | ({choices.method: done} if done else {})

    def _draft(self, work: Work, choices: Choices) -> Result:
        assert work.scene is not None
        drafting = choices if choices.method.startswith("draft") else replace(choices, method="draft")
        return self._drafter.erase(work.scene, choices.seed, **drafting.recipe_changes())

    def _call_gpu(
        self, work: Work, runs: Sequence[Choices], job: str
    ) -> Iterator[Scene | Progress | Result | str]:
        """Raises EraseError unless every run gave its result."""
        yield "Waiting for a GPU" if ON_ZEROGPU else "Preparing the model"
        reason, results = "the job ended without a result", []
        try:
            with closing(self._run_on_gpu(replace(work, result=None), runs, job)) as events:
                for event in events:
                    if isinstance(event, EraseError):
                        reason = str(event)
                    elif isinstance(event, Result):
                        results.append(replace(event, original=work.photo))
                        if len(results) < len(runs):
                            yield results[-1]
                    else:
                        yield event
        except gr.Error as error:  # how ZeroGPU refuses, and how it reports a worker's death
            reason = html.unescape(re.sub(r"<[^>]*>", "", f"{error.title}: {error.message}"))
        finally:
            self._signal(job).unlink(missing_ok=True)
        if len(results) < len(runs):
            raise EraseError(reason)
        yield results[-1]  # only now, with the GPU released

    def finish_now(self, job: str) -> None:
        self._signal(job).touch()

    def _signal(self, job: str) -> Path:
        return Path(self._signals.name, job)

    def _seconds(self, work: Work, runs: Sequence[Choices], job: str) -> int:
        recipes = (self.eraser.recipe.changed(**choices.recipe_changes()) for choices in runs)
        return zerogpu.declared_seconds(*recipes, analysis=not work.settled)

    def _gpu_job(
        self, work: Work, runs: Sequence[Choices], job: str
    ) -> Generator[Scene | Progress | Result | EraseError | str, None, None]:
        allowed = self._seconds(work, runs, job) - zerogpu.COLD_START_SECONDS if ON_ZEROGPU else math.inf
        eraser, scene, deadline = self.eraser, work.scene, time.monotonic() + allowed
        try:
            with self._gpu_busy:  # a cancelled job may still be taking its adapter off
                if scene is None or not work.settled:
                    yield "Looking again, with the large models"
                    scene = corrected(
                        eraser.analyse_marked(work.photo, work.mask), work.corrections, eraser.analyst.locator
                    )
                    yield scene
                for choices in runs:
                    options = {"previews": len(runs) == 1, "deadline": deadline, **choices.recipe_changes()}
                    events = eraser.stream(
                        scene, choices.seed, finish_now=self._signal(job).exists, **options
                    )
                    with closing(events):
                        for event in events:
                            yield replace(event, adapter=None) if isinstance(event, Result) else event
        except EraseError as error:
            yield error  # raising would cost the next visitor a cold worker


def _sketch(work: Work) -> Progress:
    """A rough fill to look at before any model has answered."""
    small = proxy(work.photo.rgb, 768)
    canvas = Canvas(small, Scene(Photo(small), resize_mask(work.mask, size_of(small))).labels)
    return Progress("draft", 0, 1, canvas.preview(draft(canvas, 0, SKETCH_SIDE)))


def _picture(result: Result) -> Image.Image:
    return Image.fromarray(proxy(result.pixels))
