"""A LoRA on the layout model's decoder, trained to guess hidden parts of one photo's clean background."""

import copy
import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from eraselora.compose.windows import Window
from eraselora.fill.adapting.loop import Preview, Supervisor, train
from eraselora.fill.adapting.lora import Lora, Scored, wrap
from eraselora.fill.adapting.losses import reconstruction_loss
from eraselora.fill.adapting.reuse import training_of
from eraselora.fill.adapting.stopping import EarlyStopping, sector_numbers
from eraselora.fill.draft.gaps import Gap
from eraselora.fill.draft.layout import VIEWS, Encoded, LayoutCrop, LayoutModel, View
from eraselora.fill.job import Job
from eraselora.formats.adapter import Adapter
from eraselora.imaging.shapes import ring
from eraselora.values.progress import Progress
from eraselora.values.scene import Mask, Pixels, Region, union

LAYERS = ["q_proj", "k_proj", "v_proj", "o_proj"]
RANK, STEPS, LEARNING_RATE = 8, 24, 6e-4
STRENGTH = 0.5  # half of what was learnt gains as much as all of it, and loses less when it is wrong
COLLAR = 2.5  # tokens
SECTORS, SECTORS_HIDDEN = 8, 3
CHECKED_VIEWS = 2


@dataclass(frozen=True, eq=False)
class LayoutExample:
    """Views with some clean background hidden. In `labels`, only that part still counts as clean."""

    encoded: Encoded
    truth: Tensor
    labels: Tensor


class Layouts:
    """One photo's layouts. The adapter lives on a copy of the decoder, so the model stays as it is."""

    def __init__(self, model: LayoutModel, gaps: Sequence[Gap], job: Job) -> None:
        self.model, self.job, self.supervisor = model, job, Supervisor(job)
        self.decoder = model.model.decoder
        self.adapter: Adapter | None = None
        self._gaps = gaps

    def of(self, gap: Gap, window: Window | None = None) -> Pixels:
        """The gap's layout, or that of its window with another hole."""
        return self.model.lay_out(window or gap.window, gap.portion(VIEWS), self.decoder)

    def adapt(self) -> Generator[Progress, None, str]:
        """Load or train an adapter, if the job asks for one. Returns what happened, in words."""
        if (saved := self.job.adapter) is not None:
            self._attach(saved.rank).load(saved)
            return "with a saved adapter"
        if not self.job.recipe.adapt_layout:
            return "no LoRA was trained"
        largest = max(self._gaps, key=lambda gap: gap.share)
        crop = LayoutCrop.around_hole(largest.window, self.model.side)
        random = np.random.default_rng(self.job.seed)
        sectors = _sectors(crop, COLLAR * self.model.token, random.random())
        if len(sectors) < 2:
            return "no LoRA was trained, since too little clean background borders the hole"
        held_out, *rest = (sectors[index] for index in random.permutation(len(sectors)))

        def score(step: int) -> Scored:
            left, top = random.integers(-self.model.token, self.model.token, 2).tolist()
            (centred,) = self.model.views(crop, 1)
            view = View(centred.left + left, centred.top + top, centred.side, mirrored=step % 2 == 1)
            hidden = union(random.permutation(rest)[:SECTORS_HIDDEN])
            return lora.score(self._losses, self._example(crop, [view], hidden))

        check = self._example(crop, self.model.views(crop, CHECKED_VIEWS), held_out)
        (lora := self._attach(RANK)).randomise(torch.Generator().manual_seed(self.job.seed))
        stopping = EarlyStopping(lora, STEPS, lambda: self._losses(check)["total"].item(), STRENGTH)
        steps = train(lora, score, STEPS, LEARNING_RATE)
        checks = stopping if self.job.recipe.early_stopping else None
        yield from self.supervisor.follow(steps, STEPS, checks, self._preview, reserve=VIEWS)
        stopping.keep_best()
        before, after = stopping.first_loss, stopping.best_loss
        trained = f"a LoRA was trained for {self.supervisor.steps} steps"
        if not after < before:
            self.decoder = self.model.model.decoder
            return f"{trained} and dropped, since it guessed held-out background no better"
        self.adapter = Adapter(
            lora.export(), [], None if self.supervisor.steps_left else training_of(self.job, [largest.box], 0)
        )
        return f"{trained}, and guessed held-out background {10 * math.log10(before / after):.2f} dB better"

    def _attach(self, rank: int) -> Lora:
        from peft import inject_adapter_in_model

        self.decoder = copy.deepcopy(
            self.decoder, {id(weight): weight for weight in self.decoder.parameters()}
        )
        wrap(self.decoder, partial(inject_adapter_in_model, model=self.decoder), rank, LAYERS)
        return Lora(self.decoder, "decoder")

    def _example(self, crop: LayoutCrop, views: Sequence[View], hidden: Mask) -> LayoutExample:
        labels = np.where(hidden, crop.window.labels, Region.TARGET).astype(np.uint8)
        return LayoutExample(
            self.model.encode(crop, views, hidden),
            self.model.normalised(crop.window, views),
            torch.tensor(np.stack([view.of(labels) for view in views]), device=self.model.model.device),
        )

    def _losses(self, example: LayoutExample) -> dict[str, Tensor]:
        guess = self.model.decode(example.encoded, self.decoder)
        error = reconstruction_loss(guess, example.truth, example.labels).mean()
        return {"recon": error, "total": error}

    def _preview(self) -> Preview:
        return self.job.canvas.preview([gap.fill(self.of(gap)) for gap in self._gaps]), {}, None


def _sectors(crop: LayoutCrop, width: float, turn: float) -> list[Mask]:
    """The clean band around the hole, in slices."""
    hole = crop.window.hole
    numbers, band = sector_numbers(hole, SECTORS, turn), ring(hole, width) & crop.window.clean
    return [sector for number in range(SECTORS) if (sector := band & (numbers == number)).any()]
