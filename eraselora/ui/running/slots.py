"""How much of ZeroGPU's time to ask for, and what fits in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eraselora.fill.engines import engine_named
from eraselora.values.settings import Recipe
from eraselora.values.sizes import Size

# Estimates for half an RTX Pro 6000, not measurements. The deadline absorbs their error.
COLD_START_SECONDS = 10
ANALYSIS_SECONDS = 12
FIXED_SECONDS = 4  # encoding, previews and checks on held-out background
STEP_SECONDS = 0.15  # of either kind, at 512 px
SAFETY = 1.2
MULTIPLIER = 1.5  # on that card, ZeroGPU reserves this many times what is declared
USUAL_LIMIT = 60  # more might not fit what is left of an anonymous visitor's 120 s
SENDING_SECONDS = 3  # for the adapter and the samples to leave the worker


@dataclass(frozen=True)
class Slot:
    declared: int  # seconds
    window_growth: float

    def seconds(self, multiplier: float) -> float:
        """How long the work may take once it has begun."""
        return self.declared * multiplier - COLD_START_SECONDS - SENDING_SECONDS


def slot_for(recipes: Sequence[Recipe], windows: Sequence[Size], *, analysis: bool) -> Slot:
    """Larger windows, and samples beyond the first, get only what is left under the usual limit."""

    def declared(**changes: float) -> int:
        steps = sum(engine_named(each.method).gpu_steps(each.changed(**changes), windows) for each in recipes)
        fixed = COLD_START_SECONDS + SENDING_SECONDS + FIXED_SECONDS + ANALYSIS_SECONDS * analysis
        return math.ceil((fixed + STEP_SECONDS * steps) * SAFETY / MULTIPLIER)

    growths = np.linspace(recipes[0].window_growth, 1, 9).tolist()
    growth = next((each for each in growths if declared(window_growth=each) <= USUAL_LIMIT), 1)
    least = declared(window_growth=growth, samples=1)
    return Slot(max(least, min(declared(window_growth=growth), USUAL_LIMIT)), growth)
