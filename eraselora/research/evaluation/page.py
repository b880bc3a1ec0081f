"""report.html: the tables and the pictures, in one file."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from eraselora.formats.photos.write import data_url
from eraselora.imaging.overlays import COLOURS, outlined
from eraselora.imaging.resize import proxy
from eraselora.research.evaluation import tables
from eraselora.research.evaluation.case import Case, Dataset
from eraselora.research.evaluation.ledger import Entry
from eraselora.research.evaluation.marking import Results
from eraselora.research.evaluation.metrics import METRICS
from eraselora.research.evaluation.plan import Plan
from eraselora.research.evaluation.report import Entries, Report
from eraselora.values.scene import Pixels

THUMBNAIL_SIDE = 320


class Tile(NamedTuple):
    title: str
    picture: str
    caption: str = ""


def render(report: Report, plan: Plan, dataset: Dataset, entries: Entries, results: Results) -> str:
    gallery: dict[str, list[Tile]] = {}
    for name, read in dataset.cases.items():
        with suppress(Exception):  # a case that cannot be read is among the failures already
            gallery[name] = list(_tiles(name, read(), entries, results))
    loader = PackageLoader("eraselora.research.evaluation", "")
    template = Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template(
        "page.html"
    )
    grids = [*tables.summary_grids(report, plan.tables), tables.differences(report)]
    return template.render(report=report, grids=grids, gallery=gallery, metrics=METRICS)


def _tiles(name: str, case: Case, entries: Entries, results: Results) -> Iterator[Tile]:
    marked = outlined(proxy(case.photo.rgb, THUMBNAIL_SIDE), case.mask, COLOURS["target"])
    yield Tile("photo and mask", _thumbnail(marked), case.target)
    if case.truth is not None:
        yield Tile("truth", _thumbnail(case.truth))
    for row, cases in entries.items():
        entry = cases[name]
        yield Tile(row, "" if entry.error else _thumbnail(results.pixels(row, name, case)), _caption(entry))


def _caption(entry: Entry) -> str:
    shown = (name for name in ("bg_sim", "psnr") if name in entry.scores)
    return entry.error or ", ".join(
        f"{METRICS[name].title[:-2]} {METRICS[name].shown(entry.scores[name])}" for name in shown
    )


def _thumbnail(pixels: Pixels) -> str:
    small = Image.fromarray(proxy(pixels, THUMBNAIL_SIDE))
    return data_url(small, "PNG" if max(small.size) < 128 else "JPEG")
