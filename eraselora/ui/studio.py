"""Where each stage of the pipeline runs: adapting and sampling in one GPU call, and the rest on the CPU."""

import tempfile
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from eraselora import Adapter, EraseError, Eraser, Progress, Result, Scene
from eraselora.fill.adapting.reuse import continued
from eraselora.fill.choosing import NOT_SAMPLED, needs_sampling
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.models.apart import Apart
from eraselora.ui import ON_ZEROGPU, host, zerogpu
from eraselora.ui.choices import Choices
from eraselora.ui.host import Host, Run, Unfinished, Work, usable_adapter
from eraselora.ui.slots import Slot, slot_for
from eraselora.values.settings import OWN_PICTURE, roles

SKETCH_SIDE = 768


@dataclass(frozen=True)
class Outcome:
    result: Result  # the best there is
    stand_in: bool = False  # it is only the draft, because the GPU call failed
    compared: Sequence[Result] = ()  # each method's own picture


class NewToken:
    """Asks whoever follows the events to take on a fresh request's context before they go on."""


Event = Work | Progress | NewToken | str  # a string says what is being waited for
Ending = TypeVar("Ending", Result, Unfinished)
Stage = Generator[Event, None, tuple[Work, list[Ending]]]


class Studio:
    def __init__(self, eraser: Eraser, cpu: Host, *, looks_again: bool = True) -> None:
        """`looks_again` says that the eraser's analysis is better than the CPU's."""
        self.eraser, self.cpu, self._looks_again = eraser, cpu, looks_again
        self._gpu, self._gpu_busy = Host(eraser), threading.Lock()
        # A job may run in another process, so "Finish now" reaches it as a file.
        self._signals = tempfile.TemporaryDirectory(prefix="eraselora-signals-")
        self._run_on_gpu = zerogpu.on_gpu(self._gpu_job, lambda slot, *_: slot.declared)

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
        """Each better analysis, progress, and last the outcome. `adapter` is used if it serves."""
        if not self.eraser.engine(choices.method).needs_gpu:
            _, (result,) = yield from self._on_cpu(work, [_run(choices)], job, adapter)
            yield Outcome(result)
            return
        work, (draft,) = yield from self._on_cpu(work, [_run(choices, method="draft")], job)
        recipe = self.eraser.recipe_with(choices.recipe_changes())
        if recipe.thin_marks and not any(needs_sampling(fill, recipe) for fill in draft.fills):
            yield Outcome(replace(draft, notes=[*draft.notes, NOT_SAMPLED]))  # and no quota is spent
            return
        try:
            work, (sampled,) = yield from self._on_gpu(work, [_run(choices)], job, draft, adapter)
            yield "Choosing the best fill"
            yield Outcome(self._finish(work, sampled))
        except EraseError as error:
            note = f"This is only the draft, because the adaptation could not run ({str(error).strip('. ')})."
            yield Outcome(replace(draft, notes=[note, *draft.notes]), stand_in=True)

    def compare(
        self, work: Work, choices: Choices, methods: Sequence[str], job: str, adapter: Adapter | None = None
    ) -> Generator[Event | Outcome, None, None]:
        """Several methods, in at most one GPU call. The outcome's result is the last one's best."""
        runs = [_run(choices, method=name, **OWN_PICTURE) for name in methods]
        if not any(self.eraser.engine(name).needs_gpu for name in methods):
            _, results = yield from self._on_cpu(work, runs, job)
            yield Outcome(results[-1], compared=results)
            return
        work, (draft,) = yield from self._on_cpu(work, [_run(choices, method="draft")], job)
        work, sampled = yield from self._on_gpu(work, runs, job, draft, adapter)
        best = self._finish(work, sampled[-1], choose_best=self.eraser.recipe.choose_best)
        yield Outcome(best, compared=[self._finish(work, each) for each in sampled])

    def finish_now(self, job: str) -> None:
        self._signal(job).touch()

    def _on_cpu(
        self, work: Work, runs: Sequence[Run], job: str, adapter: Adapter | None = None
    ) -> Stage[Result]:
        if work.scene is None:
            small = proxy(work.photo.rgb, SKETCH_SIDE)
            yield Progress("draft", 0, 1, self.cpu.sketch(small, resize_mask(work.mask, size_of(small))))
            yield "Finding the objects in the photo"
        events = self.cpu.stream(
            replace(work, settled=True), runs, adapter, finish_now=self._signal(job).exists
        )
        work, results = yield from self._follow(events, Result, work, job, settled=not self._looks_again)
        return work, [replace(each, original=work.photo) for each in results]

    def _on_gpu(
        self, work: Work, runs: Sequence[Run], job: str, draft: Result, adapter: Adapter | None
    ) -> Stage[Unfinished]:
        """Raises EraseError unless every run gave its fills."""
        yield "Waiting for a GPU" if ON_ZEROGPU else "Preparing the model"
        slot = self._slot(work, runs, draft, adapter) if ON_ZEROGPU else None
        call = partial(
            self._run_on_gpu, slot, work, runs, adapter, job, replace(draft, runners_up=(), adapter=None)
        )
        try:
            work, sampled = yield from self._follow(call(), Unfinished, work, job, settled=True)
        except zerogpu.TokenExpired:
            yield NewToken()
            work, sampled = yield from self._follow(call(), Unfinished, work, job, settled=True)
        if len(sampled) < len(runs):
            raise EraseError("the job ended without a result")
        return work, sampled

    def _finish(self, work: Work, sampled: Unfinished, **changes: Any) -> Result:
        """On the CPU, where it costs no quota. The adapter is large, and need not go there."""
        assert work.scene is not None
        recipe, filled = sampled.recipe.changed(**changes), sampled.filled
        result = self.cpu.finish(work.scene, recipe, replace(filled, adapter=None))
        return replace(result, original=work.photo, adapter=filled.adapter)

    def _follow(
        self,
        events: Generator[host.Event | EraseError | str, None, None],
        ending: type[Ending],
        work: Work,
        job: str,
        *,
        settled: bool,
    ) -> Stage[Ending]:
        endings, failure = [], None
        try:
            with closing(events):
                for event in events:
                    if isinstance(event, Scene):
                        yield (work := replace(work, scene=replace(event, photo=work.photo), settled=settled))
                    elif isinstance(event, ending):
                        endings.append(event)
                    elif isinstance(event, EraseError):
                        failure = event
                    elif isinstance(event, Progress | str):
                        yield event
        finally:
            self._signal(job).unlink(missing_ok=True)
        if failure:
            raise failure
        return work, endings

    def _signal(self, job: str) -> Path:
        return Path(self._signals.name, job)

    def _slot(self, work: Work, runs: Sequence[Run], draft: Result, adapter: Adapter | None) -> Slot:
        """Whether the adapter serves is known only once the scene is settled."""
        recipes, scene = [], work.scene if work.settled else None
        for recipe in (self.eraser.recipe_with(run.changes) for run in runs):
            usable = scene and usable_adapter(adapter, self.eraser.engine(recipe.method), scene)
            recipes.append(continued(recipe, usable) if usable else recipe)
        windows = [fill.box.size for fill in draft.fills if needs_sampling(fill, recipes[-1])]
        return slot_for(recipes, windows or [draft.fills[0].box.size], analysis=not work.settled)

    def _gpu_job(
        self,
        slot: Slot | None,
        work: Work,
        runs: Sequence[Run],
        adapter: Adapter | None,
        job: str,
        draft: Result,
    ) -> Generator[host.Event | EraseError | str, None, None]:
        options: dict[str, Any] = {
            "draft": draft,
            "previews": len(runs) == 1,
            "finish_now": self._signal(job).exists,
        }
        if slot:
            options["deadline"] = time.monotonic() + slot.seconds(zerogpu.multiplier())
            runs = [Run(seed, changes | {"window_growth": slot.window_growth}) for seed, changes in runs]
        try:
            with self._gpu_busy:  # a cancelled job may still be taking its adapter off
                if not work.settled:
                    yield "Looking again, with the large models"
                yield from self._gpu.stream(work, runs, adapter, finish=False, **options)
        except EraseError as error:
            yield error  # raising would cost the next visitor a cold worker


def _run(choices: Choices, **changes: Any) -> Run:
    return Run(choices.seed, choices.recipe_changes() | changes)
