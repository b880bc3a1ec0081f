"""The training loop, and what may end it early."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from PIL import Image

from eraselora.fill.adapting.clock import Clock
from eraselora.fill.adapting.lora import Lora, Scored
from eraselora.fill.adapting.stopping import EarlyStopping
from eraselora.fill.job import Job
from eraselora.values.progress import Progress

WARM_UP = 0.05  # share of the steps
MAX_GRADIENT_NORM = 1.0
PREVIEW_SHARE = 0.1  # of the time
Losses = dict[str, float]
Preview = tuple[Image.Image, dict[str, np.ndarray], Image.Image | None]  # with tag maps and the puzzle


class Diverged(Exception):
    """The loss stopped being finite. The LoRA holds the last weights whose loss was."""


def train(lora: Lora, score: Callable[[int], Scored], steps: int, learning_rate: float) -> Iterator[Losses]:
    """Yield each step's losses. `score` takes the step's number."""
    optimiser = torch.optim.AdamW([lora.weights], weight_decay=1e-4, fused=True)
    last_good = lora.weights.detach().clone()
    for step in range(steps):
        terms, lora.weights.grad = score(step)
        # The step's one wait for the device: it serves the progress, the deadline and the check below.
        values = dict(zip(terms, torch.stack(list(terms.values())).tolist(), strict=True))
        if not math.isfinite(values["total"]):
            lora.assign(last_good)
            raise Diverged
        last_good.copy_(lora.weights.detach())
        optimiser.param_groups[0]["lr"] = learning_rate * _pace(step, steps)
        lora.scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(lora.weights, MAX_GRADIENT_NORM)
        lora.scaler.step(optimiser)
        lora.scaler.update()
        lora.publish()
        yield values
    if not lora.weights.isfinite().all():  # no loss has vouched for the last update
        lora.assign(last_good)
        raise Diverged


def _pace(step: int, steps: int) -> float:
    """Warm up, hold, then fall over the last third so that the last draws do not dominate."""
    return min((step + 1) / max(1, WARM_UP * steps), 1, 3 * (1 - step / steps))


class Supervisor:
    """Reports a training, and stops it once it has learnt enough, when asked, or for lack of time."""

    def __init__(self, job: Job) -> None:
        self.job, self.clock = job, Clock(job.deadline)
        self.steps, self.steps_left, self._next_preview = 0, 0, 0.0  # some are left if it was cut short
        self.stopped_early = False  # by held-out background
        self.notes: list[str] = []

    def follow(
        self,
        training: Iterator[Losses],
        steps: int,
        stopping: EarlyStopping | None,
        preview: Callable[[], Preview],
        reserve: int,
    ) -> Iterator[Progress]:
        """`reserve` is the work that should still fit afterwards, in steps."""
        self.clock.start()
        try:
            for losses in training:
                self.steps += 1
                self.clock.tick()
                is_done = bool(stopping and stopping.is_done(self.steps)) or self.steps == steps
                with self.pacing(milestone=is_done) as due:
                    picture, maps, puzzle = preview() if due else (None, {}, None)
                yield Progress("adapt", self.steps, steps, picture, losses, maps, puzzle)
                if is_done:
                    self.stopped_early = self.steps < steps
                    break
                if (asked := self.job.finish_now()) or self.clock.must_sample(reserve):
                    why = "as you asked" if asked else "to leave time for sampling"
                    self.notes.append(f"The adaptation stopped at step {self.steps} of {steps}, {why}.")
                    self.steps_left = steps - self.steps
                    break
        except Diverged:
            self.steps = max(0, self.steps - 1)
            self.notes.append(
                f"The loss stopped being finite, so the adaptation ended at step {self.steps}; "
                "try a lower learning rate."
            )

    @contextmanager
    def pacing(self, *, milestone: bool) -> Iterator[bool]:
        """Whether a preview is due. The longer the block then takes, the later the next one is."""
        started = time.monotonic()
        due = self.job.previews and (milestone or started >= self._next_preview)
        yield due
        if due:
            self._next_preview = started + (time.monotonic() - started) / PREVIEW_SHARE
