"""Running the races that this machine allows, and saying which it does not."""

import gc
from collections.abc import Sequence
from typing import Any

import torch

from eraselora.eraser import Eraser
from eraselora.models.backbones.sd3 import SD3
from eraselora.models.loading import half_precision, hardware
from eraselora.research.speed import operations
from eraselora.research.speed.memory import plan_gigabytes
from eraselora.research.speed.photos import Marked, race_photos
from eraselora.research.speed.plain_photo import PlainPipeline
from eraselora.research.speed.race import Timings
from eraselora.research.speed.random_sd3 import BLOCKS, random_pipeline
from eraselora.research.speed.steps import race_steps
from eraselora.values.errors import EraseError
from eraselora.values.plans import PLANS
from eraselora.values.settings import Recipe, roles

CPU_BLOCKS = 4
Figures = dict[str, Any]


def measure(recipe: Recipe, device: torch.device, photos: Sequence[Marked], blocks: int | None) -> Figures:
    on_gpu, dtype = device.type == "cuda", half_precision(device)
    blocks = blocks or (BLOCKS if on_gpu else CPU_BLOCKS)
    torch.manual_seed(0)
    pipeline = random_pipeline(blocks, device, dtype)
    steps = race_steps(pipeline, recipe, repeats=20 if on_gpu else 5)
    backbone = SD3(pipeline) if on_gpu else None
    del pipeline
    gc.collect()
    whole, not_measured = _gpu_profile(backbone, recipe, photos) if backbone else _cpu_profile(photos)
    baseline, ours = (steps[side] | whole.get(side, {}) for side in ("baseline", "ours"))

    def speedup(stage: str) -> float | None:
        return baseline[stage]["seconds"] / ours[stage]["seconds"] if stage in baseline else None

    return {
        "hardware": hardware(),
        "weights": f"random, {blocks} of SD3.5-Medium's {BLOCKS} blocks, {dtype}, at {recipe.window} px",
        "step_speedup": speedup("adaptation_step"),
        "photo_speedup": speedup("photo"),
        "job_tflop": operations.job_tflop(recipe),
        "paper_job_tflop": operations.paper_job_tflop(),
        "plans_gb": {plan.title: plan_gigabytes(plan) for plan in PLANS},
        "baseline": baseline,
        "ours": ours,
        "not_measured": not_measured,
    }


def _gpu_profile(backbone: SD3, recipe: Recipe, photos: Sequence[Marked]) -> tuple[Timings, dict[str, str]]:
    def eraser(**models: None) -> Eraser:
        made = Eraser("gpu", device=str(backbone.device), **vars(recipe), **models)
        made.backbone = backbone
        return made

    try:
        (whole := eraser()).load()
    except EraseError as error:
        missing = {"the analysis, the draft's models and their memory": str(error)}
        return race_photos(eraser(**dict.fromkeys(roles("draft"))), photos, analyse=False), missing
    return race_photos(whole, photos), {}


def _cpu_profile(photos: Sequence[Marked]) -> tuple[Timings, dict[str, str]]:
    eraser, missing = Eraser("cpu"), {"the gpu profile's time and memory": "It needs a GPU."}
    try:
        return race_photos(eraser, photos, PlainPipeline(eraser.models)), missing
    except EraseError as error:
        return {}, missing | {"the cpu profile": str(error)}
