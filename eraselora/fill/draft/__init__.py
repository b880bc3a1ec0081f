"""The draft: a learned layout, made sharp in several ways from what is visible, and ranked."""

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from eraselora.compose.canvas import Canvas, Fill
from eraselora.compose.windows import Window
from eraselora.fill.draft.gaps import Gap, find_gaps
from eraselora.fill.draft.mosaic import Mosaic
from eraselora.fill.draft.patches import Patches
from eraselora.fill.job import Filled, Filling, Job
from eraselora.values.errors import EraseError
from eraselora.values.progress import Progress
from eraselora.values.scene import Mask, Pixels, Region

Sharpener = Callable[[Window, Pixels, int], Pixels]  # takes a layout and a seed

# From the closest to the layout to the freest. Patches suit rooms and streets, and large pieces texture.
SHARPENERS: Sequence[Sharpener] = (
    Patches(layout_weight=1, pull=1, depth=8, nearness=5),
    Mosaic(across=56, pieces=32, cell=14, seam_weight=0.8, tone_sigma=5, pull=1),
    Mosaic(across=48, pieces=28, cell=18, seam_weight=3, tone_sigma=16, pull=0.5),
    Mosaic(across=40, pieces=24, cell=20, seam_weight=5, tone_sigma=24, pull=0.2),
)
WITHOUT_A_LAYOUT = Mosaic(across=48, pieces=24, cell=10, seam_weight=5, tone_sigma=24, pull=0.2)
FOR_MARKS = Patches(layout_weight=1, pull=1, depth=4, nearness=20)
SKETCH_SIDE = 192


def draft(job: Job) -> Filling:
    yield Progress("draft", 0, 1)
    gaps = find_gaps(job.canvas)
    layouts, laid_out = yield from _lay_out(job, [gap for gap in gaps if gap.needs_layout])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        started = {
            gap: [
                pool.submit(sharpen, gap.window, layouts.get(gap, gap.window.pixels), job.seed)
                for sharpen in _sharpeners(gap, gap in layouts)
            ]
            for gap in gaps
        }
    offers = {gap: [each.result() for each in futures] for gap, futures in started.items()}

    models = laid_out.models
    if layouts and (ranker := job.models.ranker):
        offers |= {gap: ranker.ranked(gap.window, layout, offers[gap]) for gap, layout in layouts.items()}
        models = {"ranker": ranker.name} | models
    ranked = [
        [gap.fill(pictures[min(place, len(pictures) - 1)]) for gap, pictures in offers.items()]
        for place in range(max(map(len, offers.values())))
    ]
    yield Progress("draft", 1, 1, job.canvas.preview(ranked[0]) if job.previews else None)
    return Filled(ranked, models, laid_out.notes, laid_out.adapter)


def _lay_out(job: Job, gaps: Sequence[Gap]) -> Generator[Progress, None, tuple[Mapping[Gap, Pixels], Filled]]:
    """Each gap's layout, and what to report of it."""
    if job.adapter is not None and job.models.layout is None:
        raise EraseError(
            "An adapter needs the model it was trained on; name that with --backbone or --layout."
        )
    if not (gaps and (model := job.models.layout)):
        return {}, Filled([], {"fill": "copied from the visible background; no LoRA was trained"})
    from eraselora.fill.draft.adaptation import Layouts

    layouts = Layouts(model, gaps, job)
    how = yield from layouts.adapt()
    models = {"layout": model.name, "fill": f"the visible background, arranged by the layout; {how}"}
    return layouts.paint(), Filled([], models, layouts.supervisor.notes, layouts.adapter)


def _sharpeners(gap: Gap, has_layout: bool) -> Sequence[Sharpener]:
    if has_layout:
        return SHARPENERS[: gap.portion(len(SHARPENERS))]
    return [_as_it_is if gap.plain else FOR_MARKS if gap.hole.thin else WITHOUT_A_LAYOUT]


def _as_it_is(window: Window, layout: Pixels, seed: int) -> Pixels:
    return layout


def sketch(canvas: Canvas) -> list[Fill]:
    """Rough fills, at once and with no model."""
    return [
        gap.fill(gap.window.pixels if gap.hole.thin else WITHOUT_A_LAYOUT(gap.window, gap.window.pixels, 0))
        for gap in find_gaps(canvas, SKETCH_SIDE)
    ]


def painted_over(pixels: Pixels, mask: Mask, seed: int) -> Pixels:
    """The picture, with the mask filled from the rest of it."""
    if mask.all() or not mask.any():
        return pixels
    labels = np.where(mask, Region.TARGET, Region.BACKGROUND).astype(np.uint8)
    window = Window.of(pixels, labels, np.zeros_like(mask))
    return WITHOUT_A_LAYOUT(window, window.pixels, seed)


@cache
def compile_fills() -> None:
    """numba compiles a loop when it is first called, which takes seconds on a new machine."""
    labels = np.pad(np.zeros((4, 4), np.uint8), 24, constant_values=Region.BACKGROUND)
    window = Window(np.zeros((*labels.shape, 3), np.uint8), labels, np.zeros(labels.shape, bool))
    for sharpen in SHARPENERS:
        sharpen(window, window.pixels, 0)
