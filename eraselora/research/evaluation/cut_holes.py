"""Cases with a known truth, from any photos: a shape is painted over their background, and then erased."""

import math
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from eraselora.eraser import Eraser
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import pictures_in, read_photo
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import grow, share
from eraselora.research.blobs import blob
from eraselora.research.evaluation.case import Case, Dataset
from eraselora.research.evaluation.datasets import MINIATURE, open_dataset, recognise, sampled
from eraselora.values.errors import EraseError
from eraselora.values.examples import BENCHMARKED, example_files
from eraselora.values.scene import Mask, Photo, Region
from eraselora.values.sizes import fitted, resize_mask, size_of

HOLE_SHARES = 0.015, 0.08  # of the photo: the least and the most
LEAST_HOLES = 8  # in all, so a few photos each get several
SHAPES_TRIED, SHAPE_SIDE = 64, 256
PAINT = np.array([255, 0, 255], np.uint8)


def open_photos(source: Path | None, limit: int | None) -> Dataset:
    """The examples, photos, or what `evaluate` reads. A bare photo's case has an empty mask."""
    photos: dict[str, tuple[Path, Path | None]]
    if source is None:
        photos = {name: example_files(name) for name in BENCHMARKED}
    elif source.is_file() and source.suffix.lower() not in (".json", ".csv"):
        photos = {source.name: (source, None)}
    elif str(source) == MINIATURE:
        return open_dataset(source, limit)
    elif (found := recognise(source)).cases:
        return sampled(found, limit)
    elif not (photos := {path.name: (path, None) for path in pictures_in(source)}):
        raise EraseError(f"There are no photos or cases in {source}; name a folder that has some.")
    numbers = range(1, 1 + math.ceil(LEAST_HOLES / len(photos)))
    cases = {f"{name}-{n}": partial(_read, *paths) for name, paths in photos.items() for n in numbers}
    return sampled(Dataset("photos", dict(cases)), limit)


def with_truth(dataset: Dataset, eraser: Eraser) -> Dataset:
    """A case that has none gets a hole that is clear of the objects: no fill should bring those back."""
    cases = dict(dataset.cases)
    for name, read in dataset.cases.items():
        if (case := read()).truth is None:
            shape = _shape(_objects(case, eraser), zlib.crc32(ascii(name).encode()))
            cases[name] = partial(_painted, read, shape)
    return replace(dataset, cases=cases)


def _read(path: Path, mask: Path | None) -> Case:
    photo = read_photo(path)
    return Case(photo, read_mask(mask, photo.rgb) if mask else np.zeros(photo.rgb.shape[:2], bool))


def _objects(case: Case, eraser: Eraser) -> Mask:
    objects = case.labels != Region.BACKGROUND
    if case.others is None and case.mask.any():
        objects |= eraser.analyse_marked(case.photo, case.mask).labels != Region.BACKGROUND
    elif case.others is None:
        for each in eraser.detect(case.photo):
            objects[each.box.slices] = True
    return resize_mask(objects, fitted(size_of(objects), SHAPE_SIDE))


def _shape(objects: Mask, seed: int) -> Mask:
    random, size = np.random.default_rng(seed), size_of(objects)
    shapes = (
        blob(size, random.uniform(0.1, 0.9, 2) * size, random.uniform(*HOLE_SHARES), random)
        for _ in range(SHAPES_TRIED)
    )
    return min(shapes, key=lambda each: share(each, objects))


def _painted(read: Callable[[], Case], shape: Mask) -> Case:
    truth = proxy(read().photo.rgb)
    shape = resize_mask(shape, size_of(truth))
    return Case(Photo(np.where(shape[..., None], PAINT, truth)), grow(shape, 2), truth=truth)
