"""The table of engines. The library, the commands, video, evaluation and the page all read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from statistics import fmean
from typing import TYPE_CHECKING, Any

from eraselora.values.errors import EraseError
from eraselora.values.settings import Recipe

if TYPE_CHECKING:
    from eraselora.fill.job import Filling, Job

USUAL_SAMPLING_STEPS = 40


@dataclass(frozen=True)
class Engine:
    """`function` is a "module:name" that takes a `Job`, yields `Progress` and returns `Filled`.

    It is imported when it first runs, since most engines need torch.
    """

    title: str
    function: str
    needs_gpu: bool = False  # it samples the diffusion backbone
    fallback: str | None = None  # the engine that stands in where there is no backbone
    adapts_by: str | None = None  # the setting that makes it train a LoRA; None if it takes none
    sampling_cost: float = 1  # of one sampling step, in adaptation steps
    fixed: Mapping[str, Any] = field(default_factory=dict)  # the settings that make it what its name says
    on_page: bool = True  # False where the page's other controls can say the same

    def run(self, job: "Job") -> "Filling":
        return resolve_name(self.function)(job)

    def trains(self, recipe: Recipe) -> bool:
        return bool(self.adapts_by and getattr(recipe.changed(**self.fixed), self.adapts_by))

    def gpu_steps(self, recipe: Recipe, windows: Sequence[tuple[int, int]]) -> float:
        """Its estimated cost for windows of those sizes in the photo, in adaptation steps at 512 px."""
        areas = [(recipe.window_side(size) / 512) ** 2 for size in windows]
        adapting = recipe.steps * recipe.batch * self.trains(recipe) * fmean(areas)  # they take turns
        passes = (recipe.sampling_steps or USUAL_SAMPLING_STEPS) * recipe.start * recipe.samples
        return (adapting + passes * self.sampling_cost * sum(areas)) * self.needs_gpu

    def varied(self, title: str, *, on_page: bool = True, **fixed: Any) -> "Engine":
        return replace(self, title=title, fixed={**self.fixed, **fixed}, fallback=None, on_page=on_page)


def _rival(title: str, function: str, sampling_cost: float) -> Engine:
    unaided = {"steps": 0, "start": 1.0, "exclusion": False, "thin_marks": False}
    return Engine(
        title, f"eraselora.fill.rivals:{function}", True, sampling_cost=sampling_cost, fixed=unaided
    )


_OURS = Engine("EraseLoRA", "eraselora.fill.brsa.repaint:brsa", True, fallback="draft", adapts_by="steps")
_DRAFT = Engine("The draft", "eraselora.fill.draft:draft", adapts_by="adapt_layout")
_ATTENTIVE = _rival("Attentive Eraser", "attentive", 1)
_DESIGN_EDIT = _rival("DesignEdit", "design", 1.5)

ENGINES: dict[str, Engine] = {
    "eraselora": _OURS,
    "eraselora-recon": _OURS.varied("EraseLoRA without the puzzle loss", on_page=False, puzzle_weight=0),
    "eraselora-puzzle": _OURS.varied("EraseLoRA with the puzzle loss alone", on_page=False, recon_weight=0),
    "eraselora-no-bfe": _OURS.varied("EraseLoRA without exclusion", on_page=False, exclusion=False),
    "plain": _rival("The plain model", "plain", 0.5),
    "attentive-eraser": _ATTENTIVE,
    "attentive-eraser+bfe": _ATTENTIVE.varied("Attentive Eraser with BFE", exclusion=True),
    "design-edit": _DESIGN_EDIT,
    "design-edit+bfe": _DESIGN_EDIT.varied("DesignEdit with BFE", exclusion=True),
    "draft": _DRAFT,
    "draft-lora": _DRAFT.varied("The draft with a LoRA", on_page=False, adapt_layout=True),
    "draft-no-bfe": _DRAFT.varied("The draft without exclusion", exclusion=False),
}


def engine_named(method: object) -> Engine:
    if not isinstance(method, str) or method not in ENGINES:
        raise EraseError(f"There is no method {method!r}; choose from {', '.join(ENGINES)}.")
    return ENGINES[method]


def choose_engine(method: str, *, has_backbone: bool) -> Engine:
    engine = engine_named(method)
    if has_backbone or not engine.needs_gpu:
        return engine
    if engine.fallback is None:
        raise EraseError(f"The {method} method needs a diffusion model; name one with --backbone.")
    return ENGINES[engine.fallback]
