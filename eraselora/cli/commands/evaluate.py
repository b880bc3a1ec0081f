"""eraselora evaluate"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from eraselora import EraseError, Eraser
from eraselora.analyse.reasoners.server_chat import ServerChat
from eraselora.cli.commands import launched, settings_of
from eraselora.formats import files
from eraselora.research.evaluation import claims, evaluating, judge, presets, tables
from eraselora.research.evaluation.case import Dataset
from eraselora.research.evaluation.datasets import MINIATURE, open_dataset
from eraselora.research.evaluation.ledger import Ledger
from eraselora.research.evaluation.plan import Plan, Run, choose_rows, choose_tables
from eraselora.research.evaluation.report import Report, summarise
from eraselora.values.settings import DINOV2, MAX_SEED, OWN_PICTURE, check_number


def run(arguments: Namespace) -> None:
    check_numbers(arguments)
    dataset = open_dataset(arguments.cases, arguments.limit, arguments.images)
    plan, ledger, judging = _plan(arguments, dataset), Ledger(arguments.output), _judge(arguments)
    _check_output(arguments, plan, ledger)
    with launched() as state, state.split_between_processes(list(dataset.cases.items())) as share:
        evaluating.evaluate(plan, dict(share), ledger, judging)
    if state.is_main_process:
        report = summarise(plan, dataset, entries := evaluating.entries_of(plan, dataset, ledger))
        evaluating.write_report(arguments.output, report, entries, plan, dataset, ledger)
        print_tables(report, plan, arguments.output)
        evaluating.check_failures(entries)


def check_numbers(arguments: Namespace) -> None:
    check_number("seed", arguments.seed, 0, MAX_SEED)
    if arguments.limit is not None:
        check_number("limit", arguments.limit, 1, 10**6)


def _plan(arguments: Namespace, dataset: Dataset) -> Plan:
    chosen, toy = choose_tables(arguments.preset), dataset.layout == MINIATURE
    defaults: dict[str, Any] = OWN_PICTURE | ({"profile": "paper", **presets.AS_PUBLISHED} if chosen else {})
    defaults |= {"profile": "miniature"} if toy else {}
    eraser = Eraser(**defaults | settings_of(arguments))
    has_backbone, methods = eraser.models.backbone is not None, arguments.methods
    if arguments.claims:
        methods = [*methods, *claims.methods_for_claims(has_backbone=has_backbone)]
        eraser = Eraser(**(presets.AS_PUBLISHED if has_backbone else {}) | defaults | settings_of(arguments))
    base = Run(eraser.models, eraser.recipe)
    features = arguments.features or (presets.DINOV3 if chosen and not toy else DINOV2)
    rows = choose_rows(base, methods, chosen, arguments.outputs)
    return Plan(eraser.profile, base, rows, chosen, arguments.seed, features, arguments.judge)


def _judge(arguments: Namespace) -> judge.ChatJudge | None:
    if bool(arguments.judge) != bool(arguments.judge_server):
        raise EraseError("A judge needs both --judge MODEL and --judge-server URL.")
    if not arguments.judge:
        return None
    return judge.ChatJudge(ServerChat(arguments.judge, arguments.judge_server, judge.KEY_VARIABLE))


def _check_output(arguments: Namespace, plan: Plan, ledger: Ledger) -> None:
    written = {(ledger.folder / name).resolve() for name, row in plan.rows.items() if isinstance(row, Run)}
    for folder in written & {folder.resolve() for folder in arguments.outputs}:
        raise EraseError(f"{folder} is an input and is never overwritten; choose another report folder.")
    files.make_folder(arguments.output)
    for name in evaluating.REPORT_FILES:
        files.check_output(arguments.output / name, [arguments.cases])


def print_tables(report: Report, plan: Plan, folder: Path) -> None:
    for grid in tables.summary_grids(report, plan.tables):
        print(grid.markdown(), end="\n\n")
    for name, reason in report["absent"].items():
        print(f"absent: {name}. {reason}")
    toy = " of a toy model on drawings" if report["layout"] == MINIATURE else ""
    print(f"Figures{toy}, with the features of {plan.features}. See {folder / 'report.html'}")
