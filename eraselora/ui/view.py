"""The whole page, as data, from a desk alone. `static/panels.js` draws it."""

from dataclasses import asdict
from typing import Any

from eraselora.ui import fragments
from eraselora.ui.desk import Desk, Erasure, Step
from eraselora.ui.lane import Job, Lane

SHOWN_EVERYWHERE = ("JPEG", "PNG", "WEBP", "GIF")


def view_of(desk: Desk, lane: Lane) -> dict[str, Any]:
    if not desk.past:
        return {}
    step, job = desk.step, desk.job
    picture, (surveyed, names) = step.picture, desk.names
    running = job if job and not job.ended else None
    return {
        "photo": {
            "key": picture.key,
            "original": picture.original.key,
            "size": picture.size,
            "name": picture.name,
        },
        "marks": step.marks and step.marks.key,
        "belongings": step.belongings,
        "names": names if surveyed == picture.key else None,
        "erase": "Redo this part" if step.mends else "Erase",
        "undo": len(desk.past) > 1,
        "redo": bool(desk.future),
        "settings": asdict(desk.choices),
        "job": running and _job(running, lane),
        "failure": job and job.error,
        "result": step.erased and _result(step, step.erased),
        "breakdown": _breakdown(desk),
        "pending": bool(running) or surveyed != picture.key or bool(step.erased and not step.erased.complete),
    }


def _job(job: Job, lane: Lane) -> dict[str, Any]:
    ahead = lane.ahead_of(job)
    waiting = f"Waiting for your turn, behind {ahead}" if ahead else "Waiting for your turn"
    return {
        "status": job.status or fragments.status(waiting),
        "charts": job.charts,
        "preview": (preview := job.preview) and f"{job.key}-{preview[0]}",
        "adapting": job.adapting,
        "wants_event": job.wants_event,
    }


def _result(step: Step, erased: Erasure) -> dict[str, Any]:
    return {
        "variants": [
            {"key": each.key, "chosen": each in step.picture.patches, "origin": verdict.origin}
            for each, verdict in zip(erased.variants, erased.verdicts, strict=False)
        ],
        "offers_jpeg": step.picture.format not in SHOWN_EVERYWHERE,
        "verdict": {"headline": step.verdict.headline, **asdict(step.verdict)},
        "notes": erased.notes,
        "models": erased.models,
        "charts": erased.charts,
    }


def _breakdown(desk: Desk) -> dict[str, Any] | None:
    """As it will be used: without what the switches turn off."""
    if (breakdown := desk.step.subject.breakdown) is None:
        return None
    choices, card = desk.choices, breakdown.card
    used = {"shadow": choices.shadows, "doubtful shadow": choices.shadows, "completion": choices.complete}
    return card | {
        "key": f"{breakdown.scene.key}-{choices.shadows:d}{choices.complete:d}{choices.exclusion:d}",
        "exclusion": choices.exclusion,
        "additions": [group for group in card["additions"] if used[group]],
    }
