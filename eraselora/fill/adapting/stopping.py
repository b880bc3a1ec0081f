"""Ending a training once clean background that it never learns from is guessed no better."""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eraselora.fill.adapting.lora import Lora
from eraselora.values.scene import Mask

# Shares of the steps. Held-out background levels off before the last ghosts are gone, so checks start late.
FIRST_CHECK, BETWEEN_CHECKS = 0.4, 0.1
LEAST_STEPS = 20  # in a shorter training, the checks cost more than they save
NOISE = 0.05  # of all that has been gained, since each model's loss has its own scale


class EarlyStopping:
    """It checks a running average of the weights, which does the work of the rate's final decay."""

    def __init__(
        self, lora: Lora, steps: int, held_out_loss: Callable[[], float], strength: float = 1
    ) -> None:
        """`strength` is how much of what was learnt is applied."""
        self._lora, self._loss, self._checks = lora, held_out_loss, checked_steps(steps)
        self._scale = math.sqrt(strength)  # of each of a LoRA's two factors
        self._average = lora.weights.detach().clone()
        self._best: Tensor | None = None
        self.first_loss, self.best_loss = self._loss_with(self._average), math.inf

    def is_done(self, step: int) -> bool:
        """Call it after every step."""
        self._average.lerp_(self._lora.weights.detach(), 1 / self._checks.step)
        return step in self._checks and not self._improves()

    def keep_best(self) -> None:
        """Never the untrained weights: they may guess the held-out part well, and still grow a ghost."""
        if self._best is None:  # it ended before the first check
            self._average = self._lora.weights.detach().clone()
            self._improves()
        if self._best is not None:
            self._lora.assign(self._best)

    def _improves(self) -> bool:
        """Whether the average is clearly the best so far. It is kept unless it is clearly worse."""
        loss = self._loss_with(weights := self._scale * self._average)
        gain, noise = self.best_loss - loss, NOISE * abs(self.first_loss - min(loss, self.best_loss))
        if gain > -noise:
            self._best, self.best_loss = weights, loss
        return gain > noise

    @torch.no_grad()
    def _loss_with(self, weights: Tensor) -> float:
        self._lora.publish(weights)
        loss = self._loss()
        self._lora.publish()
        return loss


def checked_steps(steps: int) -> range:
    """They end with the last one."""
    between = max(1, round(BETWEEN_CHECKS * steps))
    return range(steps - int((1 - FIRST_CHECK) * steps) // between * between, steps + 1, between)


def sector_numbers(hole: Mask, count: int, turn: float = 0) -> NDArray[np.int_]:
    """The picture, cut like a cake around the hole. Guessing a slice is most like guessing the hole."""
    places = np.indices(hole.shape)
    down, across = places - places[:, hole].mean(axis=1)[:, None, None]
    return ((np.arctan2(down, across) / (2 * np.pi) + turn) % 1 * count).astype(int)
