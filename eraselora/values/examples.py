"""The example photos, each with a mask."""

from pathlib import Path

from eraselora.values.settings import ASSETS

FOLDER = ASSETS / "examples"
SHOWCASE = ASSETS / "showcase"  # what `eraselora showcase` makes of them
# Those on the page, with what is erased. The first is on its first screen.
EXAMPLES = {
    "meadow": "A flower in a meadow",
    "stairs": "A visitor on the stairs",
}
BENCHMARKED = "stairs", "meadow", "tower", "coins"  # a fixed set, so that figures can be compared over time


def example_files(name: str) -> tuple[Path, Path]:
    """Its photo and its mask."""
    return FOLDER / f"{name}.jpg", FOLDER / f"{name}.png"
