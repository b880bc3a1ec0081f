"""eraselora bench speed"""

import json
from argparse import Namespace

from eraselora.cli.commands import settings_of
from eraselora.models.loading import choose_device
from eraselora.research.evaluation.datasets import open_dataset
from eraselora.research.speed import benchmark
from eraselora.research.speed.photos import example_photos, sized
from eraselora.research.speed.random_sd3 import BLOCKS
from eraselora.values.settings import check_number, resolve


def run(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    on_cpu = settings.pop("profile", None) == "cpu"  # the recipe is the gpu profile's, whatever the machine
    settings.pop("memory", None)
    models, recipe = resolve("gpu", **settings)
    if arguments.blocks is not None:
        check_number("blocks", arguments.blocks, 1, BLOCKS)
    if arguments.cases:
        cases = (read() for read in open_dataset(arguments.cases, limit=20).cases.values())
        photos = sized((case.photo.rgb, case.mask) for case in cases)
    else:
        photos = example_photos()
    device = choose_device("", models.device or ("cpu" if on_cpu else None))
    figures = benchmark.measure(recipe, device, photos, arguments.blocks)
    print(json.dumps(figures, indent=2) if arguments.json else _text(figures))


def _text(figures: benchmark.Figures) -> str:
    lines = [
        f"{figures['hardware']}. Diffusion weights: {figures['weights']}.\n",
        "| stage | baseline, s | ours, s | speed-up | baseline's peak, GB | our peak, GB |",
        "| --- | --- | --- | --- | --- | --- |",
    ]
    for stage, ours in figures["ours"].items():
        cells = [stage.replace("_", " "), "", f"{ours['seconds']:.3g}", "", "", f"{ours['peak_gb']:.1f}"]
        if theirs := figures["baseline"].get(stage):
            cells[1], cells[4] = f"{theirs['seconds']:.3g}", f"{theirs['peak_gb']:.1f}"
            cells[3] = f"{theirs['seconds'] / ours['seconds']:.2f}"
        lines.append(f"| {' | '.join(cells)} |")
    lines.append(
        f"\nA job is {figures['job_tflop']:,.0f} TFLOP; the paper's is {figures['paper_job_tflop']:,.0f}."
    )
    for plan, stages in figures["plans_gb"].items():
        counts = " and ".join(f"{gigabytes:.1f} GB in the {stage}" for stage, gigabytes in stages.items())
        lines.append(f"The plan for {plan} counts {counts}.")
    return "\n".join(
        lines + [f"Not measured: {what}. {why}" for what, why in figures["not_measured"].items()]
    )
