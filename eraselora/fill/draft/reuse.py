"""Taking over a draft that was made earlier, perhaps from a rougher analysis of the photo."""

from dataclasses import replace

import numpy as np

from eraselora.compose.canvas import Canvas, Fill
from eraselora.compose.holes import Hole
from eraselora.fill.draft import painted_over
from eraselora.fill.draft.gaps import MOST_SIDE
from eraselora.fill.job import Filled, Filling, Job
from eraselora.imaging.resize import resize
from eraselora.result import Result
from eraselora.values.progress import Progress
from eraselora.values.scene import Region
from eraselora.values.settings import roles
from eraselora.values.sizes import fitted, resize_mask


def refitted(job: Job, draft: Result) -> Filling:
    yield Progress("draft", 0, 1)
    fills = [_fill(job.canvas, hole, draft, job.seed) for hole in job.canvas.holes]
    yield Progress("draft", 1, 1, job.canvas.preview(fills) if job.previews else None)
    return Filled(
        [fills],
        {role: name for role, name in draft.models.items() if role in roles("draft")}
        | {"fill": draft.models["fill"]},
    )


def _fill(canvas: Canvas, hole: Hole, draft: Result, seed: int) -> Fill:
    for fill in draft.fills:
        if fill.hole.box == hole.box and np.array_equal(fill.hole.opacity, hole.opacity):
            return replace(fill, hole=hole)
    box = canvas.window(hole)
    size = fitted(box.size, MOST_SIDE)
    missed = (canvas.labels[box.slices] == Region.TARGET.value) & ~canvas.turned(draft.changed)[box.slices]
    window = canvas.cut(hole, box, size)
    pixels = window.filled(resize(canvas.turned(draft.pixels)[box.slices], size))
    return Fill(hole, box, painted_over(pixels, resize_mask(missed, size), seed))
