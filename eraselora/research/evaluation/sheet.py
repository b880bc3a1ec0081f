"""A contact sheet: the first cases, unpicked, under each row."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from eraselora.formats.photos.read import read_photo
from eraselora.imaging.overlays import COLOURS, breakdown, outlined
from eraselora.imaging.shapes import Box
from eraselora.research.evaluation.case import Case, Dataset
from eraselora.research.evaluation.datasets import MINIATURE
from eraselora.research.evaluation.ledger import Ledger
from eraselora.values.errors import EraseError
from eraselora.values.scene import Pixels
from eraselora.values.sizes import size_of

COLUMNS, GAP, FOOTER = 8, 4, 26


class SheetTile(NamedTuple):
    picture: Image.Image | None  # None if it failed
    ghost: bool = False


def contact_sheet(rows: Mapping[str, Dataset], ledger: Ledger, caption: str) -> Image.Image:
    """`rows` has each row's cases. The first row's are also shown marked, and as they truly are."""
    first = next(iter(rows.values()))
    side, cases = 128 if first.layout == MINIATURE else 256, _first_cases(first)
    tiles = {
        "to erase": [SheetTile(_marked(case)) for case in cases.values()],
        "truth": [
            SheetTile(None if case.truth is None else _close_up(case.truth, case)) for case in cases.values()
        ],
    }
    for method, dataset in rows.items():
        own = cases if dataset is first else _first_cases(dataset)
        tiles[method] = [_result(ledger, method, name, case) for name, case in own.items()]
    font, pitch = ImageFont.load_default(15), side + GAP
    margin, caption = 12 + round(max(map(font.getlength, tiles))), f"{caption} A black frame marks a ghost."
    width = max(margin + pitch * len(cases), 12 + round(font.getlength(caption)))
    sheet = Image.new("RGB", (width, pitch * len(tiles) + FOOTER), "white")
    pen = ImageDraw.Draw(sheet)
    for row, (name, line) in enumerate(tiles.items()):
        pen.text((6, pitch * row + side // 2), name, "black", font, "lm")
        for column, (picture, ghost) in enumerate(line):
            left, top = margin + pitch * column, pitch * row
            if picture:
                resampling = (
                    Image.Resampling.NEAREST if first.layout == MINIATURE else Image.Resampling.BICUBIC
                )
                sheet.paste(ImageOps.contain(picture, (side, side), resampling), (left, top))
            if ghost:
                pen.rectangle((left, top, left + side - 1, top + side - 1), outline="black", width=4)
    pen.text((6, sheet.height - FOOTER + 2), caption, "black", font)
    return sheet


def _first_cases(dataset: Dataset) -> dict[str, Case]:
    cases = {}
    for name in list(dataset.cases)[:COLUMNS]:
        with suppress(EraseError):  # a case that cannot be read is among the failures already
            cases[name] = dataset.cases[name]()
    return cases


def _marked(case: Case) -> Image.Image:
    if case.scene:
        return breakdown(case.scene, zoom=2)
    return _close_up(outlined(case.photo.rgb, case.mask, COLOURS["target"]), case)


def _result(ledger: Ledger, row: str, name: str, case: Case) -> SheetTile:
    if (entry := ledger.read(row, name)).error:
        return SheetTile(None)
    pixels = read_photo(ledger.picture(row, name)).rgb
    return SheetTile(_close_up(pixels, case), bool(entry.scores.get("ghost_rate")))


def _close_up(pixels: Pixels, case: Case) -> Image.Image:
    hole = Box.around(case.mask)
    return Image.fromarray(pixels[hole.squared(max(128, 2 * max(hole.size)), size_of(pixels)).slices])
