"""Owning up: the reasons for a person to look at a result, as sentences."""

from collections.abc import Iterator, Sequence

import numpy as np

from eraselora.compose.canvas import Canvas, Fill, origins
from eraselora.compose.holes import Hole, joined
from eraselora.fill.job import Job
from eraselora.fill.judging import Judge
from eraselora.imaging.plain import RIM, is_plain
from eraselora.imaging.shapes import Box, area, ring, share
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
    hemmed_in = [hole.box for hole in canvas.holes if not hole.thin and _is_hemmed_in(hole, canvas)]
    large_change, target = list(_large_change(scene, canvas)), " or ".join(scene.target) or "object"

    def verdict(fills: Sequence[Fill]) -> Verdict:
        holes = [judge.fills([fill])[0] for fill in fills if (judge := judges.get(fill.hole))]
        confidence = min((each.realism for each in holes + marks), default=1.0) if critic else None
        smeared = [each.worst_part for each in holes + marks if each.realism < DOUBTFUL]
        regrown = [each.worst_part for each in holes if each.regrown > GROWN_BACK]
        faults = (
            ("The fill", smeared, " may look smeared or out of place."),
            ("The fill", regrown, f" resembles the erased {target}, which may have grown back."),
            ("There is little clean background around the gap", hemmed_in, ", so its fill is a guess."),
        )
        check = [f"{start} {_places(boxes, canvas)}{end}" for start, boxes, end in faults if boxes]
        boxes = dict.fromkeys(smeared + regrown or hemmed_in)
        doubtful = [part[:] for box in boxes for part in _in_photo(box, canvas)]
        return Verdict(confidence, check + large_change, origins(fills), doubtful)

    return [verdict(fills) for fills in ranked]


def _is_plain(pixels: Pixels, hole: Hole) -> bool:
    box = hole.box.padded(RIM, size_of(pixels))
    return is_plain(pixels[box.slices], hole.within(box))


def _large_change(scene: Scene, canvas: Canvas) -> Iterator[str]:
    marked = area(scene.mask)
    if (beyond := area(canvas.changed) - marked) > max(marked, LARGE_CHANGE * scene.mask.size):
        yield (
            f"Beyond what was marked, {beyond / scene.mask.size:.0%} of the photo was changed "
            "as the object's shadow, its edge or a part that the mask missed."
        )


def _is_hemmed_in(hole: Hole, canvas: Canvas) -> bool:
    box = canvas.window(hole)
    window = canvas.cut(hole, box, fitted(box.size, 192))
    return share(ring(window.hole, 2), window.visible) < LEAST_CLEAN


def _in_photo(box: Box, canvas: Canvas) -> list[Box]:
    """In two parts, if it lies across the seam of a 360° photo."""
    shift = -(canvas.turn or 0) % canvas.size[0]
    parts = (box.moved(across, 0).padded(0, canvas.size) for across in (shift, shift - canvas.size[0]))
    return [part for part in parts if min(part.size) > 0]


def _places(boxes: Sequence[Box], canvas: Canvas) -> str:
    in_photo = np.subtract([box.centre for box in boxes], (canvas.turn or 0, 0)) % canvas.size
    thirds = (3 * in_photo / canvas.size).astype(int)
    return " and ".join(dict.fromkeys(PLACES[row][column] for column, row in thirds))
