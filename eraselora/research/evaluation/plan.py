"""What an evaluation compares, and how it scores."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from eraselora.eraser import Eraser
from eraselora.fill.engines import ENGINES, engine_named
from eraselora.research.evaluation.presets import PRESETS, VARIANTS, Table
from eraselora.values.errors import EraseError
from eraselora.values.settings import Models, Recipe

UNTOUCHED = "input"  # the row that changes nothing


@dataclass(frozen=True)
class Run:
    """A row that this program computes."""

    models: Models
    recipe: Recipe
    reuse: bool = False  # the adapter of the case's earlier frame

    @property
    def settings(self) -> dict[str, Any]:
        """Without the server's address, which may hold a password."""
        return asdict(self.models) | {"server": bool(self.models.server)} | asdict(self.recipe)


Row = Run | Path | None  # a run, a folder of another tool's results, or the untouched input


@dataclass(frozen=True)
class Plan:
    profile: str
    base: Run  # its locator labels the cases that have no labels
    rows: dict[str, Row]
    tables: list[Table]
    seed: int
    features: str | None = None  # without them, only the figures that need no model
    judge: str | None = None

    def eraser(self, run: Run) -> Eraser:
        return Eraser(self.profile, **asdict(run.models), **asdict(run.recipe))


def choose_tables(presets: Sequence[str]) -> list[Table]:
    for name in set(presets) - PRESETS.keys():
        raise EraseError(f"There is no preset {name!r}; choose from {', '.join(PRESETS)}.")
    return [PRESETS[name] for name in dict.fromkeys(presets)]


def choose_rows(
    base: Run, methods: Sequence[str], tables: Sequence[Table], outputs: Sequence[Path]
) -> dict[str, Row]:
    """With nothing named, the one row is what `erase` would run."""
    tabled = [name for table in tables for name in table.paper if name in ENGINES or name in VARIANTS]
    default = [] if outputs else ["eraselora" if base.models.backbone else "draft"]
    rows: dict[str, Row] = {
        name: None if name == UNTOUCHED else varied(base, name, VARIANTS.get(name, {"method": name}))
        for name in [*methods, *tabled] or default
    }
    for folder in outputs:
        if not folder.is_dir():
            raise EraseError(f"{folder} is not a folder; --outputs takes folders of NAME.png files.")
        if (name := folder.resolve().name) in rows:
            raise EraseError(f"Two rows would be named {name}; rename the folder {folder}.")
        rows[name] = folder
    return rows


def varied(base: Run, name: str, changes: Mapping[str, Any]) -> Run:
    reuse = (changes := dict(changes)).pop("reuse", False)
    models = {part.name: changes.pop(part.name) for part in fields(Models) if part.name in changes}
    recipe = base.recipe.changed(**changes)
    engine = engine_named(recipe.method)
    run = Run(replace(base.models, **models), recipe.changed(**engine.fixed), reuse)
    if engine.needs_gpu and run.models.backbone is None:
        raise EraseError(f"The {name} method needs a diffusion model; name a --backbone, or evaluate draft.")
    return run
