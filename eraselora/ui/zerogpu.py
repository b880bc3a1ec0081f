"""Running a generator on a Space's shared GPU. Anywhere else it just runs."""

import contextvars
import math
import threading
from collections.abc import Callable, Generator
from typing import TypeVar

from eraselora.fill.engines import engine_named
from eraselora.ui import ON_ZEROGPU
from eraselora.values.settings import Recipe

Event = TypeVar("Event")

# Estimates for half an RTX Pro 6000, not measurements. The deadline absorbs their error.
COLD_START_SECONDS = 10
ANALYSIS_SECONDS = 12
FIXED_SECONDS = 6  # the draft, encoding, previews and pasting
STEP_SECONDS = 0.15  # of either kind, at 512 px


def declared_seconds(*recipes: Recipe, analysis: bool) -> int:
    """The default comes to under 60, which with the card's 1.5 multiplier fits a visitor's 120."""
    work = STEP_SECONDS * sum(engine_named(each.method).gpu_steps(each) for each in recipes)
    return math.ceil(COLD_START_SECONDS + ANALYSIS_SECONDS * analysis + FIXED_SECONDS + work)


def on_gpu(
    job: Callable[..., Generator[Event, None, None]], duration: Callable[..., int]
) -> Callable[..., Generator[Event, None, None]]:
    if ON_ZEROGPU:
        import spaces

        job = spaces.GPU(duration=duration, size="large")(job)

    def run(*arguments: object) -> Generator[Event, None, None]:
        events = job(*arguments)
        try:
            for event in events:  # noqa: UP028  (`yield from` would close it right here)
                yield event
        finally:
            # Closing waits for the worker's next step, and Gradio closes generators on its event
            # loop: done here, one visitor's Cancel would freeze the page for everyone.
            threading.Thread(target=contextvars.copy_context().run, args=[events.close]).start()

    return run
