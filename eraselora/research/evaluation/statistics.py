"""95% intervals."""

import math
from collections.abc import Sequence

import numpy as np

Z = 1.96
LEAST_CASES = 5  # with fewer, a bootstrap interval means nothing


def rate_interval(outcomes: Sequence[bool]) -> tuple[float, float]:
    """Wilson's interval, which stays honest at rates of 0 and 1."""
    count, hits = len(outcomes), sum(outcomes)
    centre = (hits + Z**2 / 2) / (count + Z**2)
    radius = Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4) / (count + Z**2)
    return max(0, centre - radius), min(1, centre + radius)


def is_clear(interval: Sequence[float], cases: int) -> bool:
    """Whether a difference is more than luck."""
    return cases >= LEAST_CASES and interval[0] * interval[1] > 0


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """A seeded percentile bootstrap."""
    means = np.random.default_rng(0).choice(values, (4000, len(values))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
