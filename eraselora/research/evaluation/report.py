"""From the ledger's entries to report.json and cases.csv."""

import csv
import io
from collections import Counter
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from eraselora.models.fingerprints import versions
from eraselora.models.loading import hardware
from eraselora.research.evaluation.case import Dataset
from eraselora.research.evaluation.claims import judge_claims
from eraselora.research.evaluation.ledger import Entry
from eraselora.research.evaluation.metrics import METRICS
from eraselora.research.evaluation.plan import Plan, Run
from eraselora.research.evaluation.statistics import mean_interval, rate_interval

Entries = Mapping[str, Mapping[str, Entry]]  # by row, then by case
Report = dict[str, Any]


def summarise(plan: Plan, dataset: Dataset, entries: Entries) -> Report:
    reference = next((name for name in ("eraselora", "draft") if name in plan.rows), next(iter(plan.rows)))
    values = {row: _values(cases) for row, cases in entries.items()}
    methods = {
        row: _method(entries[row], values[row], {} if row == reference else values[reference])
        for row in entries
    }
    for name, row in plan.rows.items():
        methods[name]["settings"] = row.settings if isinstance(row, Run) else None

    every = [entry for cases in entries.values() for entry in cases.values()]
    absent = {
        name: metric.why_absent
        for name, metric in METRICS.items()
        if metric.why_absent and not any(name in entry.figures for entry in every)
    }
    return {
        "claims": judge_claims(entries, plan.eraser(plan.base).backbone_title),
        "methods": methods,
        "reference": reference,
        "absent": absent | {name: reason for entry in every for name, reason in entry.reasons.items()},
        "cases": len(dataset.cases),
        "layout": dataset.layout,
        "labels": Counter(entry.labels_from for entry in entries[reference].values() if entry.labels_from),
        "settings": {"profile": plan.profile, "features": plan.features, "judge": plan.judge},
        "seeds": {"methods": plan.seed, "sample_of_cases": 0, "bootstrap": 0},
        "versions": versions(),
        "hardware": hardware(),
        "paper": {
            table.title: dict(zip(("data", "figures"), table.published(dataset.layout), strict=True))
            for table in plan.tables
        },
    }


def _values(cases: Mapping[str, Entry]) -> dict[str, dict[str, float]]:
    """By metric, then by case. A row that failed everywhere did not run, and has none."""
    ran = any(not entry.error for entry in cases.values())
    by_metric = {
        name: {case: entry.figures[name] for case, entry in cases.items() if name in entry.figures}
        for name in METRICS
    }
    return {name: values for name, values in by_metric.items() if values and ran}


def _method(
    cases: Mapping[str, Entry],
    values: Mapping[str, dict[str, float]],
    reference: Mapping[str, dict[str, float]],
) -> dict[str, Any]:
    differences = {}
    for name in values.keys() & reference.keys():
        if paired := [
            value - reference[name][case] for case, value in values[name].items() if case in reference[name]
        ]:
            differences[name] = {"mean": fmean(paired), "interval": mean_interval(paired)}
    failures = {case: entry.error for case, entry in cases.items() if entry.error}
    return {name: fmean(values[name].values()) if name in values else None for name in METRICS} | {
        "intervals": {name: _interval(name, list(each.values())) for name, each in values.items()},
        "minus_reference": dict(sorted(differences.items())),
        "counts": {name: len(each) for name, each in values.items()},
        "failed": len(failures),
        "failures": failures,
        "models": next((entry.models for entry in cases.values() if entry.models), {}),
    }


def _interval(metric: str, values: list[float]) -> tuple[float, float]:
    return rate_interval(list(map(bool, values))) if metric == "ghost_rate" else mean_interval(values)


def per_case_csv(entries: Entries) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["case", "method", *METRICS, "labels", "error", "notes"])
    for row, cases in entries.items():
        for case, entry in cases.items():
            words = [
                _inert(cell) for cell in (case, row, entry.labels_from, entry.error, " ".join(entry.notes))
            ]
            writer.writerow([*words[:2], *(entry.figures.get(name, "") for name in METRICS), *words[2:]])
    return text.getvalue()


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) or cell[:1] in ("\t", "\r") else cell
