"""The settings that a visitor may change, within bounds that the server enforces."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

from eraselora.fill.engines import ENGINES, engine_named
from eraselora.values.errors import EraseError
from eraselora.values.settings import MAX_SEED, Recipe, check_number

BOUNDS = {
    "rank": (1, 128),
    "steps": (0, 500),
    "puzzle_weight": (0, 1),
    "seed": (0, MAX_SEED),
    "samples": (1, 4),
    "learning_rate": (1e-6, 0.1),
    "guidance": (1, 10),
    "start": (0.1, 1),
    "window": (64, 1024),
}
OPTIONAL = ("learning_rate", "guidance", "start", "window")  # None leaves the server's own
_KINDS = {setting.name: setting.metadata["kind"] for setting in fields(Recipe)} | {"seed": int}


def methods(*, has_backbone: bool = True) -> dict[str, str]:
    """The titles of the engines on offer, by name."""
    return {
        name: engine.title
        for name, engine in ENGINES.items()
        if engine.on_page and (has_backbone or not engine.needs_gpu or engine.fallback)
    }


@dataclass(frozen=True)
class Choices:
    rank: int
    steps: int
    puzzle_weight: float
    recon: bool = True
    puzzle: bool = True
    exclusion: bool = True
    seed: int = 0
    shadows: bool = True
    complete: bool = True
    method: str = "eraselora"
    adapt_layout: bool = False
    samples: int = 1
    learning_rate: float | None = None
    guidance: float | None = None
    start: float | None = None
    window: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in methods():
            raise EraseError(f"The method must be one of {', '.join(methods())}.")
        for name, (low, high) in BOUNDS.items():
            if (value := getattr(self, name)) is not None or name not in OPTIONAL:
                check_number(name, value, low, high, _KINDS[name])

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        engine, method = engine_named(recipe.method), recipe.method
        if not engine.on_page:  # the engine that it varies, with the controls set to match
            recipe = recipe.changed(**engine.fixed)
            method = next(name for name in methods() if ENGINES[name].function == engine.function)
        return cls(
            recipe.rank,
            recipe.steps,
            recipe.puzzle_weight,
            recon=recipe.recon_weight > 0,
            exclusion=recipe.exclusion,
            shadows=recipe.shadows,
            complete=recipe.complete,
            method=method,
            adapt_layout=recipe.adapt_layout,
            samples=recipe.samples,
        )

    def changed(self, changes: Mapping[str, Any]) -> Self:
        for name, value in changes.items():
            if name not in asdict(self):
                raise EraseError(f"There is no setting {name!r}; choose from {', '.join(asdict(self))}.")
            if isinstance(getattr(self, name), bool) and not isinstance(value, bool):
                raise EraseError(f"{name} must be true or false, not {value!r}.")
        return replace(self, **changes)

    def recipe_changes(self) -> dict[str, Any]:
        given = {name: value for name in OPTIONAL if (value := getattr(self, name)) is not None}
        return (
            given
            | {
                "method": self.method,
                "rank": self.rank,
                "samples": self.samples,
                "steps": self.steps if self.recon or self.puzzle else 0,
                "puzzle_weight": self.puzzle_weight if self.puzzle else 0,
                "exclusion": self.exclusion,
                "shadows": self.shadows,
                "complete": self.complete,
                "adapt_layout": self.adapt_layout,
            }
            | ({} if self.recon else {"recon_weight": 0})
        )
