"""Fitting a run into the time that it has."""

import math
import time

SAFETY = 1.5
FINISHING_STEPS = 8  # previews, decoding and pasting, in the time of adaptation steps
LEAST_SAMPLING_STEPS = 4


class Clock:
    """Prices sampling from the adaptation's own pace.

    A guided sampling step is two forward passes, about the work of one adaptation step.
    """

    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline = deadline
        self._last, self._step_times, self._steps = time.monotonic(), [0.0], 0

    def start(self) -> None:
        self._last = time.monotonic()

    def tick(self) -> None:
        """An adaptation step has ended."""
        previous, self._last, self._steps = self._last, time.monotonic(), self._steps + 1
        self._step_times = [*filter(None, self._step_times[-8:]), self._last - previous]

    def steps_left(self) -> float:
        """How many more steps, of either kind, fit before the deadline."""
        pace = sorted(self._step_times)[(len(self._step_times) - 1) // 2]  # the median skips warm-up
        left = self.deadline - time.monotonic()
        return left / (SAFETY * pace) - FINISHING_STEPS if pace else math.copysign(math.inf, left)

    def must_sample(self, sampling_steps: int) -> bool:
        """Where both do not fit, sampling gives up most of its steps to leave the training twice as many."""
        if self._steps < 2:  # the first warms the kernels up, so its time alone ends nothing
            return time.monotonic() >= self.deadline
        return self.steps_left() <= min(sampling_steps, max(self._steps / 2, sampling_steps / 3))

    def has_time_for(self, seconds: float) -> bool:
        return time.monotonic() + SAFETY * seconds < self.deadline

    def affordable(self, steps: int, passes: int) -> int:
        """`steps`, reduced in proportion if the `passes` that they take do not fit."""
        spare = max(0, SAFETY * self.steps_left() / passes)
        return steps if spare >= 1 else min(steps, max(LEAST_SAMPLING_STEPS, int(steps * spare)))
