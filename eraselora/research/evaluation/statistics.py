"""95% intervals."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

LEAST_CASES = 5  # with fewer, a bootstrap interval means nothing


def rate_interval(outcomes: Sequence[bool]) -> tuple[float, float]:
    """Wilson's interval, which stays honest at rates of 0 and 1."""
    low, high = stats.binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return float(low), float(high)


def is_clear(interval: Sequence[float], cases: int) -> bool:
    """Whether a difference is more than luck."""
    return cases >= LEAST_CASES and interval[0] * interval[1] > 0


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """A seeded percentile bootstrap."""
    if len(values) == 1:  # scipy wants two
        return values[0], values[0]
    low, high = stats.bootstrap(
        [values], np.mean, n_resamples=4000, method="percentile", rng=0
    ).confidence_interval
    return float(low), float(high)
