"""Timing rivals in turn, so that a busy machine slows them alike."""

from collections.abc import Callable, Iterable, Mapping
from statistics import median
from typing import TypedDict

from eraselora.research.evaluation.meter import Meter


class Timing(TypedDict):
    seconds: float
    peak_gb: float


Timings = dict[str, dict[str, Timing]]  # by side, then by stage


def race[Task](
    name: str, sides: Mapping[str, Callable[[Meter, Task], object]], tasks: Iterable[Task]
) -> Timings:
    """Medians over all tasks but the first, which warms up. A side may lap its own stages."""
    meters: dict[str, list[Meter]] = {side: [] for side in sides}
    for task in tasks:
        for side, job in sides.items():
            with Meter() as meter:
                job(meter, task)
                meter.lap(name)
            meter.seconds[name] = sum(meter.seconds.values())
            meters[side].append(meter)
    return {side: _medians(each[1:]) for side, each in meters.items()}


def _medians(meters: list[Meter]) -> dict[str, Timing]:
    peak = max(meter.peak_gb for meter in meters)
    return {
        stage: Timing(seconds=median(meter.seconds[stage] for meter in meters), peak_gb=peak)
        for stage in meters[0].seconds
    }
