"""The paper's ablations, on the miniature."""

import multiprocessing
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean
from typing import Any

import torch
from PIL import Image, ImageDraw
from tqdm import tqdm

from eraselora.eraser import Eraser
from eraselora.imaging.overlays import breakdown
from eraselora.research.evaluation.fidelity import psnr
from eraselora.research.evaluation.statistics import mean_interval, rate_interval
from eraselora.research.miniature.cases import draw_case
from eraselora.values.scene import Pixels

# Changes to the miniature's recipe. A run samples from noise, as the paper does, unless it sets `start`.
RUNS: dict[str, dict[str, Any]] = {
    "none": {"steps": 0},
    "full": {},
    "no_exclusion": {"exclusion": False},
    "recon_only": {"puzzle_weight": 0},
    "puzzle_only": {"recon_weight": 0},
    "rank_2": {"rank": 2},
    "rank_32": {"rank": 32},
    "steps_10": {"steps": 10},
    "steps_25": {"steps": 25},
    "none_from_draft": {"steps": 0, "start": 0.8},
    "full_from_draft": {"start": 0.8},
    "quick": {"start": 0.8, "steps": 8, "sampling_steps": 8},
    # Video: a later frame, adapted afresh or with the first frame's adapter.
    "later_frame": {"start": 0.8, "pan": 4},
    "later_frame_reused": {"start": 0.8, "pan": 4, "reuse": True},
}
DEFAULT_RUNS = ("none", "full", "no_exclusion")


@dataclass(frozen=True, eq=False)
class Trial:
    pixels: Pixels
    ghost: bool
    psnr: float
    seconds: float


def trial(eraser: Eraser, number: int, changes: Mapping[str, Any]) -> Trial:
    case, changes = draw_case(number), {"start": 1.0, **changes}
    pan, reuse = changes.pop("pan", 0), changes.pop("reuse", False)
    adapter = eraser.erase(case.scene, number, **changes).adapter if reuse else None
    case, started = case.panned(pan) if pan else case, time.perf_counter()
    pixels = eraser.erase(case.scene, number, adapter=adapter, **changes).pixels
    seconds = time.perf_counter() - started
    return Trial(pixels, case.has_ghost(pixels), psnr(pixels, case.truth, case.scene.mask), seconds)


def run_ablations(names: Sequence[str], scenes: int, settings: Mapping[str, Any]) -> dict[str, list[Trial]]:
    """A process for each core: the model is too small to keep two threads busy."""
    jobs = [(name, number) for name in names for number in range(scenes)]
    workers = min(torch.get_num_threads(), 8, len(jobs))
    with ProcessPoolExecutor(
        workers, multiprocessing.get_context("spawn"), torch.set_num_threads, (1,)
    ) as pool:
        work = pool.map(partial(_job, tuple(settings.items())), jobs)
        trials = list(tqdm(work, "scenes", len(jobs), disable=None, leave=False))
    return {name: trials[index * scenes : (index + 1) * scenes] for index, name in enumerate(names)}


def _job(settings: tuple[tuple[str, Any], ...], job: tuple[str, int]) -> Trial:
    name, number = job
    return trial(_eraser(settings), number, RUNS[name])


@cache
def _eraser(settings: tuple[tuple[str, Any], ...]) -> Eraser:
    eraser = Eraser("miniature", **dict(settings))
    _ = eraser.backbone  # so that no trial is timed with the loading
    return eraser


def summarise(trials: Sequence[Trial]) -> dict[str, Any]:
    ghosts, psnrs = [each.ghost for each in trials], [each.psnr for each in trials]
    return {
        "ghost_rate": fmean(ghosts),
        "ghost_rate_interval": rate_interval(ghosts),
        "psnr": fmean(psnrs),
        "psnr_interval": mean_interval(psnrs),
        "seconds": fmean(each.seconds for each in trials),
    }


def contact_sheet(runs: Mapping[str, Sequence[Trial]], columns: int = 8) -> Image.Image:
    """The first scenes, unpicked: labels, truth, then a row for each run. Ghosts are framed."""
    cases = [draw_case(number) for number in range(min(columns, *map(len, runs.values())))]
    rows = {
        "labels": [(breakdown(case.scene, zoom=2), False) for case in cases],
        "truth": [(Image.fromarray(case.truth), False) for case in cases],
    } | {
        name: [(Image.fromarray(t.pixels), t.ghost) for t in trials[:columns]]
        for name, trials in runs.items()
    }
    tile, pitch, margin, footer = 128, 132, 130, 26
    sheet = Image.new("RGB", (margin + pitch * len(cases), pitch * len(rows) + footer), "white")
    pen = ImageDraw.Draw(sheet)
    for row, (name, tiles) in enumerate(rows.items()):
        pen.text((6, pitch * row + tile // 2), name, "black", anchor="lm", font_size=15)
        for column, (picture, ghost) in enumerate(tiles):
            left, top = margin + pitch * column, pitch * row
            sheet.paste(picture.resize((tile, tile), Image.Resampling.NEAREST), (left, top))
            if ghost:
                pen.rectangle((left, top, left + tile - 1, top + tile - 1), outline="black", width=4)
    caption = "The miniature, a toy model of 64 px drawings. A black frame marks a ghost."
    pen.text((margin, sheet.height - footer + 2), caption, "black", font_size=15)
    return sheet
