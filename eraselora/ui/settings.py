"""What a visitor has changed of the server's recipe, which also holds the page's bounds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from eraselora import EraseError, Eraser
from eraselora.fill.engines import ENGINES
from eraselora.values.settings import MAX_SEED, PAGE_SETTINGS, validated, with_weights


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    changes: dict[str, Any] = field(default_factory=dict)

    def with_changes(self, **changes: Any) -> Self:
        return replace(self, changes=self.changes | changes)

    def with_next_seed(self) -> Self:
        return replace(self, seed=(self.seed + 1) % (MAX_SEED + 1))

    def updated(self, fields: Mapping[str, Any], eraser: Eraser) -> Self:
        """With what a visitor sent, if it lies within the page's bounds. None means the server's value."""
        own = defaults(eraser)
        wanted = {"seed": self.seed, **self.changes, **with_weights(fields)}
        new = {
            name: each for name, each in wanted.items() if name not in own or each not in (None, own[name])
        }
        new = validated(new, on_page=True)
        if new.get("method", own["method"]) not in methods(eraser):
            raise EraseError(f"The method must be one of {', '.join(methods(eraser))}.")
        return type(self)(new.pop("seed", 0), new)


def defaults(eraser: Eraser) -> dict[str, Any]:
    """The server's own values. The learning rate is blank, since it follows the rank."""
    values = vars(eraser.recipe) | {"seed": 0, "learning_rate": None}
    return {name: values[name] for name in PAGE_SETTINGS}


def methods(eraser: Eraser) -> dict[str, str]:
    """The titles of the engines on offer, by name."""
    return {
        name: engine.title
        for name, engine in ENGINES.items()
        if engine.on_page or name == eraser.recipe.method
        if eraser.models.backbone or not engine.needs_gpu or engine.fallback
    }
