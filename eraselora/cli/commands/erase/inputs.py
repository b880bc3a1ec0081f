"""Which of the command's paths are photos, and which is the mask."""

import glob
import os
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from eraselora import EraseError
from eraselora.cli.commands import STANDARD, selects
from eraselora.formats.photos.read import pictures_among, pictures_in


@dataclass(frozen=True)
class Inputs:
    photos: list[Path]
    mask: Path | None
    several: bool  # as they were asked for: a folder or a pattern may hold only one
    paths: list[Path]  # all that is read, and is never overwritten
    unvisited: list[Path]  # folders with photos in subfolders, which are not taken


def read_inputs(arguments: Namespace) -> Inputs:
    given: list[Path] = list(arguments.inputs)
    if arguments.scene and selects(arguments):
        raise EraseError("A scene has its own mask; drop --scene, or --remove, --point and --box.")
    mask = given.pop() if len(given) > 1 and not selects(arguments) else None
    if not (arguments.scene or (given and (mask or selects(arguments)))):
        raise EraseError("Name a photo and its mask, a photo and --remove NAME, or a --scene.")
    if [*given, mask].count(STANDARD) > 1:
        raise EraseError("Standard input holds one file; name the other.")
    found = (photo for path in given for photo in _photos(path, Path(arguments.output)))
    photos = list({os.path.abspath(photo): photo for photo in found}.values())  # noqa: PTH100
    paths = [*photos, *filter(None, (mask, arguments.scene, arguments.adapter))]
    known = {path.resolve() for path in (*given, mask, Path(arguments.output)) if path}
    unvisited = [
        path
        for path in given
        if any(pictures_in(each) for each in path.glob("*/") if each.resolve() not in known)
    ]
    return Inputs(photos, mask, len(given) > 1 or photos != given, paths, unvisited)


def _photos(path: Path, output: Path) -> list[Path]:
    """A shell expands a pattern itself, unless it is quoted or the shell is Windows's."""
    if path != STANDARD and path.is_dir():
        photos = pictures_in(path)
    elif os.path.lexists(path) or not glob.has_magic(str(path)):
        return [path]
    else:
        matches = pictures_among(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        # A pattern such as **/*.jpg also matches the last run's results.
        photos = [each for each in matches if not each.resolve().is_relative_to(output.resolve())] or matches
    if not photos:
        raise EraseError(f"There are no photos in {path}; check the path, or end it in **/* for subfolders.")
    return photos
