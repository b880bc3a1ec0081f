"""eraselora bench miniature"""

import json
import tempfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from eraselora import EraseError
from eraselora.cli.commands import settings_of
from eraselora.fill.engines import ENGINES
from eraselora.formats import files
from eraselora.research.evaluation import evaluating
from eraselora.research.evaluation.datasets import drawings
from eraselora.research.evaluation.ledger import Ledger
from eraselora.research.evaluation.plan import Plan, Run, varied
from eraselora.research.evaluation.presets import ABLATIONS
from eraselora.research.evaluation.report import summarise
from eraselora.research.evaluation.sheet import contact_sheet
from eraselora.values.settings import PAPERS_WAY, check_number, resolve

RIVALS = [name for name, engine in ENGINES.items() if engine.needs_gpu and not engine.adapts_by]
RUNS = ABLATIONS | {name: {"method": name} for name in RIVALS}
USUAL_RUNS = "none", "full", "no_exclusion"
PAN = 4  # pixels, for the runs on a later frame
CAPTION = "The miniature, a toy model of 64 px drawings."


def run(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    settings.pop("profile", None)  # the benchmark is of the miniature, whatever the machine
    base = Run(*resolve("miniature", **PAPERS_WAY | settings))
    check_number("scenes", arguments.scenes, 1, 10_000)
    files.check_output(arguments.output)
    names = list(RUNS if arguments.all else dict.fromkeys(arguments.runs or USUAL_RUNS))
    for name in set(names) - RUNS.keys():
        raise EraseError(f"There is no run {name!r}; choose from {', '.join(RUNS)}.")

    runs = _measured(base, names, arguments.scenes, arguments.output)
    if arguments.json:
        print(json.dumps({"runs": runs, "scenes": arguments.scenes, "recipe": asdict(base.recipe)}, indent=2))
        return
    print(
        f"The miniature on {arguments.scenes} unseen drawings, with 95% intervals; see {arguments.output}\n"
    )
    print("| run | ghost rate | PSNR in the hole, dB | steps | seconds |\n| --- | --- | --- | --- | --- |")
    for name, figures in runs.items():
        ghosts = "{:.2f} ({:.2f} to {:.2f})".format(figures["ghost_rate"], *figures["ghost_rate_interval"])
        psnr = "{:.1f} ({:.1f} to {:.1f})".format(figures["psnr"], *figures["psnr_interval"])
        print(f"| {name} | {ghosts} | {psnr} | {figures['steps']:.0f} | {figures['seconds']:.2f} |")


def _measured(base: Run, names: list[str], scenes: int, sheet: Path) -> dict[str, dict[str, Any]]:
    """An evaluation that keeps only its means and its contact sheet."""
    first, later = drawings(scenes), drawings(scenes, PAN)
    datasets = {name: later if name.startswith("later_frame") else first for name in names}
    methods: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as folder:
        ledger = Ledger(Path(folder))
        for dataset in (first, later):
            if rows := [name for name in names if datasets[name] is dataset]:
                plan = Plan("miniature", base, {name: varied(base, name, RUNS[name]) for name in rows}, [], 0)
                evaluating.evaluate(plan, dataset.cases, ledger)
                evaluating.check_failures(entries := evaluating.entries_of(plan, dataset, ledger))
                methods |= summarise(plan, dataset, entries)["methods"]
        with files.atomic(sheet) as scratch:
            contact_sheet(datasets, ledger, CAPTION).save(scratch, "PNG")
    return {
        name: {metric: methods[name][metric] or 0 for metric in ("ghost_rate", "psnr", "steps", "seconds")}
        | {f"{metric}_interval": methods[name]["intervals"][metric] for metric in ("ghost_rate", "psnr")}
        for name in names
    }
