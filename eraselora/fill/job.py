"""What an engine is given, and what it returns."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, Self

from eraselora.analyse.kinds import possible_backgrounds
from eraselora.compose.canvas import Canvas, Fill
from eraselora.compose.holes import Hole
from eraselora.fill.judging import Judge
from eraselora.formats.adapter import Adapter
from eraselora.result import Result
from eraselora.values.progress import Progress
from eraselora.values.scene import Scene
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
    scene: Scene
    canvas: Canvas
    tags: list[str]  # of the background
    recipe: Recipe
    seed: int
    models: FillModels
    notes: list[str]  # on the scene
    adapter: Adapter | None = None  # to use in place of a new one
    merged: Adapter | None = None  # the one that is part of the backbone by now
    draft: Result | None = None  # made already
    previews: bool = True
    deadline: float = math.inf
    finish_now: Callable[[], bool] = lambda: False
    _judges: dict[Hole, Judge] = field(default_factory=dict)

    @classmethod
    def of(cls, scene: Scene, recipe: Recipe, seed: int, models: FillModels, **options: Any) -> Self:
        notes = [*scene.notes]
        tags = possible_backgrounds(scene.background, scene.target, notes.append)
        return cls(scene, Canvas.of(scene, recipe), tags, recipe, seed, models, notes, **options)

    def judge(self, hole: Hole) -> Judge | None:
        """None without a ranker. It remembers the fills that it has seen."""
        if hole not in self._judges and (critic := self.models.critic):
            self._judges[hole] = Judge(critic, self.canvas, hole)
        return self._judges.get(hole)


@dataclass(frozen=True, eq=False)
class Filled:
    ranked: list[list[Fill]]  # best first; each list fills every hole
    models: dict[str, str]  # what ran, by role
    notes: list[str] = field(default_factory=list)
    adapter: Adapter | None = None  # if one was trained
    generative: bool = True  # a trained model drew the fills, or what they follow
    draft: list[Fill] | None = None  # that they were sampled from. Then they are in the order drawn


Filling = Generator[Progress, None, Filled]
