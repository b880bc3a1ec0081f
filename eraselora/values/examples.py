"""The example photos, each with a mask."""

from pathlib import Path
from typing import NamedTuple

from eraselora.values.settings import ASSETS

FOLDER = ASSETS / "examples"
SHOWCASE = ASSETS / "showcase"  # what `eraselora showcase` makes of them


class Example(NamedTuple):
    title: str
    credit: str  # CREDITS.md says where each is from


# Those on the page. The first is on its first screen.
EXAMPLES = {
    "herd": Example("Two horses of a herd", "Seth Zeigler, CC0"),
    "citrus": Example("One slice among many", "US Department of Agriculture, public domain"),
    "stairs": Example("A visitor on the stairs", "rawpixel, CC0"),
    "giraffes": Example("One of two giraffes", "Mike and Lara Wolfe, CC0"),
    "hikers": Example("A hiker on a dune", "Budgie Backgrounds, CC0"),
    "hens": Example("One hen of four", "Tranquilles, public domain"),
    "colosseum": Example("A billboard and a street lamp", "Urse Ovidiu, public domain"),
    "palace": Example("A passer-by at a palace", "Shiva sg, public domain"),
}
BENCHMARKED = "stairs", "meadow", "tower", "coins"  # a fixed set, so that figures can be compared over time


def example_files(name: str) -> tuple[Path, Path]:
    """Its photo and its mask."""
    return FOLDER / f"{name}.jpg", FOLDER / f"{name}.png"
