"""eraselora sweep"""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from eraselora import EraseError, Eraser
from eraselora.cli.commands import settings_of
from eraselora.cli.commands.evaluate import check_numbers, print_tables
from eraselora.fill.brsa.adaptation import guidance_of
from eraselora.formats import files
from eraselora.research.evaluation import evaluating, presets
from eraselora.research.evaluation.case import Dataset
from eraselora.research.evaluation.cut_holes import open_photos, with_truth
from eraselora.research.evaluation.datasets import MINIATURE
from eraselora.research.evaluation.ledger import Ledger
from eraselora.research.evaluation.plan import Plan, Run
from eraselora.research.evaluation.report import Entries, summarise
from eraselora.research.evaluation.sheet import contact_sheet
from eraselora.research.evaluation.statistics import LEAST_CASES
from eraselora.research.evaluation.sweep import DRAFT, FIRST, MEASURES, beats, sweep, swept
from eraselora.values.settings import DINOV2, OWN_PICTURE, as_flags

SHEET, FLAGS = "sheet.png", "flags.txt"


def run(arguments: Namespace) -> None:
    check_numbers(arguments)
    folder: Path = arguments.output
    dataset, ledger = open_photos(arguments.cases, arguments.limit), Ledger(folder)
    if arguments.cases and folder.resolve() == arguments.cases.resolve():
        raise EraseError(f"{folder} is an input and is never written to; choose another report folder.")
    for read in dataset.cases.values():  # a broken one is named now, not after an hour
        read()
    plan, dataset, title = _prepared(arguments, dataset)
    files.make_folder(folder)

    def evaluated(part: Plan) -> Entries:
        print(f"Trying {', '.join(part.rows)} on {len(dataset.cases)} holes", flush=True)
        evaluating.evaluate(part, dataset.cases, ledger)
        return evaluating.entries_of(part, dataset, ledger)

    plan, best = sweep(plan, evaluated)
    entries, winner = evaluating.entries_of(plan, dataset, ledger), plan.rows[best]
    assert isinstance(winner, Run)
    given = settings_of(arguments) | {"server": None}  # its address may hold a password
    flags, outcome = shlex.join(as_flags(given | swept(winner.recipe))), _outcome(entries, best)
    first = shlex.join(as_flags(swept(plan.base.recipe)))
    report = summarise(plan, dataset, entries)
    report["best"] = {"row": best, "flags": flags, "outcome": outcome, "started_from": first}
    report["absent"] = {name: why for name, why in report["absent"].items() if name in MEASURES}
    evaluating.write_report(folder, report, entries, plan, dataset, ledger)
    files.write_bytes(folder / FLAGS, f"{flags}\n".encode())
    with files.atomic(folder / SHEET) as scratch:
        caption = f"On {title}. The best row is {best}."
        contact_sheet(dict.fromkeys(plan.rows, dataset), ledger, caption).save(scratch, "PNG")
    print()
    print_tables(report, plan, folder)
    print(f"{outcome} Look at {folder / SHEET} too, since a blur can fool every figure.")
    print(f"best flags: {flags}")
    evaluating.check_failures(entries)


def _outcome(entries: Entries, best: str) -> str:
    if len(entries[FIRST]) < LEAST_CASES:
        return f"It takes {LEAST_CASES} holes to tell two recipes apart, so this one stays as it was."
    outcome = "No change clearly beat the recipe." if best == FIRST else f"The best row is {best}."
    return outcome + " The draft alone does better still." * beats(entries[DRAFT], entries[best])


def _prepared(arguments: Namespace, dataset: Dataset) -> tuple[Plan, Dataset, str | None]:
    """With the backbone's title. The models are let go afterwards, since each evaluation loads its own."""
    is_toy = dataset.layout == MINIATURE
    defaults: dict[str, Any] = OWN_PICTURE | presets.AS_GIVEN | ({"profile": "miniature"} if is_toy else {})
    eraser = Eraser(**defaults | settings_of(arguments))
    if not is_toy:
        eraser.check_fits_photos()
    if eraser.backbone is None:
        raise EraseError(
            "A sweep needs a diffusion model; run it on a GPU, name a --backbone, or try `sweep miniature`."
        )
    base = Run(eraser.models, eraser.recipe.changed(guidance=guidance_of(eraser.backbone, eraser.recipe)))
    plan = Plan(eraser.profile, base, {}, [], arguments.seed, DINOV2)
    return plan, with_truth(dataset, eraser), eraser.backbone_title
