"""Looking for a better recipe, one setting at a time, on holes whose truth is known."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any

from eraselora.research.evaluation.ledger import Entry
from eraselora.research.evaluation.plan import Plan, Run, varied
from eraselora.research.evaluation.report import Entries
from eraselora.research.evaluation.statistics import is_clear, mean_interval
from eraselora.values.errors import EraseError
from eraselora.values.settings import Recipe

FIRST, DRAFT = "eraselora", "draft"  # the rows of the recipe that the sweep starts from, and of no recipe
SWEPT = "learning_rate", "steps", "guidance", "start"
# Each with the sign that makes less better. LPIPS decides, since PSNR favours a blur.
MEASURES = {"lpips": 1, "psnr": -1, "ghost_rate": 1}


def sweep(plan: Plan, evaluated: Callable[[Plan], Entries]) -> tuple[Plan, str]:
    """Returns the plan with every row that was tried, and the best row's name."""
    rows = {FIRST: plan.base, DRAFT: varied(plan.base, DRAFT, {"method": DRAFT})}
    entries, best = dict(evaluated(replace(plan, rows=dict(rows)))), FIRST
    if all(errors := [entry.error for entry in entries[FIRST].values()]):
        raise EraseError(errors[0])
    for setting in SWEPT:
        leader = rows[best]
        tried = {
            f"{setting}={value:g}": Run(leader.models, leader.recipe.changed(**{setting: value}))
            for value in _values(setting, leader.recipe)
        }
        rows |= tried
        entries |= evaluated(replace(plan, rows=dict(tried)))
        better = [name for name in tried if beats(entries[name], entries[best])]
        best = min([best, *better], key=lambda name: list(_figures(entries[name]).values()))
    return replace(plan, rows=dict(rows)), best


def swept(recipe: Recipe) -> dict[str, Any]:
    return {name: getattr(recipe, name) for name in SWEPT}


def _values(setting: str, recipe: Recipe) -> Iterator[Any]:
    """Other values to try, within the setting's range."""
    now = getattr(recipe, setting)
    values = {
        "learning_rate": (now / 3, now * 3),
        "steps": (now // 2, now * 2),
        "guidance": (1.5, 2.5, 4.5),
        "start": (0.6, 0.8, 0.9, 1),
    }[setting]
    for value in dict.fromkeys(type(each)(float(f"{each:.3g}")) for each in values):
        with suppress(EraseError):
            if recipe.changed(**{setting: value}) != recipe:
                yield value


def _figures(cases: Mapping[str, Entry]) -> dict[str, float]:
    """Less is better."""
    scores = {
        name: [each.scores[name] for each in cases.values() if name in each.scores] for name in MEASURES
    }
    means = {name: MEASURES[name] * fmean(values) for name, values in scores.items() if values}
    return means | {"failed": sum(bool(each.error) for each in cases.values())}


def beats(cases: Mapping[str, Entry], other: Mapping[str, Entry]) -> bool:
    """No worse in any figure, and better in the first by more than luck."""
    ours, theirs = _figures(cases), _figures(other)
    if not all(name in ours and ours[name] <= figure for name, figure in theirs.items()):
        return False
    first = next(iter(theirs))
    pairs = ((entry.scores, other[case].scores) for case, entry in cases.items())
    gains = [a[first] - b[first] for a, b in pairs if first in a and first in b]
    return bool(gains) and is_clear(mean_interval(gains), len(gains))
