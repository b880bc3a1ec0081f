"""Where each stage of the pipeline runs: on the CPU up to the draft, and the rest in one GPU call."""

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
from eraselora.formats.photos.masks import check_mask
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.models.apart import Apart
from eraselora.ui import ON_ZEROGPU, zerogpu
from eraselora.ui.choices import Choices
from eraselora.ui.host import Host, Step
from eraselora.ui.visit import Work

SKETCH_SIDE = 768

Event = Work | Progress | str  # a string says what is being waited for
Stage = Generator[Event, None, tuple[Work, list[Result]]]


class Studio:
    def __init__(self, eraser: Eraser, cpu: Host, *, looks_again: bool = True) -> None:
        """`looks_again` says that the eraser's analysis is better than the CPU's."""
        self.eraser, self.cpu, self._looks_again = eraser, cpu, looks_again
        self._gpu, self._gpu_busy = Host(eraser), threading.Lock()
        # A job may run in another process, so "Finish now" reaches it as a file.
        self._signals = tempfile.TemporaryDirectory(prefix="eraselora-signals-")
        self._run_on_gpu = zerogpu.on_gpu(self._gpu_job, self._seconds)

    @classmethod
    def around(cls, eraser: Eraser) -> Self:
        """With every model loaded: the launch is when ZeroGPU packs the weights."""
        large, models = eraser.profile in ("gpu", "paper"), eraser.models
        if large or ON_ZEROGPU:
            same = {"layout": models.layout, "ranker": models.ranker} if large else vars(models)
            small = Eraser("cpu", **same | vars(eraser.recipe) | {"backbone": None, "method": "draft"})
        else:
            small = eraser
        cpu = cast(Host, Apart(partial(Host, small))) if ON_ZEROGPU else Host(small)
        eraser.load(analysis=large, draft=False)
        cpu.load()
        return cls(eraser, cpu, looks_again=large)

    def break_down(self, work: Work) -> Work:
        """The work with a scene."""
        check_mask(work.mask)
        for scene in self.cpu.stream(work, []):
            work = work.with_scene(cast(Scene, scene), settled=not self._looks_again)
        return work

    def erase(self, work: Work, choices: Choices, job: str) -> Iterator[Event]:
        """Each new state of the work, with progress between them. The last one has the result."""
        work = replace(work, result=None, choices=choices, stand_in=False)
        if not self.eraser.engine(choices.method).needs_gpu:
            work, (result,) = yield from self._on_cpu(work, [choices], job)
            yield replace(work, result=result)
            return
        work, (draft,) = yield from self._on_cpu(work, [replace(choices, method="draft")], job)
        try:
            work, (result,) = yield from self._on_gpu(work, [choices], job, draft)
            yield replace(work, result=result)
        except EraseError as error:
            note = f"This is only the draft, because the adaptation could not run ({str(error).strip('. ')})."
            yield replace(work, result=replace(draft, notes=[note, *draft.notes]), stand_in=True)

    def compare(
        self, work: Work, choices: Choices, methods: Sequence[str], job: str
    ) -> Iterator[Event | dict[str, Result]]:
        """The work with what was learnt on the way, and last each method's result. At most one GPU call."""
        if not self.eraser.engine(choices.method).needs_gpu:
            runs = [replace(choices, exclusion=True, method=name) for name in methods]
            _, drafts = yield from self._on_cpu(work, runs, job)
            yield dict(zip(methods, drafts, strict=True))
            return
        done = (
            {choices.method: work.result}
            if work.result and work.choices == choices and not work.stand_in
            else {}
        )
        waiting = [name for name in methods if name not in done]
        work, drafts = yield from self._on_cpu(work, [] if done else [replace(choices, method="draft")], job)
        work, results = yield from self._on_gpu(
            work, [replace(choices, method=name) for name in waiting], job, *drafts
        )
        by_method = dict(zip(waiting, results, strict=True)) | done
        if not done:
            yield replace(work, result=by_method[choices.method], choices=choices, stand_in=False)
        yield by_method

    def finish_now(self, job: str) -> None:
        self._signal(job).touch()

    def _on_cpu(self, work: Work, runs: Sequence[Choices], job: str) -> Stage:
        check_mask(work.mask)
        if work.scene is None:
            small = proxy(work.photo.rgb, SKETCH_SIDE)
            yield Progress("draft", 0, 1, self.cpu.sketch(small, resize_mask(work.mask, size_of(small))))
            yield "Finding the objects in the photo"
        steps = self.cpu.stream(replace(work, result=None), runs, finish_now=self._signal(job).exists)
        return (yield from self._follow(steps, work, job, settled=not self._looks_again))

    def _on_gpu(self, work: Work, runs: Sequence[Choices], job: str, draft: Result | None = None) -> Stage:
        """Raises EraseError unless every run gave its result."""
        yield "Waiting for a GPU" if ON_ZEROGPU else "Preparing the model"
        sent = replace(work, result=None, scene=work.scene if work.settled else None)
        try:
            steps = self._run_on_gpu(sent, runs, job, draft and replace(draft, runners_up=()))
            work, results = yield from self._follow(steps, work, job, settled=True)
        except gr.Error as error:  # how ZeroGPU refuses, and how it reports a worker's death
            raise EraseError(
                html.unescape(re.sub(r"<[^>]*>", "", f"{error.title}: {error.message}"))
            ) from error
        if len(results) < len(runs):
            raise EraseError("the job ended without a result")
        return work, results

    def _follow(
        self, steps: Generator[Step | EraseError | str, None, None], work: Work, job: str, *, settled: bool
    ) -> Stage:
        results, failure = [], None
        try:
            with closing(steps):
                for step in steps:
                    if isinstance(step, Scene):
                        yield (work := work.with_scene(step, settled=settled))
                    elif isinstance(step, Result):
                        results.append(replace(step, original=work.photo))
                    elif isinstance(step, EraseError):
                        failure = step
                    else:
                        yield step
        finally:
            self._signal(job).unlink(missing_ok=True)
        if failure:
            raise failure
        return work, results

    def _signal(self, job: str) -> Path:
        return Path(self._signals.name, job)

    def _seconds(self, work: Work, runs: Sequence[Choices], *_: object) -> int:
        recipes = (self.eraser.recipe.changed(**choices.recipe_changes()) for choices in runs)
        return zerogpu.declared_seconds(*recipes, analysis=work.scene is None)

    def _gpu_job(
        self, work: Work, runs: Sequence[Choices], job: str, draft: Result | None
    ) -> Generator[Step | EraseError | str, None, None]:
        allowed = self._seconds(work, runs) - zerogpu.COLD_START_SECONDS if ON_ZEROGPU else math.inf
        options = {"draft": draft, "previews": len(runs) == 1, "deadline": time.monotonic() + allowed}
        try:
            with self._gpu_busy:  # a cancelled job may still be taking its adapter off
                if work.scene is None:
                    yield "Looking again, with the large models"
                yield from self._gpu.stream(work, runs, finish_now=self._signal(job).exists, **options)
        except EraseError as error:
            yield error  # raising would cost the next visitor a cold worker
