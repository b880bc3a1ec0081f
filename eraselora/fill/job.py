"""What an engine is given, and what it returns."""

import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from eraselora.compose.canvas import Canvas, Fill
from eraselora.compose.holes import Hole
from eraselora.fill.judging import Judge
from eraselora.formats.adapter import Adapter
from eraselora.result import Result
from eraselora.values.progress import Progress
from eraselora.values.settings import Recipe

if TYPE_CHECKING:
    from eraselora.fill.draft.layout import LayoutModel
    from eraselora.models.backbones.base import Backbone
    from eraselora.models.critic import Critic
    from eraselora.models.inpainters import Inpainter, Unavailable


class FillModels(Protocol):
    """Each loads when it is first asked for, and is None if it is switched off."""

    @property
    def layout(self) -> "LayoutModel | None": ...

    @property
    def inpainter(self) -> "Inpainter | Unavailable | None": ...

    @property
    def critic(self) -> "Critic | None": ...

    @property
    def backbone(self) -> "Backbone | None": ...

    @property
    def backbone_title(self) -> str | None: ...


@dataclass(frozen=True, eq=False)
class Job:
    canvas: Canvas
    tags: list[str]  # of the background
    recipe: Recipe
    seed: int
    models: FillModels
    judges: Mapping[Hole, Judge]  # of every hole that is not thin; none without a ranker
    adapter: Adapter | None = None  # to use in place of training one
    merged: Adapter | None = None  # the one that is part of the backbone by now
    draft: Result | None = None  # made already
    previews: bool = True
    deadline: float = math.inf
    finish_now: Callable[[], bool] = lambda: False


@dataclass(frozen=True, eq=False)
class Filled:
    ranked: list[list[Fill]]  # best first; each list fills every hole
    models: dict[str, str]  # what ran, by role
    notes: list[str] = field(default_factory=list)
    adapter: Adapter | None = None  # if one was trained
    generative: bool = True  # a trained model drew the fills, or what they follow


Filling = Generator[Progress, None, Filled]
