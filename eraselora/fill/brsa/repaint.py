"""BRSA from end to end: draft, adapt to the canvas, sample its holes, and show all that as it goes."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import torch

from eraselora.compose.canvas import Fill
from eraselora.compose.holes import Hole
from eraselora.fill.adapting.loop import Supervisor
from eraselora.fill.adapting.lora import Lora
from eraselora.fill.brsa.adaptation import adapt, has_puzzle
from eraselora.fill.brsa.lora import fresh_lora
from eraselora.fill.brsa.previews import Previews
from eraselora.fill.brsa.sampling import Sampler
from eraselora.fill.brsa.windows import encode_window
from eraselora.fill.draft import draft
from eraselora.fill.draft.reuse import refitted
from eraselora.fill.job import Filled, Filling, Job
from eraselora.formats.adapter import Adapter
from eraselora.models.backbones.noising import Schedule
from eraselora.values.errors import EraseError
from eraselora.values.progress import Progress
from eraselora.values.scene import Pixels
from eraselora.values.tags import clean_tags


def brsa(job: Job) -> Filling:
    drafted = yield from draft(replace(job, adapter=None)) if job.draft is None else refitted(job, job.draft)
    best = drafted.ranked[0]
    if not (holes := [hole for hole in job.canvas.holes if not hole.thin]):
        return replace(drafted, notes=[*drafted.notes, "Marks this thin need no diffusion model."])
    reused = job.adapter or (None if job.recipe.steps else job.merged)
    job = replace(job, tags=clean_tags(reused.tags if reused else job.tags))
    repaint = Repaint(job, holes, job.canvas.paste(best, finish=False), Sampler)
    samples = yield from repaint.run()
    how = "with a saved adapter" if reused else f"adapted for {repaint.supervisor.steps} steps"
    return Filled(
        [fills + [fill for fill in best if fill.hole.thin] for fills in samples],
        drafted.models | {"fill": f"{job.models.backbone_title}, {how}"},
        drafted.notes + repaint.supervisor.notes,
        repaint.adapter,
    )


class Repaint:
    """One photo's run on the backbone. Once it has ended, `supervisor` and `adapter` say how it went."""

    def __init__(self, job: Job, holes: Sequence[Hole], draft: Pixels, sampler: type[Sampler]) -> None:
        backbone, recipe = job.models.backbone, job.recipe
        assert backbone is not None
        self.job, self.backbone, self.supervisor = job, backbone, Supervisor(job)
        self.sampling_steps = recipe.sampling_steps or backbone.official_steps
        self.generator = torch.Generator().manual_seed(job.seed)  # on the CPU, so that devices agree
        self.prompt = backbone.prompt(job.tags)
        if unread := [tag for tag in job.tags if tag not in self.prompt.tags]:
            self.supervisor.notes.append(f"The prompt had no room for these tags: {', '.join(unread)}.")
        self.sampler = sampler(backbone, self.prompt, recipe)
        self.windows = [
            encode_window(backbone, job.canvas, hole, draft, recipe, self.generator) for hole in holes
        ]
        self.previews = Previews(backbone, job.canvas, self.windows)
        self.adapter: Adapter | None = None

    def run(self) -> Generator[Progress, None, list[list[Fill]]]:
        """Sample through the job's adapter, or through one trained here."""
        backbone, recipe, adapter = self.backbone, self.job.recipe, self.job.adapter
        with backbone.reserved(), ExitStack() as stack:
            if adapter is not None:
                stack.enter_context(fresh_lora(backbone, adapter.rank)).load(adapter)
            elif recipe.steps:
                lora = stack.enter_context(
                    fresh_lora(backbone, recipe.rank, checkpointing=recipe.checkpointing)
                )
                lora.randomise(self.generator)
                yield from self._adapt(lora)
                self.adapter = Adapter(lora.export(), self.job.tags)
            return (yield from self._samples())

    def _adapt(self, lora: Lora) -> Iterator[Progress]:
        recipe, examples = self.job.recipe, [window.example for window in self.windows]
        if recipe.puzzle_weight and not has_puzzle(self.prompt, recipe):
            self.supervisor.notes.append("The puzzle loss was skipped: it needs two or more background tags.")
        return self.supervisor.follow(
            adapt(self.backbone, lora, examples, self.prompt, recipe, self.generator),
            recipe.steps,
            partial(self.previews.of_adapter, self.prompt, self.sampler.guidance),
            reserve=_passes(self._schedules(self.sampling_steps)),
        )

    def _schedules(self, steps: int) -> list[Schedule]:
        return [self.sampler.schedule(window, steps) for window in self.windows]

    def _samples(self) -> Generator[Progress, None, list[list[Fill]]]:
        """The first whatever the clock says, and the others while there is time for one more."""
        supervisor, wanted = self.supervisor, self.sampling_steps
        if (steps := supervisor.clock.affordable(wanted, _passes(self._schedules(wanted)))) < wanted:
            supervisor.notes.append(f"Time ran short, so sampling took {steps} steps instead of {wanted}.")
        samples: list[list[Fill]] = []
        while len(samples) < self.job.recipe.samples:
            started = time.monotonic()
            samples.append((yield from self._sample(steps, len(samples))))
            if self.job.finish_now() or not supervisor.clock.has_time_for(time.monotonic() - started):
                break
            self.windows = [window.with_new_noise(self.generator) for window in self.windows]
        return samples

    def _sample(self, steps: int, number: int) -> Generator[Progress, None, list[Fill]]:
        supervisor, schedules = self.supervisor, self._schedules(steps)
        total, done = self.job.recipe.samples * _passes(schedules), number * _passes(schedules)
        latents = [window.draft for window in self.windows]
        for index, (window, schedule) in enumerate(zip(self.windows, schedules, strict=True)):
            for latents[index] in self.sampler.run(window, schedule, self.generator):
                done += 1
                with supervisor.pacing(milestone=done == 1) as due:
                    preview = self.previews.of_sample(latents) if due else None
                yield Progress("sample", done, total, preview)
        if not all(latent.isfinite().all() for latent in latents):
            raise EraseError(
                "The backbone's output is not finite; lower the learning rate, or check its weights."
            )
        return self.previews.fills(latents)


def _passes(schedules: Sequence[Schedule]) -> int:
    return sum(len(schedule.timesteps) for schedule in schedules)
