"""The example photos. Each has a mask, and the first also what the cpu profile makes of it."""

from pathlib import Path

from eraselora.values.settings import ASSETS

FOLDER = ASSETS / "examples"
EXAMPLES = {
    "stairs": "A visitor on the stairs",
    "meadow": "A flower in a meadow",
    "tower": "A tower on the skyline",
    "coins": "One coin among many",
}


def example_files(name: str) -> tuple[Path, Path]:
    """Its photo and its mask."""
    return FOLDER / f"{name}.jpg", FOLDER / f"{name}.png"
