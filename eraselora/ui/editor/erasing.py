"""An erase as a queued job: from one step, through the runner, to the step that shows the result."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from eraselora import Adapter, EraseError, Result
from eraselora.fill.choosing import NOT_SAMPLED, needs_sampling
from eraselora.formats.photos.masks import check_mask
from eraselora.ui.editor.service import Service
from eraselora.ui.running.queue import QueuedJob
from eraselora.ui.running.runner import Runner
from eraselora.ui.running.stages import Task
from eraselora.ui.running.zerogpu import TokenExpired
from eraselora.ui.sessions.picture import Patch
from eraselora.ui.sessions.session import Session
from eraselora.ui.sessions.steps import Erasure, Step
from eraselora.ui.settings import Settings

NOT_IN_TRAINING = {"samples": None, "shadows": None, "complete": None}  # an adapter serves whatever these are
ShownAs = Callable[[Step], Step]  # from an erase's own step to the one that the visitor gets


def start(
    service: Service, session: Session, source: Step, settings: Settings, shown_as: ShownAs | None = None
) -> None:
    """In place of any erase that the session has under way."""
    job = job_for(service, source, settings, session.trained, shown_as)
    session.cancel()
    session.job = job


def job_for(
    service: Service,
    source: Step,
    settings: Settings,
    trained: Step | None = None,
    shown_as: ShownAs | None = None,
) -> QueuedJob:
    """`trained` is an earlier result, whose adapter is reused if it suits."""
    check_marks(source)
    work = partial(_erase, service, source, settings, trained, shown_as or (lambda step: step))
    return QueuedJob(work, math.prod(source.picture.size))


def check_marks(step: Step) -> None:
    if not step.marks:
        raise EraseError("Nothing is marked; tap the object, circle it or paint over it.")
    check_mask(step.load_marks().mask)


def earlier_adapter(trained: Step | None, source: Step, settings: Settings) -> Adapter | None:
    """If it was trained on this photo, with these corrections and settings. It may not suit the marks."""
    if not (trained and (stored := trained.erasure.adapter) and trained.picture.file is source.picture.file):
        return None
    same_corrections = source.corrections in (trained.corrections, trained.erasure.source.corrections)
    same_settings = trained.erasure.settings.changes | NOT_IN_TRAINING == settings.changes | NOT_IN_TRAINING
    return adapter if same_corrections and same_settings and (adapter := stored.get()).training else None


def result_step(source: Step, task: Task, result: Result, reused: Adapter | None = None) -> Step:
    """The step that shows the best fill. `source` has the task's breakdown. `add_variants` adds the rest."""
    store = source.picture.storage.store
    picture = source.picture.patched(Patch.of(result.changed, result.pixels, result.source_type))
    verdicts = [result.verdict, *(each.verdict for each in result.runners_up)]
    notes = result.notes + replace(result, original=source.picture.file.get()).left_out()
    erasure = Erasure(source, task.settings, [picture.patches[-1]], verdicts, result.models, notes)
    if task.analysis != "labels":
        erasure.named.set()
    if adapter := result.adapter or reused:
        erasure.adapter = store(adapter)
        erasure.can_retrain = bool(not reused and adapter.training and not adapter.training.steps_left)
    return replace(source.without_marks(), picture=picture, erased=erasure)


def add_variants(step: Step, result: Result, most: int | None = None) -> None:
    """Paste the other fills, or the first so many of them. On a large photo that is slow."""
    erasure = step.erasure
    try:
        for each in result.runners_up[len(erasure.variants) - 1 : most]:
            patch = Patch.of(result.changed, each.paste(), result.source_type)
            erasure.variants.append(step.picture.storage.store(patch))
    except Exception:
        del erasure.verdicts[len(erasure.variants) :]  # so that the page does not wait for them
        raise


def finish_signal(service: Service, job: QueuedJob) -> Path:
    """The work may be in another process, so "Finish now" reaches it as an empty file in the cache."""
    return service.scratch.cache / f"finish-{job.key}"


def _erase(
    service: Service,
    source: Step,
    settings: Settings,
    trained: Step | None,
    shown_as: ShownAs,
    job: QueuedJob,
) -> None:
    runner, task = service.runner, source.load_task()
    variant, adapter = runner.eraser.replay(task.scene, settings.seed, settings.changes)
    adapter = adapter or earlier_adapter(trained, source, settings)
    task = replace(task, settings=settings, adapter=adapter, finish_now=finish_signal(service, job).exists)

    task = runner.analyse(task, job.report, surfaces=runner.needs_surfaces(task))
    job.monitor.explain(source := source.with_scene(task.scene, task.analysis))
    result, stand_in = runner.draft(task, job.report), False
    if runner.needs_gpu(task):
        try:
            task, result = _refined(runner, task, result, job)
            source = source.with_scene(task.scene, task.analysis)
        except EraseError as error:
            reason = error.sentence.strip(". ")
            note = f"This is only the draft, because the adaptation could not run ({reason})."
            task = replace(task, adapter=None).with_changes(method="draft")
            result, stand_in, variant = replace(result, notes=[note, *result.notes]), True, 0

    step = result_step(source, task, result, task.usable_adapter(runner.eraser))
    step.erasure.losses, step.erasure.charts = job.monitor.losses, job.monitor.charts()
    step.erasure.stand_in = stand_in
    add_variants(step, result, variant)
    job.result = shown_as(step.with_variant(len(step.erasure.variants) - 1))
    try:
        add_variants(step, result)
        if task.analysis == "labels":
            task = runner.analyse(task)
            step.erasure.ran_on = source.with_scene(task.scene, task.analysis)
    finally:
        step.erasure.named.set()


def _refined(runner: Runner, task: Task, draft: Result, job: QueuedJob) -> tuple[Task, Result]:
    recipe = runner.eraser.recipe_with(task.settings.changes)
    if recipe.thin_marks and not any(needs_sampling(fill, recipe) for fill in draft.fills):
        result = replace(draft, notes=[*draft.notes, NOT_SAMPLED])  # and no quota is spent
        return replace(task, adapter=None), result
    try:
        return runner.refine(task, draft, job.report)
    except TokenExpired:
        job.renew_context()
        return runner.refine(task, draft, job.report)
