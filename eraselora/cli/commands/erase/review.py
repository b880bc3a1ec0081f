"""How a run on many photos ends: the results to check, and a page of before and after."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from eraselora import EraseError
from eraselora.formats import output_folder
from eraselora.formats.files import digest
from eraselora.formats.output_folder import State
from eraselora.formats.photos.read import read_photo
from eraselora.formats.photos.write import data_url
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import Box
from eraselora.values.sizes import size_of

MOST_SHOWN = 200
SIDE = 720
COUNTED = {"erased": "erased", "done": "already done", "failed": "failed"}
COUNTED_IF_ANY = {"unchanged": "with nothing to remove", "kept": "left untouched"}


@dataclass
class Outcome:
    name: str
    photo: Path
    output: Path
    status: Literal["erased", "unchanged", "done", "kept", "failed"] = "failed"
    facts: dict[str, Any] = field(default_factory=dict)  # the verdict, changed box and notes, or the error

    @property
    def verdict(self) -> dict[str, Any]:
        return {"confidence": self.facts.get("confidence"), "check": self.facts.get("check", [])}

    @property
    def box(self) -> Box | None:
        return Box(*self.facts["box"]) if any(self.facts.get("box", ())) else None


def summary_of(outcomes: Sequence[Outcome], page: Path | None) -> Iterator[str]:
    noted = defaultdict(list)
    for each in outcomes:
        for note in each.facts.get("notes", ()):
            noted[note].append(each.name)
    for note, names in noted.items():
        yield f"note on {names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {note}"
    counts = Counter[str](each.status for each in outcomes)
    shown = COUNTED | {status: words for status, words in COUNTED_IF_ANY.items() if counts[status]}
    yield ", ".join(f"{counts[status]} {words}" for status, words in shown.items())
    for each in outcomes:
        if each.status == "kept":
            yield f"left: {each.output} may have been retouched, so no option applies; delete it to redo it"
    for each in _worst_first(outcomes):
        if reasons := each.verdict["check"]:
            yield f"check: {each.output}: {' '.join(reasons)}"
    if page:
        yield f"review: {page} shows the originals too, so do not pass it on"


def write_review(outcomes: Sequence[Outcome], folder: Path) -> Path:
    """A page that someone has changed is theirs, so the next free name is taken."""
    names = (folder / f"review{f'-{number}' * (number > 1)}.html" for number in count(1))
    path = next(each for each in names if output_folder.state_of(each) in (State.MISSING, State.OURS))
    results = _worst_first([each for each in outcomes if each.status not in ("failed", "kept")])
    others = [each for each in outcomes if each.status in ("failed", "kept")]
    key = digest([(each.name, each.facts, output_folder.record_of(each.output).key) for each in outcomes])
    if path.exists() and output_folder.record_of(path).key == key:
        return path
    with ThreadPoolExecutor(2) as pool:
        shown = list(zip(results, pool.map(_pairs, results[:MOST_SHOWN]), strict=False))
    pages = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("review.html").render(shown=shown, results=results, others=others)
    output_folder.write(path, page.encode(errors="replace"), key, {})
    return path


def _worst_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted(
        outcomes, key=lambda each: (not each.verdict["check"], not each.box, each.verdict["confidence"] or 0)
    )


def _pairs(outcome: Outcome) -> list[list[str]]:
    """Before and after: the whole photo, and then the change up close if it is small."""
    try:
        pictures = [read_photo(path).rgb for path in (outcome.photo, outcome.output)[: 1 + bool(outcome.box)]]
    except EraseError:  # it was moved while the others ran
        return []
    size = size_of(pictures[0])
    views = [Box(0, 0, *size)]
    if (box := outcome.box) and (side := max(2 * max(box.size), SIDE // 3)) < max(size) / 2:
        views.append(box.squared(side, size))
    return [
        [data_url(Image.fromarray(proxy(each[view.slices], SIDE)), "JPEG") for each in pictures]
        for view in views
    ]
