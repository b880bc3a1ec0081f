"""One picture, as several methods filled it, with their scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from PIL import Image

from eraselora.fill.engines import ENGINES
from eraselora.imaging.overlays import COLOURS, breakdown, covered, tints
from eraselora.imaging.resize import proxy, resize_labels
from eraselora.imaging.shapes import Box
from eraselora.research.evaluation.fidelity import psnr
from eraselora.research.evaluation.metrics import METRICS
from eraselora.research.miniature.cases import DrawnCase
from eraselora.result import Result
from eraselora.values.scene import Labels, Mask, Pixels, Region, Scene
from eraselora.values.sizes import size_of

DRAFTS = "draft-no-bfe", "draft"
RIVALS = "attentive-eraser", "attentive-eraser+bfe", "design-edit", "design-edit+bfe"
# A smaller lead is a tie. They are about the half widths of the intervals that 48 pictures give.
LEAST_LEAD = {"bg_sim": 0.02, "psnr": 1.0}
SIDE, LEAST_CLOSE_UP, CONTEXT = 640, 320, 2.6  # pixels; a close-up's side over its target's
ZOOM = 6  # of a drawing's breakdown, so that its outlines are thin
Likeness = Callable[[Pixels, Pixels, Labels], dict[str, float]]


@dataclass(frozen=True)
class Panel:
    title: str
    picture: Image.Image | str  # or the name of its file
    scores: dict[str, float] = field(default_factory=dict)
    remark: str = ""


@dataclass(frozen=True)
class Comparison:
    panels: list[Panel]
    metric: str  # that decides
    models: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        scores = {each.title: each.scores[self.metric] for each in self.panels if each.scores}
        first, second, *_ = sorted(scores, key=lambda title: -scores[title])
        metric, lead = METRICS[self.metric], scores[first] - scores[second]
        on = f"On {metric.title.rstrip(' ↑')}"
        if lead < LEAST_LEAD[self.metric]:
            return f"{on}, “{first}” and “{second}” are too close to call."
        return f"{on}, “{first}” leads “{second}” by {metric.shown(lead)}."


def on_a_photo(scene: Scene, results: Mapping[str, Result], similarity: Likeness) -> Comparison:
    """`results` are by method, with ours last."""
    from eraselora.research.evaluation.similarity import background_preservation

    photo, box = proxy(scene.photo.rgb, SIDE), close_up(scene.mask)
    labels = resize_labels(scene.labels, size_of(photo))
    panels = [Panel("To erase", marked(scene.photo.rgb, scene.mask, box, SIDE))]
    for method, result in results.items():
        pixels = proxy(result.pixels, SIDE)
        scores = similarity(photo, pixels, labels) | {
            "bg_pres": background_preservation(photo, pixels, labels == Region.TARGET)
        }
        picture = Image.fromarray(proxy(result.pixels[box.slices], SIDE))
        panels.append(Panel(ENGINES[method].title, picture, scores))
    return Comparison(panels, "bg_sim", result.models, result.notes)


def on_a_drawing(case: DrawnCase, results: Mapping[str, Result]) -> Comparison:
    panels = [Panel("To erase", breakdown(case.scene, ZOOM)), Panel("The truth", Image.fromarray(case.truth))]
    for method, result in results.items():
        remark = "An animal grew back." if case.has_ghost(result.pixels) else "The gap is clean."
        scores = {"psnr": psnr(result.pixels, case.truth, case.scene.mask)}
        panels.append(Panel(ENGINES[method].title, result.image, scores, remark))
    return Comparison(panels, "psnr")


def drawing_methods(rival: str = RIVALS[0]) -> list[str]:
    return ["plain", rival, "eraselora-no-bfe", "eraselora"]


def close_up(mask: Mask) -> Box:
    box = Box.around(mask)
    side = min(round(max(LEAST_CLOSE_UP, CONTEXT * max(box.size))), max(*box.size, min(mask.shape)))
    return box.squared(side, size_of(mask))


def marked(photo: Pixels, mask: Mask, box: Box, side: int) -> Image.Image:
    pixels = proxy(photo[box.slices], side)
    return covered(pixels, tints(size_of(pixels), [(mask[box.slices], COLOURS["target"] + "60")], width=2))
