"""eraselora sweep"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from eraselora import EraseError, Eraser
from eraselora.cli.commands import settings_of
from eraselora.cli.commands.evaluate import check_numbers, print_tables
from eraselora.fill.brsa.adaptation import guidance_of
from eraselora.formats import files
from eraselora.research.evaluation import evaluating, presets
from eraselora.research.evaluation.cut_holes import with_truth
from eraselora.research.evaluation.datasets import MINIATURE
from eraselora.research.evaluation.ledger import Ledger
from eraselora.research.evaluation.plan import Plan, Run
from eraselora.research.evaluation.report import Entries, summarise
from eraselora.research.evaluation.sheet import contact_sheet
from eraselora.research.evaluation.sweep import FIRST, flags, sweep
from eraselora.values.settings import DINOV2

SHEET, FLAGS = "sheet.png", "flags.txt"


def run(arguments: Namespace) -> None:
    check_numbers(arguments)
    folder: Path = arguments.output
    dataset, ledger = with_truth(arguments.cases, arguments.limit), Ledger(folder)
    if arguments.cases and folder.resolve() == arguments.cases.resolve():
        raise EraseError(f"{folder} is an input and is never written to; choose another report folder.")
    plan, title = _plan(arguments, is_toy=dataset.layout == MINIATURE)
    files.make_folder(folder)

    def evaluated(part: Plan) -> Entries:
        print(f"Trying {', '.join(part.rows)} on {len(dataset.cases)} holes", flush=True)
        evaluating.evaluate(part, dataset.cases, ledger)
        return evaluating.entries_of(part, dataset, ledger)

    plan, best = sweep(plan, evaluated)
    entries, winner = evaluating.entries_of(plan, dataset, ledger), plan.rows[best]
    assert isinstance(winner, Run)
    found = {"row": best, "flags": flags(winner.recipe), "started_from": flags(plan.base.recipe)}
    report = summarise(plan, dataset, entries) | {"best": found}
    evaluating.write_report(folder, report, plan, dataset, ledger)
    files.write_bytes(folder / FLAGS, f"{found['flags']}\n".encode())
    with files.atomic(folder / SHEET) as scratch:
        contact_sheet(dict.fromkeys(plan.rows, dataset), ledger, f"On {title}.").save(scratch, "PNG")
    print()
    print_tables(report, plan, folder)
    outcome = "No change beat the recipe" if best == FIRST else f"The best row is {best}"
    print(f"{outcome}. Look at {folder / SHEET} too, since a blur can fool every figure.")
    print(f"best flags: {found['flags']}")
    evaluating.check_failures(entries)


def _plan(arguments: Namespace, *, is_toy: bool) -> tuple[Plan, str | None]:
    """With the backbone's title. It is loaded once here, so that a missing one stops the sweep at once."""
    defaults: dict[str, Any] = (
        presets.OWN_PICTURE | presets.AS_GIVEN | ({"profile": "miniature"} if is_toy else {})
    )
    eraser = Eraser(**defaults | settings_of(arguments))
    if not is_toy:
        eraser.check_fits_photos()
    if eraser.backbone is None:
        raise EraseError(
            "A sweep needs a diffusion model; run it on a GPU, name a --backbone, or try `sweep miniature`."
        )
    base = Run(eraser.models, eraser.recipe.changed(guidance=guidance_of(eraser.backbone, eraser.recipe)))
    return Plan(eraser.profile, base, {}, [], arguments.seed, DINOV2), eraser.backbone_title
