"""Cases with a known truth, from any photos: a shape is painted over their background, and then erased."""

import math
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import pictures_in, read_photo
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.imaging.shapes import grow, share
from eraselora.research.blobs import blob
from eraselora.research.evaluation.case import Case, Dataset
from eraselora.research.evaluation.datasets import MINIATURE, open_dataset, recognise, sampled
from eraselora.values.errors import EraseError
from eraselora.values.examples import EXAMPLES, example_files
from eraselora.values.scene import Mask, Photo, Region

HOLE_SHARES = 0.015, 0.08  # of the photo: the least and the most
LEAST_HOLES = 8  # in all, so a few photos each get several
PLACES_TRIED = 8
PAINT = np.array([255, 0, 255], np.uint8)


def with_truth(source: Path | None, limit: int | None) -> Dataset:
    """From the examples, photos, or what `evaluate` reads. A case that has a truth keeps it."""
    photos: dict[str, tuple[Path, Path | None]]
    if source is None:
        photos = {name: example_files(name) for name in EXAMPLES}
    elif source.is_file() and source.suffix.lower() not in (".json", ".csv"):
        photos = {source.name: (source, None)}
    elif str(source) == MINIATURE or recognise(source).cases:
        found = open_dataset(source, limit)
        return Dataset(found.layout, {name: partial(_of_case, read) for name, read in found.cases.items()})
    elif not (photos := {path.name: (path, None) for path in pictures_in(source)}):
        raise EraseError(f"There are no photos or cases in {source}; name a folder that has some.")
    numbers = range(1, 1 + math.ceil(LEAST_HOLES / len(photos)))
    cases = {f"{name}-{n}": partial(_of_photo, *paths, n) for name, paths in photos.items() for n in numbers}
    return sampled(Dataset("cut holes", dict(cases)), limit)


def _of_photo(path: Path, mask: Path | None, number: int) -> Case:
    photo = read_photo(path)
    return _cut(photo, read_mask(mask, photo.rgb) if mask else np.zeros(photo.rgb.shape[:2], bool), number)


def _of_case(read: Callable[[], Case]) -> Case:
    case = read()
    return case if case.truth is not None else _cut(case.photo, case.labels != Region.BACKGROUND, 1)


def _cut(photo: Photo, objects: Mask, number: int) -> Case:
    """As clear of the known objects as a few tries find, since nothing could bring those back."""
    size = size_of(truth := proxy(photo.rgb))
    objects, random = resize_mask(objects, size), np.random.default_rng([zlib.crc32(truth.tobytes()), number])
    area, centres = random.uniform(*HOLE_SHARES), random.uniform(0.15, 0.85, (PLACES_TRIED, 2)) * size
    shape = min((blob(size, each, area, random) for each in centres), key=lambda each: share(each, objects))
    return Case(Photo(np.where(shape[..., None], PAINT, truth)), grow(shape, 2), truth=truth)
