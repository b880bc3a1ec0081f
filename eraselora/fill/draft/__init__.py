"""The draft: the best of several fills of each hole, drawn by a network or copied from the photo."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from eraselora.compose.canvas import Canvas, Fill, origins
from eraselora.compose.windows import Window
from eraselora.fill.choosing import by_place
from eraselora.fill.draft.gaps import Gap, find_gaps
from eraselora.fill.draft.guides import drawn_by
from eraselora.fill.draft.search import COPIED, Search
from eraselora.fill.draft.sharpeners import FOR_MARKS, SHARPENERS, WITHOUT_A_LAYOUT
from eraselora.fill.job import Filled, Filling, Job
from eraselora.models.inpainters import Unavailable
from eraselora.values.errors import EraseError
from eraselora.values.progress import Progress
from eraselora.values.scene import Mask, Pixels, Region

if TYPE_CHECKING:
    from eraselora.fill.draft.adaptation import Layouts

VARIANTS = 4
RETRIES = 3  # for all the holes together
SKETCH_SIDE = 192


def draft(job: Job) -> Filling:
    yield Progress("draft", 0, 1)
    gaps = find_gaps(job.canvas)
    hard, easy = ([gap for gap in gaps if gap.needs_layout == needs] for needs in (True, False))
    layouts, adapted = yield from _lay_out(job, hard)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        simple = list(pool.map(partial(_simple_fill, seed=job.seed), easy))
        searches = [_begin(Search(gap, job.judge(gap.hole), pool, job.seed), layouts) for gap in hard]
        models, notes = _offer_network(job, searches)
        for retry in islice(_retries(searches, layouts), RETRIES):
            yield Progress(
                "draft", 0, 1, job.canvas.preview(_ranked(searches, simple)[0]) if job.previews else None
            )
            retry()
    ranked = _ranked(searches, simple)
    yield Progress("draft", 1, 1, job.canvas.preview(ranked[0]) if job.previews else None)

    if job.recipe.adapt_layout:  # whoever asked for it wants to know
        notes.insert(0, f"{adapted[0].upper()}{adapted[1:]}.")
    tried = sum(len(search.ranked) for search in searches)
    models["fill"] = (
        f"the best of {tried} fills: " * (tried > len(searches)) + f"{origins(ranked[0])}; {adapted}"
    )
    if layouts is None:
        return Filled(ranked, models, notes, generative="inpainter" in models)
    return Filled(
        ranked, {"layout": layouts.model.name} | models, layouts.supervisor.notes + notes, layouts.adapter
    )


def _begin(search: Search, layouts: "Layouts | None") -> Search:
    gap = search.gap
    if layouts:
        search.follow(
            layouts.of(gap), f"{COPIED}, following the layout", SHARPENERS[: gap.portion(len(SHARPENERS))]
        )
    else:
        search.follow(gap.window.pixels, COPIED, [WITHOUT_A_LAYOUT])
    return search


def _retries(searches: Sequence[Search], layouts: "Layouts | None") -> Iterator[Callable[[], None]]:
    """The doubtful holes take turns, the most noticeable first, while each has something to try."""
    waiting = deque(
        (search, search.retries(partial(layouts.of, search.gap) if layouts else None))
        for search in sorted(searches, key=lambda each: -each.doubt * each.gap.share)
    )
    while waiting:
        search, retries = waiting.popleft()
        if search.doubt and (retry := next(retries, None)):
            yield retry
            waiting.append((search, retries))


def _ranked(searches: Sequence[Search], simple: list[Fill]) -> list[list[Fill]]:
    return by_place([*(search.ranked for search in searches), *([fill] for fill in simple)])[:VARIANTS]


def _lay_out(job: Job, gaps: Sequence[Gap]) -> Generator[Progress, None, tuple["Layouts | None", str]]:
    """The layout model, adapted if the job asks for that, and what came of it in words."""
    if job.adapter is not None and job.models.layout is None:
        raise EraseError(
            "An adapter needs the model it was trained on; do without it.",
            "name that model with --backbone or --layout",
        )
    if not (gaps and (model := job.models.layout)):
        return None, "no LoRA was trained" + ", since no gap needs a layout" * job.recipe.adapt_layout
    from eraselora.fill.draft.adaptation import Layouts

    layouts = Layouts(model, gaps, job)
    return layouts, (yield from layouts.adapt())


def _offer_network(job: Job, searches: Sequence[Search]) -> tuple[dict[str, str], list[str]]:
    """Returns what ran, and the notes."""
    if not (searches and (network := job.models.inpainter)):
        return {}, []
    if isinstance(network, Unavailable):
        return {}, [network.note]
    notes = []
    for search in searches:
        if drawn := drawn_by(network, job.canvas, search.gap.hole):
            search.offer(drawn)
        else:
            notes = [
                f"A picture by the inpainter {network.name} did not continue the photo, and was left out."
            ]
    return {"inpainter": network.name}, notes


def _simple_fill(gap: Gap, seed: int) -> Fill:
    if gap.plain:
        return gap.fill(gap.window.pixels, "painted over smoothly")
    return gap.fill(FOR_MARKS(gap.window, gap.window.pixels, seed), "copied from right beside the marks")


def sketch(canvas: Canvas) -> list[Fill]:
    """Rough fills, at once and with no model."""
    return [
        gap.fill(gap.window.pixels if gap.hole.thin else WITHOUT_A_LAYOUT(gap.window, gap.window.pixels, 0))
        for gap in find_gaps(canvas, SKETCH_SIDE)
    ]


def painted_over(pixels: Pixels, mask: Mask, seed: int) -> Pixels:
    """The picture, with the mask filled from the rest of it."""
    if mask.all() or not mask.any():
        return pixels
    labels = np.where(mask, Region.TARGET, Region.BACKGROUND).astype(np.uint8)
    window = Window.of(pixels, labels, np.zeros_like(mask))
    return WITHOUT_A_LAYOUT(window, window.pixels, seed)
