"""One picture, as several methods filled it, with their scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image

from eraselora.fill.engines import ENGINES
from eraselora.imaging.interpolate import blur
from eraselora.imaging.overlays import breakdown, covered, striped
from eraselora.imaging.resize import proxy, resize_labels
from eraselora.imaging.shapes import Box
from eraselora.research.evaluation.fidelity import psnr
from eraselora.research.evaluation.metrics import METRICS
from eraselora.research.miniature.cases import DrawnCase
from eraselora.result import Result
from eraselora.values.scene import Labels, Mask, Pixels, Region, Scene
from eraselora.values.sizes import resize_mask, size_of

DRAFTS = "draft-no-bfe", "draft"
RIVALS = "attentive-eraser", "attentive-eraser+bfe", "design-edit", "design-edit+bfe"
# A smaller lead is a tie. They are about the half widths of the intervals that 48 pictures give.
LEAST_LEAD = {"bg_sim": 0.02, "psnr": 1.0}
SIDE, LEAST_CLOSE_UP, CONTEXT = 640, 320, 2.6  # pixels; a close-up's side over its target's
SPOT = 16  # pixels over which a difference is averaged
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
    spot: tuple[float, float] = (
        0.5,
        0.5,
    )  # where the first fill and the last differ most, in shares of a panel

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

    first, *_, last = (proxy(each.pixels, SIDE) for each in results.values())
    photo, (x, y) = proxy(scene.photo.rgb, SIDE), _most_different(first, last, scene.mask)
    box = (around := close_up(scene.mask)).joined(
        Box(x, y, x, y).squared(min(around.size), size_of(scene.mask))
    )
    labels = resize_labels(scene.labels, size_of(photo))
    panels = [Panel("To erase", marked(scene.photo.rgb, scene.mask, box, SIDE))]
    for method, result in results.items():
        pixels = proxy(result.pixels, SIDE)
        scores = similarity(photo, pixels, labels) | {
            "bg_pres": background_preservation(photo, pixels, labels == Region.TARGET)
        }
        picture = Image.fromarray(proxy(result.pixels[box.slices], SIDE))
        panels.append(Panel(ENGINES[method].title, picture, scores))
    spot = (x - box.left) / box.size[0], (y - box.top) / box.size[1]
    return Comparison(panels, "bg_sim", result.models, result.notes, spot)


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


def _most_different(first: Pixels, second: Pixels, mask: Mask) -> tuple[int, int]:
    """In the mask's pixels. If they are the same, it is the mask's middle."""
    difference = cv2.absdiff(first, second).sum(axis=2) + resize_mask(mask, size_of(first))
    row, column = divmod(int(blur(difference.astype(np.float32), SPOT).argmax()), first.shape[1])
    return column * mask.shape[1] // first.shape[1], row * mask.shape[0] // first.shape[0]


def marked(photo: Pixels, mask: Mask, box: Box, side: int) -> Image.Image:
    pixels = proxy(photo[box.slices], side)
    return covered(pixels, striped(size_of(pixels), mask[box.slices], "#ffffff20", 36))
