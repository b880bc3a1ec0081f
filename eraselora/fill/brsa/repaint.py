"""BRSA from end to end: draft, adapt to the canvas, sample its holes, and show all that as it goes."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from eraselora.compose.canvas import Fill
from eraselora.compose.holes import Hole
from eraselora.fill.adapting.loop import Supervisor
from eraselora.fill.adapting.lora import Lora
from eraselora.fill.adapting.reuse import continued, training_of
from eraselora.fill.adapting.stopping import LEAST_STEPS, EarlyStopping
from eraselora.fill.brsa.adaptation import adapt, has_puzzle
from eraselora.fill.brsa.held_out import HeldOut
from eraselora.fill.brsa.lora import fresh_lora
from eraselora.fill.brsa.previews import Previews
from eraselora.fill.brsa.sampling import Sampler
from eraselora.fill.brsa.spread import varied
from eraselora.fill.brsa.windows import encode_window
from eraselora.fill.choosing import NOT_SAMPLED, needs_sampling
from eraselora.fill.draft import draft
from eraselora.fill.draft.reuse import refitted
from eraselora.fill.job import Filled, Filling, Job
from eraselora.formats.adapter import Adapter
from eraselora.values.errors import EraseError
from eraselora.values.progress import Progress
from eraselora.values.scene import Pixels
from eraselora.values.tags import clean_tags


def brsa(job: Job) -> Filling:
    drafted = yield from draft(replace(job, adapter=None)) if job.draft is None else refitted(job, job.draft)
    best = drafted.ranked[0]
    if not (holes := [fill.hole for fill in best if needs_sampling(fill, job.recipe)]):
        return replace(drafted, notes=[*drafted.notes, NOT_SAMPLED])
    reused = job.adapter or (None if job.recipe.steps else job.merged)
    job = replace(job, tags=clean_tags(job.tags))
    if reused:
        job = replace(job, tags=job.tags or clean_tags(reused.tags), recipe=continued(job.recipe, reused))
    repaint = Repaint(job, holes, job.canvas.paste(best, finish=False), Sampler)
    samples, supervisor = (yield from repaint.run()), repaint.supervisor
    if reused and set(reused.tags) != set(job.tags):
        supervisor.notes.append(f"The adapter was trained on other background: {', '.join(reused.tags)}.")
    how = f"adapted for {supervisor.steps} {'more ' * bool(reused)}steps"
    how += " until held-out background improved no more" * supervisor.stopped_early
    if reused:
        how = "with a saved adapter" + f" that was {how}" * bool(supervisor.steps)
    return Filled(
        [fills + [fill for fill in best if fill.hole not in holes] for fills in samples],
        drafted.models | {"fill": f"{job.models.backbone_title}, {how}"},
        drafted.notes + supervisor.notes,
        repaint.adapter,
        draft=best,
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
        """Train the job's adapter, or a new one, for the recipe's steps, and sample through it."""
        job, backbone, recipe = self.job, self.backbone, self.job.recipe
        # The training has its own, so that a saved adapter gives the same samples again.
        generator = torch.Generator().set_state(self.generator.get_state())
        self.generator.manual_seed(~job.seed)
        with backbone.reserved(), ExitStack() as stack:
            if job.adapter or recipe.steps:
                rank = job.adapter.rank if job.adapter else recipe.rank
                lora = stack.enter_context(fresh_lora(backbone, rank, checkpointing=recipe.checkpointing))
                if job.adapter:
                    lora.load(job.adapter)
                else:
                    lora.randomise(generator)
            if recipe.steps:
                yield from self._adapt(lora, generator)
                training = training_of(job, (each.box for each in self.windows), self.supervisor.steps_left)
                self.adapter = Adapter(lora.export(), job.tags, training)
            return (yield from self._samples())

    def _adapt(self, lora: Lora, generator: torch.Generator) -> Iterator[Progress]:
        recipe, examples, stopping = self.job.recipe, [window.example for window in self.windows], None
        if recipe.puzzle_weight and not has_puzzle(self.prompt, recipe):
            self.supervisor.notes.append(
                "The puzzle loss was skipped: it needs two or more tags in the prompt."
            )
        if recipe.early_stopping and recipe.recon_weight and recipe.steps >= LEAST_STEPS:
            held_out = HeldOut(self.backbone, examples, self.prompt, recipe)
            examples = held_out.training
            stopping = EarlyStopping(lora, recipe.steps, held_out.loss) if held_out.draws else None
        yield from self.supervisor.follow(
            adapt(self.backbone, lora, examples, self.prompt, recipe, generator),
            recipe.steps,
            stopping,
            partial(self.previews.of_adapter, self.prompt, self.sampler.guidance),
            reserve=self._passes(self.sampler, self.sampling_steps),
        )
        if stopping:
            stopping.keep_best()

    def _passes(self, sampler: Sampler, steps: int) -> int:
        return sum(len(sampler.schedule(window, steps).timesteps) for window in self.windows)

    def _samples(self) -> Generator[Progress, None, list[list[Fill]]]:
        """The first whatever the clock says, and the others while there is time for one more."""
        supervisor, wanted, recipe = self.supervisor, self.sampling_steps, self.job.recipe
        if (steps := supervisor.clock.affordable(wanted, self._passes(self.sampler, wanted))) < wanted:
            supervisor.notes.append(f"Time ran short, so sampling took {steps} steps instead of {wanted}.")
        recipes = (varied(recipe, self.sampler.guidance, number) for number in range(recipe.samples))
        samplers = [replace(self.sampler, recipe=each) for each in recipes]
        passes, started = [self._passes(each, steps) for each in samplers], time.monotonic()
        samples: list[list[Fill]] = []
        for number, sampler in enumerate(samplers):
            if done := sum(passes[:number]):
                seconds = (time.monotonic() - started) * passes[number] / done
                if self.job.finish_now() or not supervisor.clock.has_time_for(seconds):
                    break
                self.windows = [window.with_new_noise(self.generator) for window in self.windows]
            latents = yield from self._sample(sampler, steps, done, sum(passes))
            origin = (
                f"sample {number + 1} (guidance {sampler.guidance:.2g}, start {sampler.recipe.start:.2g})"
            )
            samples.append(self.previews.fills(latents, origin))
        return samples

    def _sample(
        self, sampler: Sampler, steps: int, done: int, total: int
    ) -> Generator[Progress, None, list[Tensor]]:
        latents = [window.draft for window in self.windows]
        for index, window in enumerate(self.windows):
            for latents[index] in sampler.run(window, sampler.schedule(window, steps), self.generator):
                done += 1
                with self.supervisor.pacing(milestone=done == 1) as due:
                    preview = self.previews.of_sample(latents) if due else None
                yield Progress("sample", done, total, preview)
        if not all(latent.isfinite().all() for latent in latents):
            raise EraseError(
                "The backbone's output is not finite; lower the learning rate, or check its weights."
            )
        return latents
