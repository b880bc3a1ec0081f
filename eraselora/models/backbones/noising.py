"""How a family mixes noise into a latent, and how its prediction gives the clean latent back.

A timestep is a float32 tensor of shape (batch,), from 0 (clean) to 1000 (noise), in every family.
"""

import inspect
import math
from abc import ABC, abstractmethod
from typing import Any

import torch
from diffusers.pipelines.stable_diffusion_3.pipeline_stable_diffusion_3 import calculate_shift
from torch import Tensor

QUANTILES = 1000


class Schedule(ABC):
    """One sampling run of a diffusers scheduler, from `timesteps[0]` down to a clean latent."""

    def __init__(self, scheduler: Any, start: float) -> None:
        self.scheduler = scheduler
        self.skipped = min(int((scheduler.timesteps > 1000 * start).sum()), len(scheduler.timesteps) - 1)
        self.timesteps: Tensor = scheduler.timesteps[self.skipped :]
        if hasattr(scheduler, "set_begin_index"):
            scheduler.set_begin_index(self.skipped)

    def from_noise(self, noise: Tensor) -> Tensor:
        return noise

    @abstractmethod
    def noised(self, clean: Tensor, noise: Tensor, index: int) -> Tensor:
        """`clean` as the run would hold it just before step `index`."""

    def model_input(self, state: Tensor, index: int) -> Tensor:
        return state

    def step(self, prediction: Tensor, state: Tensor, index: int, generator: torch.Generator) -> Tensor:
        seeded = (
            {"generator": generator}
            if "generator" in inspect.signature(self.scheduler.step).parameters
            else {}
        )
        return self.scheduler.step(prediction, self.timesteps[index], state, **seeded).prev_sample


class Noising(ABC):
    def __init__(self, scheduler: Any) -> None:
        self.scheduler = scheduler

    @abstractmethod
    def level_at(self, quantile: Tensor, tokens: int) -> Tensor:
        """Noise levels from 0 to 1, spread as in the model's own training on that many tokens."""

    def draw_timesteps(
        self, count: int, tokens: int, shift: float, highest: float, generator: torch.Generator
    ) -> Tensor:
        """Timesteps to adapt at, up to the level `highest`. A shift above 1 favours high noise."""
        levels = self.level_at((torch.arange(QUANTILES) + 0.5) / QUANTILES, tokens)
        levels = shift * levels / (1 + (shift - 1) * levels)
        drawn = torch.randint(max(1, int((levels <= highest).sum())), (count,), generator=generator)
        return (1000 * levels[drawn]).floor().clamp(max=999)

    @abstractmethod
    def add_noise(self, clean: Tensor, noise: Tensor, timestep: Tensor) -> Tensor: ...

    @abstractmethod
    def clean(self, noisy: Tensor, prediction: Tensor, timestep: Tensor) -> Tensor:
        """The clean latent that a prediction implies."""

    @abstractmethod
    def noise(self, noisy: Tensor, prediction: Tensor, timestep: Tensor) -> Tensor:
        """The noise that a prediction implies."""

    def loss_weight(self, timestep: Tensor) -> Tensor:
        """What the error of `clean` is multiplied by, so that no timestep outweighs the rest."""
        return torch.ones_like(timestep)

    @abstractmethod
    def schedule(self, steps: int, start: float, tokens: int) -> Schedule:
        """The part of a fresh run of `steps` that lies at or below noise level `start`."""

    def _fresh_scheduler(self) -> Any:
        return type(self.scheduler).from_config(self.scheduler.config)


class FlowSchedule(Schedule):
    def noised(self, clean: Tensor, noise: Tensor, index: int) -> Tensor:
        return torch.lerp(clean, noise, float(self.scheduler.sigmas[self.skipped + index]))


class Flow(Noising):
    """x = (1 - s) z + s e with s = timestep / 1000; the model predicts e - z."""

    def level_at(self, quantile: Tensor, tokens: int) -> Tensor:
        # Logit-normal, as SD3 was trained. Shifting a level by k adds log(k) to its logit.
        return torch.sigmoid(torch.special.ndtri(quantile) + self._log_shift(tokens))

    def add_noise(self, clean: Tensor, noise: Tensor, timestep: Tensor) -> Tensor:
        return torch.lerp(clean, noise, per_latent(timestep / 1000))

    def clean(self, noisy: Tensor, prediction: Tensor, timestep: Tensor) -> Tensor:
        return noisy - per_latent(timestep / 1000) * prediction

    def noise(self, noisy: Tensor, prediction: Tensor, timestep: Tensor) -> Tensor:
        return self.clean(noisy, prediction, timestep) + prediction

    def schedule(self, steps: int, start: float, tokens: int) -> Schedule:
        scheduler = self._fresh_scheduler()
        scheduler.set_timesteps(steps, sigmas=self._unshifted_levels(steps), mu=self._log_shift(tokens))
        return FlowSchedule(scheduler, start)

    def _unshifted_levels(self, steps: int) -> list[float] | None:
        """None leaves them to the scheduler."""
        return None

    def _log_shift(self, tokens: int) -> float:
        config = self.scheduler.config
        if not config.use_dynamic_shifting:
            return math.log(config.shift)
        lengths = config.base_image_seq_len, config.max_image_seq_len
        return calculate_shift(tokens, *lengths, config.base_shift, config.max_shift)


class DiffusionSchedule(Schedule):
    """Some schedulers hold the state at another scale than the model's input."""

    def from_noise(self, noise: Tensor) -> Tensor:
        return noise * self.scheduler.init_noise_sigma

    def noised(self, clean: Tensor, noise: Tensor, index: int) -> Tensor:
        return self.scheduler.add_noise(clean, noise, self.timesteps[index : index + 1])

    def model_input(self, state: Tensor, index: int) -> Tensor:
        return self.scheduler.scale_model_input(state, self.timesteps[index])


class Diffusion(Noising):
    """x = sqrt(a) z + sqrt(1 - a) e; the model predicts e, or in some fine-tunes v."""

    def level_at(self, quantile: Tensor, tokens: int) -> Tensor:
        return quantile

    def add_noise(self, clean: Tensor, noise: Tensor, timestep: Tensor) -> Tensor:
        signal = per_latent(self._signal(timestep))
        return signal.sqrt() * clean + (1 - signal).sqrt() * noise

    def clean(self, noisy: Tensor, prediction: Tensor, timestep: Tensor) -> Tensor:
        signal = per_latent(self._signal(timestep))
        if self._predicts_v:
            return signal.sqrt() * noisy - (1 - signal).sqrt() * prediction
        return (noisy - (1 - signal).sqrt() * prediction) / signal.sqrt()

    def noise(self, noisy: Tensor, prediction: Tensor, timestep: Tensor) -> Tensor:
        signal = per_latent(self._signal(timestep))
        return signal.sqrt() * prediction + (1 - signal).sqrt() * noisy if self._predicts_v else prediction

    def loss_weight(self, timestep: Tensor) -> Tensor:
        # The clean error is (1 - a) / a times the noise error, up to 214. Cap that at a flow's 1.
        signal = self._signal(timestep)
        return torch.ones_like(signal) if self._predicts_v else (signal / (1 - signal)).clamp(max=1)

    def schedule(self, steps: int, start: float, tokens: int) -> Schedule:
        scheduler = self._fresh_scheduler()
        scheduler.set_timesteps(steps)
        return DiffusionSchedule(scheduler, start)

    @property
    def _predicts_v(self) -> bool:
        return self.scheduler.config.prediction_type == "v_prediction"

    def _signal(self, timestep: Tensor) -> Tensor:
        # Moved once: a copy from the host in every step would stall it, and no CUDA graph can hold one.
        self.scheduler.alphas_cumprod = self.scheduler.alphas_cumprod.to(timestep.device)
        return self.scheduler.alphas_cumprod[timestep.round().long()]


def per_latent(values: Tensor) -> Tensor:
    return values.view(-1, 1, 1, 1)
