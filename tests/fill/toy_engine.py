"""A whole engine, as docs/contributing.md describes one."""

import numpy as np

from eraselora import Progress
from eraselora.compose.canvas import Fill
from eraselora.fill.job import Filled

VIOLET = 120, 40, 200


def violet(job):
    yield Progress("draft", 0, 1)
    paint = np.full((8, 8, 3), VIOLET, np.uint8)
    return Filled(
        [[Fill(hole, job.canvas.window(hole, 16), paint) for hole in job.canvas.holes]],
        {"fill": "violet paint"},
    )
