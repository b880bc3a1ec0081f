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
from functools import partial
from pathlib import Path
from typing import Self, cast

import gradio as gr

from eraselora import EraseError, Eraser, Progress, Result, Scene
from eraselora.apart import Apart
from eraselora.corrections import corrected
from eraselora.fill.engines import ENGINES
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.photos.masks import check_mask
from eraselora.ui import ON_ZEROGPU, zerogpu
from eraselora.ui.choices import Choices
from eraselora.ui.light import Light
from eraselora.ui.visit import Work

SKETCH_SIDE = 768

Event = Work | Progress | str  # a string says what is being waited for


class Studio:
    def __init__(self, eraser: Eraser, light: Light, *, looks_again: bool = True) -> None:
        """`looks_again` says that the eraser's analysis is better than the light models'."""
        self.eraser, self.light, self._looks_again = eraser, light, looks_again
        self._gpu_busy = threading.Lock()
        # A job may run in another process, so "Finish now" reaches it as a file.
        self._signals = tempfile.TemporaryDirectory(prefix="eraselora-signals-")
        self._run_on_gpu = zerogpu.on_gpu(self._gpu_job, self._seconds)

    @classmethod
    def around(cls, eraser: Eraser) -> Self:
        """With every model loaded: the launch is when ZeroGPU packs the weights."""
        large = eraser.profile in ("gpu", "paper")
        small = Eraser("cpu", layout=eraser.models.layout, ranker=eraser.models.ranker) if large else eraser
        if ON_ZEROGPU:
            unloaded = Eraser(small.profile, **vars(small.models) | vars(small.recipe) | {"backbone": None})
            light = cast(Light, Apart(partial(Light, unloaded)))
        else:
            light = Light(small)
        eraser.load()
        light.load()
        return cls(eraser, light, looks_again=large)

    def break_down(self, work: Work) -> Work:
        """The work with a scene, from the light models."""
        check_mask(work.mask)
        if work.scene is not None:
            return work
        scene = self.light.analyse(work.photo, work.mask, work.corrections)
        return work.with_scene(scene, settled=not self._looks_again)

    def erase(self, work: Work, choices: Choices, job: str) -> Iterator[Event]:
        """Each new state of the work, with progress between them. The last one has the result."""
        check_mask(work.mask)
        work = replace(work, result=None, choices=choices, stand_in=False)
        if work.scene is None:
            small = proxy(work.photo.rgb, SKETCH_SIDE)
            yield Progress("draft", 0, 1, self.light.sketch(small, resize_mask(work.mask, size_of(small))))
            yield "Finding the objects in the photo"
            yield (work := self.break_down(work))

        needs_gpu = self.eraser.engine(choices.method).needs_gpu
        fallback = yield from self._on_cpu(
            work, replace(choices, method="draft") if needs_gpu else choices, job
        )
        if not needs_gpu:
            yield replace(work, result=fallback)
            return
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
            yield replace(work, result=replace(fallback, notes=[note, *fallback.notes]), stand_in=True)

    def compare(
        self, work: Work, choices: Choices, methods: Sequence[str], job: str
    ) -> Iterator[Event | dict[str, Result]]:
        """The work with what was learnt on the way, and last each method's result. At most one GPU call."""
        check_mask(work.mask)
        if self.eraser.backbone is None:
            yield "Filling in the drafts"
            yield (work := self.break_down(work))
            drafts = {}
            for name in methods:
                drafts[name] = yield from self._on_cpu(
                    work, replace(choices, exclusion=True, method=name), job
                )
            yield drafts
            return
        done = work.result if work.choices == choices and not work.stand_in else None
        waiting = [name for name in methods if not (done and name == choices.method)]
        results: dict[str, Result] = {}
        for event in self._call_gpu(work, [replace(choices, method=name) for name in waiting], job):
            if isinstance(event, Scene):
                work = work.with_scene(event, settled=True)
            elif isinstance(event, Result):
                results[waiting[len(results)]] = event
            elif isinstance(event, str):
                yield event
            elif (event.stage, event.step) == ("draft", 0):
                yield f"Running {ENGINES[waiting[len(results)]].title}"
        if done is None:
            yield replace(work, result=results[choices.method], choices=choices, stand_in=False)
        yield results | ({choices.method: done} if done else {})

    def _on_cpu(self, work: Work, choices: Choices, job: str) -> Generator[Progress, None, Result]:
        assert work.scene is not None
        options = {"finish_now": self._signal(job).exists, **choices.recipe_changes()}
        try:
            for event in self.light.stream(work.scene, choices.seed, **options):
                if isinstance(event, Progress):
                    yield event
        finally:
            self._signal(job).unlink(missing_ok=True)
        assert isinstance(event, Result)
        return replace(event, original=work.photo, adapter=None)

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
