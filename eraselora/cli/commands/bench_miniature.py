"""eraselora bench miniature"""

import json
from argparse import Namespace
from dataclasses import asdict

from eraselora import EraseError
from eraselora.cli.commands import settings_of
from eraselora.formats import files
from eraselora.values.settings import check_number, resolve


def run(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    settings.pop("profile", None)  # the benchmark is of the miniature, whatever the machine
    _, recipe = resolve("miniature", **settings)
    check_number("scenes", arguments.scenes, 1, 10_000)
    files.check_output(arguments.output)
    from eraselora.research.evaluation import ablations

    names = (
        list(ablations.RUNS)
        if arguments.all
        else list(dict.fromkeys(arguments.runs or ablations.DEFAULT_RUNS))
    )
    for name in set(names) - ablations.RUNS.keys():
        raise EraseError(f"There is no run {name!r}; choose from {', '.join(ablations.RUNS)}.")
    trials = ablations.run_ablations(names, arguments.scenes, settings)
    with files.atomic(arguments.output) as scratch:
        ablations.contact_sheet(trials).save(scratch, "PNG")

    runs = {name: ablations.summarise(each) for name, each in trials.items()}
    if arguments.json:
        recipe_used = asdict(recipe.changed(start=1.0))
        print(json.dumps({"runs": runs, "scenes": arguments.scenes, "recipe": recipe_used}, indent=2))
        return
    print(
        f"The miniature on {arguments.scenes} unseen drawings, with 95% intervals; see {arguments.output}\n"
    )
    print("| run | ghost rate | PSNR in the hole, dB | seconds |\n| --- | --- | --- | --- |")
    for name, figures in runs.items():
        ghosts = "{:.2f} ({:.2f} to {:.2f})".format(figures["ghost_rate"], *figures["ghost_rate_interval"])
        psnr = "{:.1f} ({:.1f} to {:.1f})".format(figures["psnr"], *figures["psnr_interval"])
        print(f"| {name} | {ghosts} | {psnr} | {figures['seconds']:.2f} |")
