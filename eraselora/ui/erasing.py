"""An erase as a job: from one step of a desk, through the studio, to the next."""

import math
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial

from eraselora import Adapter, EraseError, Progress, Result
from eraselora.formats.photos.masks import check_mask
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import Box
from eraselora.ui import fragments
from eraselora.ui.choices import Choices
from eraselora.ui.desk import Desk, Erasure, Learnt, Step
from eraselora.ui.host import Work, usable_adapter
from eraselora.ui.lane import Job
from eraselora.ui.monitor import Monitor
from eraselora.ui.picture import Patch
from eraselora.ui.shelf import Kept
from eraselora.ui.studio import Event, NewToken, Outcome, Studio


def begin(desk: Desk, studio: Studio, source: Step, choices: Choices) -> Job:
    """The desk's new job. It runs once it has joined the lane."""
    check_marks(source)
    studio.eraser.engine(choices.method)
    desk.stop()
    desk.job = job = Job(partial(_erase, desk, studio, source, choices), math.prod(source.picture.size))
    return job


def check_marks(step: Step) -> None:
    if not step.marks:
        raise EraseError("Nothing is marked; brush over the object, circle it or click it.")
    check_mask(step.load_marks().mask)


def watch(
    job: Job, events: Generator[Event | Outcome, None, None], work: Work
) -> tuple[Work, Outcome, Monitor]:
    """Pass the progress on to the job, and return how things ended."""
    monitor = Monitor(proxy(work.photo.rgb))
    with closing(events):
        for event in events:
            if isinstance(event, Work):
                work = event
            elif isinstance(event, NewToken):
                job.renew_context()
            elif isinstance(event, str):
                job.report(fragments.status(event))
            elif isinstance(event, Progress) and (monitor.take(event) or job.cancelled):
                job.charts, job.adapting = monitor.charts(), event.stage == "adapt"
                job.report(monitor.status(event), event.preview)
    assert isinstance(event, Outcome)
    return work, event, monitor


def erased(desk: Desk, source: Step, work: Work, choices: Choices, result: Result) -> Step:
    """The step that shows this result."""
    assert work.scene is not None
    source = source.with_scene(work.scene, desk.shelf, settled=work.settled)
    patch = desk.shelf.keep(Patch(result.changed, result.pixels[result.changed], result.source_type))
    verdicts = [result.verdict, *(each.verdict for each in result.runners_up)]
    notes = result.notes + replace(result, original=source.picture.load().original).left_out()
    erasure = Erasure(source, choices, [patch], Box.around(result.changed), result.models, notes, verdicts)
    erasure.adapter = desk.shelf.keep(result.adapter) if result.adapter else None
    erasure.complete = not result.runners_up
    return Step(source.picture.patched(patch), erased=erasure)


def _erase(desk: Desk, studio: Studio, source: Step, choices: Choices, job: Job) -> None:
    work, kept = _work_of(source), adapter_for(desk, source, choices)
    adapter = kept.get() if kept else None
    work, outcome, monitor = watch(job, studio.erase(work, choices, job.key, adapter), work)
    step = erased(desk, source, work, choices, outcome.result)
    erasure = step.erasure
    erasure.losses, erasure.charts, erasure.stand_in = monitor.losses, monitor.charts(), outcome.stand_in
    assert work.scene is not None
    if not outcome.stand_in and usable_adapter(adapter, studio.eraser.engine(choices.method), work.scene):
        erasure.adapter = erasure.adapter or kept
    with desk.lock:
        if desk.job is not job:
            return
        desk.job = None
        show(desk, step)
    add_variants(desk, erasure, outcome.result)


def show(desk: Desk, step: Step) -> None:
    """Advance to a step from `erased`, and remember its adapter. Follow it with `add_variants`."""
    desk.advance(step)
    erasure, source = step.erasure, step.erasure.source
    if erasure.adapter:
        desk.learnt = Learnt(
            erasure.adapter, source.picture.file.key, _training(erasure.choices), source.corrections
        )


def add_variants(desk: Desk, erasure: Erasure, result: Result) -> None:
    try:
        for each in result.runners_up:
            patch = Patch(result.changed, each.paste()[result.changed], result.source_type)
            erasure.variants.append(desk.shelf.keep(patch))
    finally:
        erasure.complete = True


def _work_of(step: Step) -> Work:
    """A part that is redone keeps the breakdown of its erase: the target's kind must still be excluded."""
    work = step.load_work()
    if work.scene or not (step.mends and step.erased and (earlier := step.erased.source.breakdown)):
        return work
    scene = replace(earlier.scene.get(), photo=work.photo, mask=work.mask, notes=[])
    scene = replace(scene, completion=None, shadow=None, doubtful_shadow=None)
    return replace(work, scene=scene, settled=True)


def adapter_for(desk: Desk, step: Step, choices: Choices) -> Kept[Adapter] | None:
    """The one trained on this photo, with these settings and corrections. It may not serve these marks."""
    learnt, wanted = desk.learnt, (step.picture.file.key, _training(choices), step.corrections)
    return learnt.adapter if learnt and (learnt.photo, learnt.choices, learnt.corrections) == wanted else None


def _training(choices: Choices) -> Choices:
    return replace(choices, seed=0, samples=1, shadows=True, complete=True)
