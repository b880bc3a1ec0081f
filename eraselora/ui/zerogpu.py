"""Running a generator on a Space's shared GPU. Anywhere else it just runs."""

import ctypes
import html
import logging
import math
import re
from collections.abc import Callable, Generator
from typing import TypeVar

import gradio as gr

from eraselora.fill.engines import engine_named
from eraselora.ui import ON_ZEROGPU
from eraselora.values.errors import EraseError
from eraselora.values.settings import Recipe

Event = TypeVar("Event")

# Estimates for half an RTX Pro 6000, not measurements. The deadline absorbs their error.
COLD_START_SECONDS = 10
ANALYSIS_SECONDS = 12
FIXED_SECONDS = 6  # the draft, encoding, previews and pasting
STEP_SECONDS = 0.15  # of either kind, at 512 px
USUAL_LIMIT = 60  # with the card's 1.5 multiplier, more might not fit what is left of a visitor's 120
M_MMAP_THRESHOLD, LARGE_BYTES = -3, 4 * 10**6  # an option of glibc's malloc, and its value


def declared_seconds(*recipes: Recipe, analysis: bool) -> int:
    """Samples beyond the first get only what is left under the usual limit."""

    def seconds(**changes: int) -> int:
        work = STEP_SECONDS * sum(
            engine_named(each.method).gpu_steps(each.changed(**changes)) for each in recipes
        )
        return math.ceil(COLD_START_SECONDS + ANALYSIS_SECONDS * analysis + FIXED_SECONDS + work)

    return max(seconds(samples=1), min(seconds(), USUAL_LIMIT))


def keep_the_heap_small() -> None:
    """glibc holds on to freed photo-sized arrays, and each forked worker would end up with a copy of them.

    Giving them back costs a page fault for each new one, so it is only for ZeroGPU, whose models run apart.
    """
    if ON_ZEROGPU:
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGE_BYTES)


def on_gpu(
    job: Callable[..., Generator[Event, None, None]], duration: Callable[..., int]
) -> Callable[..., Generator[Event, None, None]]:
    """However the call fails, it raises EraseError."""
    if ON_ZEROGPU:
        import spaces

        job = spaces.GPU(duration=duration, size="large")(job)

    def run(*arguments: object) -> Generator[Event, None, None]:
        try:
            yield from job(*arguments)
        except gr.Error as error:  # how ZeroGPU refuses, and how it reports a worker's death
            raise EraseError(
                html.unescape(re.sub(r"<[^>]*>", "", f"{error.title}: {error.message}"))
            ) from error
        except Exception as error:  # its scheduler is down, say. The message may hold an address
            logging.getLogger(__name__).exception("The GPU call failed.")
            raise EraseError(f"the GPU call failed with {type(error).__name__}") from error

    return run
