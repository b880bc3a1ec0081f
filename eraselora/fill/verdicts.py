"""Owning up: the reasons for a person to look at a result, as sentences."""

from collections.abc import Iterator, Sequence

import numpy as np

from eraselora.compose.canvas import Canvas, Fill, origins
from eraselora.compose.holes import Hole, joined
from eraselora.fill.job import Job
from eraselora.fill.judging import Judge, Judgement
from eraselora.imaging.plain import RIM, is_plain
from eraselora.imaging.shapes import area, ring, share
from eraselora.values.scene import Pixels, Scene
from eraselora.values.sizes import fitted, size_of
from eraselora.values.verdict import Verdict

DOUBTFUL = 0.5  # a realism
GROWN_BACK = 0.5  # of a hole
LARGE_CHANGE = 0.02  # of the photo, and more than the mask's own area
LEAST_CLEAN = 0.4  # of a hole's edge; the rest runs along other objects
PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)


def verdicts_on(job: Job, pixels: Pixels, ranked: Sequence[Sequence[Fill]]) -> list[Verdict]:
    """One for each variant. `pixels` are the first's; the others fill thin marks and plain holes alike."""
    scene, canvas, critic = job.scene, job.canvas, job.models.critic
    judged = [fill.hole for fill in ranked[0] if critic and not _is_plain(pixels, fill.hole)]
    thin = [hole for hole in judged if hole.thin]
    judges = {hole: job.judge(hole) for hole in judged if not hole.thin}
    marks = [Judge(critic, canvas, joined(thin)).pasted(pixels)] if critic and thin else []
    whatever_the_fill = [*_too_little_background(canvas), *_large_change(scene, canvas)]

    def verdict(fills: Sequence[Fill]) -> Verdict:
        holes = [judge.fills([fill])[0] for fill in fills if (judge := judges.get(fill.hole))]
        confidence = min((each.realism for each in holes + marks), default=1.0) if critic else None
        return Verdict(
            confidence, [*_faults(holes, marks, scene, canvas), *whatever_the_fill], origins(fills)
        )

    return [verdict(fills) for fills in ranked]


def _is_plain(pixels: Pixels, hole: Hole) -> bool:
    box = hole.box.padded(RIM, size_of(pixels))
    return is_plain(pixels[box.slices], hole.within(box))


def _faults(holes: list[Judgement], marks: list[Judgement], scene: Scene, canvas: Canvas) -> Iterator[str]:
    if doubtful := [each.worst_point for each in holes + marks if each.realism < DOUBTFUL]:
        yield f"The fill {_places(doubtful, canvas)} may look smeared or out of place."
    if regrown := [each.worst_point for each in holes if each.regrown > GROWN_BACK]:
        target = " or ".join(scene.target) or "object"
        yield f"The fill {_places(regrown, canvas)} resembles the erased {target}, which may have grown back."


def _large_change(scene: Scene, canvas: Canvas) -> Iterator[str]:
    marked = area(scene.mask)
    if (beyond := area(canvas.changed) - marked) > max(marked, LARGE_CHANGE * scene.mask.size):
        yield (
            f"Beyond what was marked, {beyond / scene.mask.size:.0%} of the photo was changed "
            "as the object's shadow, its edge or a part that the mask missed."
        )


def _too_little_background(canvas: Canvas) -> Iterator[str]:
    def is_hemmed_in(hole: Hole) -> bool:
        box = canvas.window(hole)
        window = canvas.cut(hole, box, fitted(box.size, 192))
        return share(ring(window.hole, 2), window.visible) < LEAST_CLEAN

    if hemmed_in := [hole.box.centre for hole in canvas.holes if not hole.thin and is_hemmed_in(hole)]:
        where = _places(hemmed_in, canvas)
        yield f"There is little clean background around the gap {where}, so its fill is a guess."


def _places(points: Sequence[tuple[float, float]], canvas: Canvas) -> str:
    in_photo = np.subtract(points, (canvas.turn or 0, 0)) % canvas.size
    thirds = (3 * in_photo / canvas.size).astype(int)
    return " and ".join(dict.fromkeys(PLACES[row][column] for column, row in thirds))
