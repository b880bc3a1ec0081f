"""The whole page, as data, from a session alone. `static/panels.js` draws it."""

from dataclasses import asdict
from typing import Any

from eraselora import Eraser
from eraselora.ui.running.queue import JobQueue, QueuedJob
from eraselora.ui.sessions.session import Session
from eraselora.ui.sessions.steps import Erasure, Step
from eraselora.ui.settings import defaults
from eraselora.ui.templates import fragments
from eraselora.values.settings import Recipe

SHOWN_EVERYWHERE = ("JPEG", "PNG", "WEBP", "GIF")


def view_of(session: Session, eraser: Eraser, queue: JobQueue) -> dict[str, Any]:
    step, job, settings = session.step, session.job, session.settings
    picture, erased, recipe = step.picture, step.erased, eraser.recipe_with(settings.changes)
    naming = bool(erased and not erased.named.is_set())  # before the subject is read, which naming replaces
    running = session.running
    subject = (running and running.monitor.analysed) or step.subject
    pasting = erased and len(erased.variants) < len(erased.verdicts)
    offers = _offers(session)
    return {
        "photo": {
            "key": picture.key,
            "original": picture.original.key,
            "size": picture.size,
            "name": picture.name,
        },
        "marks": step.marks and step.marks.key,
        "subject": {"photo": subject.picture.key, "marks": subject.marks and subject.marks.key},
        "belongings": step.belongings,
        "named": step.named,
        "offers": offers,
        "erase": "Redo this part" if step.mends else "Erase",
        "undo": len(session.past) > 1,
        "redo": bool(session.future),
        "settings": defaults(eraser) | settings.changes | {"seed": settings.seed},
        "job": running and _job(running, queue.ahead_of(running)),
        "failure": job and job.error,
        "result": erased and _result(step, erased, eraser),
        "breakdown": _breakdown(subject, recipe),
        "naming": naming,
        "pending": bool(running or pasting or naming or offers is None),
    }


def _offers(session: Session) -> dict[str, Any] | None:
    """None while the models are still looking."""
    picture, offers, where = session.offers
    return asdict(offers) | {"where": where and where.key} if picture == session.step.picture.key else None


def _job(job: QueuedJob, ahead: int) -> dict[str, Any]:
    waiting = f"Waiting for your turn, behind {ahead}" if ahead else "Waiting for your turn"
    monitor = job.monitor
    return {
        "status": monitor.status or fragments.status(waiting),
        "charts": monitor.charts(),
        "preview": (preview := monitor.preview) and preview[0],
        "shows": "breakdown" if monitor.explaining else "result" if monitor.analysed else "photo",
        "adapting": monitor.stage == "adapt",
        "wants_event": job.wants_event,
    }


def _result(step: Step, erased: Erasure, eraser: Eraser) -> dict[str, Any]:
    shown, recipe = erased.verdicts[step.variant], eraser.recipe_with(erased.settings.changes)
    excluded = erased.ran_on.breakdown and erased.ran_on.breakdown.card["non_targets"]
    return {
        "variants": [
            {"key": each.key, "chosen": each in step.picture.patches, "origin": verdict.origin}
            for each, verdict in zip(erased.variants, erased.verdicts, strict=False)
        ],
        "offers_jpeg": step.picture.format not in SHOWN_EVERYWHERE,
        "offers_lora": bool(eraser.models.layout and not eraser.models.backbone and not recipe.adapt_layout),
        "excludes": bool(recipe.exclusion and excluded),
        "unexcluded": (other := erased.unexcluded)
        and {"key": other.picture.key, "stand_in": other.erasure.stand_in and not erased.stand_in},
        "verdict": {"headline": shown.headline, **asdict(shown)},
        "notes": erased.notes,
        "models": step.models,
        "charts": erased.charts,
    }


def _breakdown(subject: Step, recipe: Recipe) -> dict[str, Any] | None:
    """As it will be used: without what the switches turn off."""
    if (breakdown := subject.breakdown) is None:
        return None
    used = {"shadow": recipe.shadows, "doubtful shadow": recipe.shadows, "completion": recipe.complete}
    return breakdown.card | {
        "key": f"{breakdown.scene.key}-{recipe.shadows:d}{recipe.complete:d}{recipe.exclusion:d}",
        "exclusion": recipe.exclusion,
        "additions": [group for group in breakdown.card["additions"] if used[group]],
    }
