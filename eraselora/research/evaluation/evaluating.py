"""A whole evaluation: both passes over the cases, and the report's files."""

import gc
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import torch

from eraselora.formats import files
from eraselora.models.loading import choose_device
from eraselora.research.evaluation import page
from eraselora.research.evaluation.case import Dataset
from eraselora.research.evaluation.judge import ChatJudge
from eraselora.research.evaluation.ledger import Ledger
from eraselora.research.evaluation.marking import Results, score_rows
from eraselora.research.evaluation.plan import Plan
from eraselora.research.evaluation.report import Entries, Report, per_case_csv
from eraselora.research.evaluation.running import Cases, run_rows
from eraselora.research.evaluation.scoring import Scorer
from eraselora.values.errors import EraseError

REPORT_FILES = "report.json", "cases.csv", "report.html"
MOST_WORKERS = 8
CASES_A_WORKER = 4  # at least, since each takes seconds to start


def evaluate(plan: Plan, cases: Cases, ledger: Ledger, judge: ChatJudge | None = None) -> None:
    """Make and score whatever the ledger lacks."""
    gc.collect()  # an earlier evaluation's models may still hold the GPU
    scorer = Scorer(plan.features, choose_device(plan.features or "", plan.base.models.device), judge)
    workers = min(torch.get_num_threads(), MOST_WORKERS, len(cases) // CASES_A_WORKER)
    if plan.profile == "miniature" and workers > 1:  # it is too small to keep two threads busy
        shares = [dict(list(cases.items())[first::workers]) for first in range(workers)]
        with ProcessPoolExecutor(
            workers, multiprocessing.get_context("spawn"), torch.set_num_threads, (1,)
        ) as pool:
            list(pool.map(partial(run_rows, plan, ledger=ledger), shares))
    else:
        run_rows(plan, cases, ledger)
    score_rows(plan, cases, ledger, scorer)


def entries_of(plan: Plan, dataset: Dataset, ledger: Ledger) -> Entries:
    return {row: {case: ledger.read(row, case) for case in dataset.cases} for row in plan.rows}


def write_report(
    folder: Path, report: Report, entries: Entries, plan: Plan, dataset: Dataset, ledger: Ledger
) -> None:
    html = page.render(report, plan, dataset, entries, Results(plan, ledger))
    for name, text in zip(
        REPORT_FILES, (json.dumps(report, indent=2), per_case_csv(entries), html), strict=True
    ):
        files.write_bytes(folder / name, text.encode(errors="replace"))


def check_failures(entries: Entries) -> None:
    failures = [
        f"{row} on {case} ({entry.error.rstrip('.')})"
        for row, cases in entries.items()
        for case, entry in cases.items()
        if entry.error
    ]
    if failures:
        raise EraseError(f"{len(failures)} failed, such as {failures[0]}.")
