"""Where each stage of the pipeline runs: on the CPU up to the draft, and the rest in one GPU call."""

import math
import tempfile
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

from eraselora import Adapter, EraseError, Eraser, Progress, Result, Scene
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.models.apart import Apart
from eraselora.ui import ON_ZEROGPU, host, zerogpu
from eraselora.ui.choices import Choices
from eraselora.ui.host import Host, Work
from eraselora.values.settings import roles

SKETCH_SIDE = 768


@dataclass(frozen=True)
class Outcome:
    results: list[Result]  # one for each method
    stand_in: bool = False  # it is only the draft, because the GPU call failed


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
            same = {role: getattr(models, role) for role in roles("draft")} if large else vars(models)
            settings: dict[str, Any] = same | vars(eraser.recipe) | {"backbone": None, "method": "draft"}
            small = Eraser("cpu", **settings)
        else:
            small = eraser
        cpu = cast(Host, Apart(partial(Host, small))) if ON_ZEROGPU else Host(small)
        eraser.load("diffusion")
        if large:
            eraser.load("analysis")
        cpu.load()
        return cls(eraser, cpu, looks_again=large)

    def break_down(self, work: Work) -> Work:
        """The work with a scene."""
        if work.scene is not None:
            return work
        (scene,) = self.cpu.stream(work, [])
        return replace(work, scene=cast(Scene, scene), settled=not self._looks_again)

    def is_final(self, scene: Scene) -> bool:
        """Whether a saved scene has had the best analysis that there is here."""
        return not self._looks_again or scene.models.get("reasoner") == self.eraser.analyst.names["reasoner"]

    def erase(
        self, work: Work, choices: Choices, job: str, adapter: Adapter | None = None
    ) -> Generator[Event | Outcome, None, None]:
        """Each better analysis, progress, and last the outcome. With `adapter`, nothing is trained."""
        if not self.eraser.engine(choices.method).needs_gpu:
            yield Outcome((yield from self._on_cpu(work, [choices], job, adapter=adapter))[1])
            return
        work, (draft,) = yield from self._on_cpu(work, [replace(choices, method="draft")], job)
        try:
            yield Outcome((yield from self._on_gpu(work, [choices], job, draft, adapter))[1])
        except EraseError as error:
            note = f"This is only the draft, because the adaptation could not run ({str(error).strip('. ')})."
            yield Outcome([replace(draft, notes=[note, *draft.notes])], stand_in=True)

    def compare(
        self, work: Work, choices: Choices, methods: Sequence[str], job: str
    ) -> Generator[Event | Outcome, None, None]:
        """`erase` by several methods, in at most one GPU call."""
        runs = [replace(choices, method=name, samples=1) for name in methods]
        if not any(self.eraser.engine(name).needs_gpu for name in methods):
            yield Outcome((yield from self._on_cpu(work, runs, job))[1])
            return
        drafting = [replace(choices, method="draft")] * ("eraselora" in methods)
        work, drafts = yield from self._on_cpu(work, drafting, job)
        yield Outcome((yield from self._on_gpu(work, runs, job, drafts[0] if drafts else None))[1])

    def finish_now(self, job: str) -> None:
        self._signal(job).touch()

    def _on_cpu(self, work: Work, runs: Sequence[Choices], job: str, **options: Any) -> Stage:
        if work.scene is None:
            small = proxy(work.photo.rgb, SKETCH_SIDE)
            yield Progress("draft", 0, 1, self.cpu.sketch(small, resize_mask(work.mask, size_of(small))))
            yield "Finding the objects in the photo"
        events = self.cpu.stream(
            replace(work, settled=True), runs, finish_now=self._signal(job).exists, **options
        )
        return (yield from self._follow(events, work, job, settled=not self._looks_again))

    def _on_gpu(
        self,
        work: Work,
        runs: Sequence[Choices],
        job: str,
        draft: Result | None = None,
        adapter: Adapter | None = None,
    ) -> Stage:
        """Raises EraseError unless every run gave its result."""
        yield "Waiting for a GPU" if ON_ZEROGPU else "Preparing the model"
        events = self._run_on_gpu(
            work, runs, adapter, job, draft and replace(draft, runners_up=(), adapter=None)
        )
        work, results = yield from self._follow(events, work, job, settled=True)
        if len(results) < len(runs):
            raise EraseError("the job ended without a result")
        return work, results

    def _follow(
        self,
        events: Generator[host.Event | EraseError | str, None, None],
        work: Work,
        job: str,
        *,
        settled: bool,
    ) -> Stage:
        results, failure = [], None
        try:
            with closing(events):
                for event in events:
                    if isinstance(event, Scene):
                        yield (work := replace(work, scene=replace(event, photo=work.photo), settled=settled))
                    elif isinstance(event, Result):
                        results.append(replace(event, original=work.photo))
                    elif isinstance(event, EraseError):
                        failure = event
                    else:
                        yield event
        finally:
            self._signal(job).unlink(missing_ok=True)
        if failure:
            raise failure
        return work, results

    def _signal(self, job: str) -> Path:
        return Path(self._signals.name, job)

    def _seconds(self, work: Work, runs: Sequence[Choices], adapter: Adapter | None, *_: object) -> int:
        changes = (choices.recipe_changes() | ({"steps": 0} if adapter else {}) for choices in runs)
        recipes = [self.eraser.recipe.changed(**each) for each in changes]
        return zerogpu.declared_seconds(*recipes, analysis=not work.settled)

    def _gpu_job(
        self, work: Work, runs: Sequence[Choices], adapter: Adapter | None, job: str, draft: Result | None
    ) -> Generator[host.Event | EraseError | str, None, None]:
        allowed = self._seconds(work, runs, adapter) - zerogpu.COLD_START_SECONDS if ON_ZEROGPU else math.inf
        options = {"draft": draft, "adapter": adapter, "previews": len(runs) == 1}
        timing = {"deadline": time.monotonic() + allowed, "finish_now": self._signal(job).exists}
        try:
            with self._gpu_busy:  # a cancelled job may still be taking its adapter off
                if not work.settled:
                    yield "Looking again, with the large models"
                yield from self._gpu.stream(work, runs, **options, **timing)
        except EraseError as error:
            yield error  # raising would cost the next visitor a cold worker
