"""All the metrics of one result. One that cannot run leaves its reason in place of a figure."""

from collections.abc import Callable
from functools import cached_property

import torch

from eraselora.research.evaluation import fidelity
from eraselora.research.evaluation.case import Case
from eraselora.research.evaluation.ghosts import Ghosts
from eraselora.research.evaluation.judge import ChatJudge
from eraselora.research.evaluation.similarity import Similarity, background_preservation
from eraselora.values.errors import EraseError
from eraselora.values.scene import Pixels
from eraselora.values.settings import DETR


class Scorer:
    def __init__(self, features: str | None, device: torch.device, judge: ChatJudge | None = None) -> None:
        """Without `features`, it leaves out their figures and LPIPS, so that nothing need be downloaded."""
        self.features, self.device, self.judge = features, device, judge

    def score(self, case: Case, pixels: Pixels) -> tuple[dict[str, float], dict[str, str]]:
        """The figures, and the reasons for those that failed."""
        photo, mask, truth = case.photo.rgb, case.mask, case.truth
        figures, reasons = {"bg_pres": background_preservation(photo, pixels, mask)}, {}

        def attempt(measure: Callable[[], dict[str, float]], *names: str) -> None:
            try:
                figures.update(measure())
            except EraseError as error:
                reasons.update(dict.fromkeys(names, str(error)))

        if self.features:
            attempt(lambda: _ready(self._similarity)(photo, pixels, case.labels), "bg_sim", "fg_sim")
        if truth is not None:
            for paired in (fidelity.psnr, fidelity.ssim, fidelity.detail):
                figures[paired.__name__] = paired(pixels, truth, mask)
            if self.features:
                attempt(lambda: {"lpips": _ready(self._lpips)(pixels, truth, mask)}, "lpips")
            if case.shadow is not None and case.shadow.any():
                figures["shadow_removed"] = fidelity.error_removed(pixels, photo, truth, case.shadow)
        if case.has_ghost:
            figures["ghost_rate"] = float(case.has_ghost(pixels))
        elif case.target:
            attempt(lambda: _ready(self._ghosts)(pixels, mask, case.target), "ghost_rate")
        if judge := self.judge:
            attempt(lambda: judge(photo, pixels, mask), "gpt_success", "gpt_score")
        return figures, reasons

    @cached_property
    def _similarity(self) -> Similarity | str:
        return _or_why_not(lambda: Similarity(str(self.features), self.device))

    @cached_property
    def _ghosts(self) -> Ghosts | str:
        return _or_why_not(lambda: Ghosts(DETR, self.device))

    @cached_property
    def _lpips(self) -> fidelity.Lpips | str:
        return _or_why_not(lambda: fidelity.Lpips(self.device))


def _or_why_not[Model](load: Callable[[], Model]) -> Model | str:
    """The failure is kept, so that a gated model is asked for once and not for every case."""
    try:
        return load()
    except EraseError as error:
        return str(error)


def _ready[Model](model: Model | str) -> Model:
    if isinstance(model, str):
        raise EraseError(model)
    return model
