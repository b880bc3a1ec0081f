"""BRSA from end to end: adapt to a canvas, sample its holes, and show both as they go."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack

import torch

from eraselora.adapter import Adapter
from eraselora.backbones.base import Backbone
from eraselora.backbones.noising import Schedule
from eraselora.compose.canvas import Canvas, Fill
from eraselora.errors import EraseError
from eraselora.events import Progress
from eraselora.fill.brsa.adaptation import Diverged, adapt, has_puzzle
from eraselora.fill.brsa.clock import Clock
from eraselora.fill.brsa.lora import Lora, fresh_lora
from eraselora.fill.brsa.previews import Previews
from eraselora.fill.brsa.sampling import Sampler
from eraselora.fill.brsa.windows import encode_window
from eraselora.scene import Pixels
from eraselora.settings import Recipe


class Repaint:
    """One photo's run. Once `run` has ended, `steps`, `adapter` and `notes` say how it went."""

    def __init__(
        self,
        backbone: Backbone,
        canvas: Canvas,
        draft: Pixels,
        tags: Sequence[str],
        recipe: Recipe,
        seed: int,
        sampler: type[Sampler],
    ) -> None:
        self.backbone, self.recipe = backbone, recipe
        self.sampling_steps = recipe.sampling_steps or backbone.official_steps
        self.generator = torch.Generator().manual_seed(seed)  # on the CPU, so that devices agree
        self.tags, self.prompt = list(tags), backbone.prompt(tags)
        self.sampler = sampler(backbone, self.prompt, recipe)
        self.windows = [
            encode_window(backbone, canvas, hole, draft, recipe, self.generator) for hole in canvas.holes
        ]
        self.previews = Previews(backbone, canvas, self.windows)
        self.steps = 0
        self.adapter: Adapter | None = None
        self.notes: list[str] = []

    def run(
        self, adapter: Adapter | None, clock: Clock, finish_now: Callable[[], bool], *, previews: bool
    ) -> Generator[Progress, None, list[Fill]]:
        """Sample through `adapter`, or through one trained here."""
        backbone, recipe = self.backbone, self.recipe
        self.previews.wanted = previews
        with backbone.reserved(), ExitStack() as stack:
            if adapter is not None:
                stack.enter_context(fresh_lora(backbone, adapter.rank)).load(adapter)
            elif recipe.steps:
                lora = stack.enter_context(
                    fresh_lora(backbone, recipe.rank, checkpointing=recipe.checkpointing)
                )
                lora.randomise(self.generator)
                yield from self._adapt(lora, clock, finish_now)
                self.adapter = Adapter(lora.export(), self.tags)
            return (yield from self._sample(clock))

    def _adapt(self, lora: Lora, clock: Clock, finish_now: Callable[[], bool]) -> Iterator[Progress]:
        recipe, examples = self.recipe, [window.example for window in self.windows]
        if recipe.puzzle_weight and not has_puzzle(self.prompt, recipe):
            self.notes.append("The puzzle loss was skipped: it needs two or more background tags.")
        passes = _passes(self._schedules(self.sampling_steps))
        clock.start()
        try:
            for losses in adapt(self.backbone, lora, examples, self.prompt, recipe, self.generator):
                self.steps += 1
                clock.tick()
                show = self.previews.due(milestone=self.steps == recipe.steps)
                preview, maps = (
                    self.previews.of_adapter(self.prompt, self.sampler.guidance) if show else (None, {})
                )
                yield Progress("adapt", self.steps, recipe.steps, preview, losses, maps)
                if self.steps < recipe.steps and ((asked := finish_now()) or clock.must_sample(passes)):
                    why = "as you asked" if asked else "to leave time for sampling"
                    self.notes.append(
                        f"The adaptation stopped at step {self.steps} of {recipe.steps}, {why}."
                    )
                    return
        except Diverged:
            self.steps = max(0, self.steps - 1)
            self.notes.append(
                f"The loss stopped being finite, so the adaptation ended with the adapter of step "
                f"{self.steps}; try a lower learning rate."
            )

    def _schedules(self, steps: int) -> list[Schedule]:
        return [self.sampler.schedule(window, steps) for window in self.windows]

    def _sample(self, clock: Clock) -> Generator[Progress, None, list[Fill]]:
        steps = clock.affordable(self.sampling_steps, _passes(self._schedules(self.sampling_steps)))
        if steps < self.sampling_steps:
            self.notes.append(
                f"Time ran short, so sampling took {steps} steps instead of {self.sampling_steps}."
            )
        schedules = self._schedules(steps)
        total, done = _passes(schedules), 0
        latents = [window.draft for window in self.windows]
        for index, (window, schedule) in enumerate(zip(self.windows, schedules, strict=True)):
            for latents[index] in self.sampler.run(window, schedule, self.generator):
                done += 1
                show = self.previews.due(milestone=done == 1)
                yield Progress("sample", done, total, self.previews.of_sample(latents) if show else None)
        if not all(latent.isfinite().all() for latent in latents):
            raise EraseError(
                "The backbone's output is not finite; lower the learning rate, or check its weights."
            )
        return self.previews.fills(latents)


def _passes(schedules: Sequence[Schedule]) -> int:
    return sum(len(schedule.timesteps) for schedule in schedules)
