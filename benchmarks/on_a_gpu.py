"""python -m benchmarks.on_a_gpu FOLDER: the `gpu` profile at full size, with random weights.

It runs each card's plan with torch held to that card's memory, and then the app's GPU call through the real
`spaces` worker. FOLDER keeps the weights, which take 30 GB.
"""

from eraselora.ui import ON_ZEROGPU  # isort: skip  (first, as in the app: it imports `spaces`)

import gc
import os
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import torch

from eraselora import Eraser, Scene
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import read_photo
from eraselora.research.evaluation.meter import Meter
from eraselora.research.speed.random_sd3 import TAGS
from eraselora.ui.running.runner import Runner
from eraselora.ui.running.stages import Stages, Task
from eraselora.ui.settings import Settings
from eraselora.values.examples import example_files
from eraselora.values.plans import PLANS
from eraselora.values.settings import resolve
from harness import full_size, offline
from harness.servers import Scheduler

CUDA_GB = 0.7  # that CUDA itself takes, outside torch's allocator
STEPS = 20  # the fewest that early stopping checks


def scene_of(example):
    """With fixed tags, since random models name nothing."""
    photo = read_photo((files := example_files(example))[0])
    return Scene(photo, read_mask(files[1], photo.rgb), background=TAGS)


def run_plan(plan, folder):
    total = torch.cuda.get_device_properties().total_memory / 1e9
    torch.cuda.set_per_process_memory_fraction((plan.least_gb - CUDA_GB) / total)
    twins = full_size.in_place_of(resolve("gpu", **plan.changes)[0], folder)
    eraser, scene = Eraser("gpu", memory=plan.least_gb, **twins), scene_of("giraffes")  # the largest window
    eraser.load()
    with Meter() as meter:
        eraser.analyse_marked(scene.photo, scene.mask)
        meter.lap("analyse")
        meter.follow(eraser.stream(scene, steps=STEPS, samples=1))
    seconds = ", ".join(f"{stage} {each:.1f} s" for stage, each in meter.seconds.items())
    print(f"The plan for {plan.title}: peak {meter.peak_gb:.1f} GB; {seconds}", flush=True)


def run_as_a_space(folder):
    import spaces.zero

    eraser = Eraser("gpu", **full_size.in_place_of(resolve("gpu")[0], folder))
    eraser.load("diffusion", "analysis")
    runner = Runner(eraser, Stages(offline.eraser()))
    spaces.zero.startup()

    def erase(title, task):
        draft, seconds, last = runner.draft(task, lambda _: None), Counter(), ["", time.monotonic()]

        def report(progress):
            seconds[last[0]] += time.monotonic() - last[1]
            last[:] = progress.stage, time.monotonic()

        _, result = runner.refine(task, draft, report)
        stages = ", ".join(f"{stage} {each:.1f} s" for stage, each in seconds.items() if stage)
        print(
            f"{title}: {stages}; {len(result.variants)} samples; {result.models['fill']}",
            result.notes,
            flush=True,
        )
        return result

    task = Task(scene_of("stairs"), "final")
    adapter = erase("A cold worker", task).adapter
    erase("Another seed, with that adapter", replace(task, adapter=adapter, settings=Settings(seed=1)))
    erase("A warm worker", task)
    erase("With the second look", replace(task, analysis="first"))


def main():
    folder = Path(sys.argv[1])
    if ON_ZEROGPU:
        return run_as_a_space(folder)
    full_size.save_all(folder, torch.device("cuda"))
    for plan in PLANS:
        gc.collect()
        torch.cuda.empty_cache()
        run_plan(plan, folder)
    with Scheduler(f"GPU-{torch.cuda.get_device_properties().uuid}") as scheduler:
        command = [sys.executable, "-m", "benchmarks.on_a_gpu", folder]
        subprocess.run(command, env=os.environ | scheduler.variables, check=True)
        print("Seconds reserved:", *(each["durationSeconds"] for each in scheduler.queries("/schedule")))


if __name__ == "__main__":
    main()
