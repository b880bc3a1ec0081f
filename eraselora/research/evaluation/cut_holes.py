"""Cases with a known truth, from any photos: a shape is painted over their background, and then erased."""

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

HOLE_SHARES = 0.02, 0.06  # of the photo, for the holes of one example
PLACES_TRIED = 8
PAINT = np.array([255, 0, 255], np.uint8)


def with_truth(source: Path | None, limit: int | None) -> Dataset:
    """From the examples, a folder of photos, or what `evaluate` reads. A case that has a truth keeps it."""
    cases: dict[str, Callable[[], Case]]
    if source is None:
        shares = list(enumerate(HOLE_SHARES, 1))
        cases = {f"{name}-{n}": partial(_of_example, name, size) for name in EXAMPLES for n, size in shares}
    elif str(source) == MINIATURE or recognise(source).cases:
        found = open_dataset(source, limit)
        return Dataset(found.layout, {name: partial(_of_case, read) for name, read in found.cases.items()})
    else:
        cases = {path.name: partial(_of_photo, path) for path in pictures_in(source)}
    if not cases:
        raise EraseError(f"There are no photos or cases in {source}; name a folder that has some.")
    return sampled(Dataset("cut holes", cases), limit)


def _of_example(name: str, size: float) -> Case:
    photo, mask = example_files(name)
    return _cut(read := read_photo(photo), read_mask(mask, read.rgb), size)


def _of_photo(path: Path) -> Case:
    return _cut(photo := read_photo(path), np.zeros(photo.rgb.shape[:2], bool))


def _of_case(read: Callable[[], Case]) -> Case:
    case = read()
    return case if case.truth is not None else _cut(case.photo, case.labels != Region.BACKGROUND)


def _cut(photo: Photo, objects: Mask, size: float = float(np.mean(HOLE_SHARES))) -> Case:
    """As clear of the known objects as a few tries find, since nothing could bring those back."""
    truth = proxy(photo.rgb)
    objects, random = (
        resize_mask(objects, size_of(truth)),
        np.random.default_rng(zlib.crc32(f"{size}".encode() + truth.tobytes())),
    )
    centres = random.uniform(0.15, 0.85, (PLACES_TRIED, 2)) * size_of(truth)
    shape = min(
        (blob(size_of(truth), each, size, random) for each in centres), key=lambda each: share(each, objects)
    )
    return Case(Photo(np.where(shape[..., None], PAINT, truth)), grow(shape, 2), truth=truth)
