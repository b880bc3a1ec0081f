"""Finding the cases in a folder or an annotation file."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from eraselora.analyse.kinds import kind
from eraselora.formats import files
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import open_image, pictures_in, read_photo
from eraselora.research.evaluation.annotations import coco, open_images
from eraselora.research.evaluation.case import Case, Dataset
from eraselora.research.miniature.cases import draw_case
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask, Photo, Pixels, Region
from eraselora.values.sizes import size_of
from eraselora.values.tags import clean_tag

MINIATURE = "miniature"
DRAWINGS = 48


def open_dataset(source: Path, limit: int | None = None, images: Path | None = None) -> Dataset:
    """`limit` takes a seeded sample. `images` is where an annotation file's pictures are."""
    if str(source) == MINIATURE and not any(source.glob("*/mask.*")):
        return drawings(limit or DRAWINGS)
    found = recognise(source, images)
    if not found.cases:
        raise EraseError(
            f"There are no cases in {source}; name a folder of NAME/image and NAME/mask files, RORD's val, "
            "RemovalBench, or COCO's or Open Images' annotation file, with --images if they lie elsewhere."
        )
    return sampled(found, limit)


def sampled(found: Dataset, limit: int | None) -> Dataset:
    names = sorted(found.cases)
    chosen = random.Random(0).sample(names, min(limit or len(names), len(names)))
    return Dataset(found.layout, {name: found.cases[name] for name in sorted(chosen)})


def recognise(source: Path, images: Path | None = None) -> Dataset:
    if not source.exists():
        raise EraseError(f"Cannot find {source}; check the path.")
    if source.is_file():
        return (open_images if source.suffix.lower() == ".csv" else coco)(source, images)
    if (source / "images").is_dir() and (source / "masks").is_dir():
        cases = {path.stem: partial(_removal_bench, path) for path in pictures_in(source / "images")}
        return Dataset("RemovalBench", dict(cases))
    if (source / "img").is_dir() and (source / "mask").is_dir():
        scenes = (folder for folder in (source / "img").glob("[!.]*") if folder.is_dir())
        return Dataset("RORD", {folder.name: partial(_rord, folder) for folder in scenes})
    folders = (
        folder
        for folder in source.glob("[!.]*")
        if {"image", "mask"} & {path.stem.casefold() for path in pictures_in(folder)}
    )
    return Dataset("folders", {folder.name: partial(_folder, folder) for folder in folders})


def drawings(count: int, pan: int = 0) -> Dataset:
    """With `pan`, each is a later frame, after the camera has turned by that many pixels."""
    return Dataset(MINIATURE, {f"{number:03}": partial(drawing, number, pan) for number in range(count)})


def drawing(number: int, pan: int = 0) -> Case:
    first = draw_case(number)
    drawn = first.panned(pan) if pan else first
    scene = replace(drawn.scene, seed=number)  # or all would be sampled from the same noise
    return Case(
        scene.photo,
        scene.mask,
        scene.labels == Region.NON_TARGET,
        "the drawing",
        drawn.truth,
        target=scene.target[0],
        look_alike=True,
        scene=scene,
        earlier=first.scene if pan else None,
        has_ghost=drawn.has_ghost,
    )


def named_picture(folder: Path, stem: str, among: Sequence[Path] | None = None) -> Path:
    """The one picture with that name, whatever its extension."""
    matches = [path for path in among or pictures_in(folder) if path.stem.casefold() == stem.casefold()]
    if len(matches) != 1:
        raise EraseError(f"{folder.name} has {len(matches)} pictures named {stem}; it needs exactly one.")
    return matches[0]


class _Description(BaseModel):
    target: str | list[str] = ""
    objects: list[str] = []  # each of them, the target included
    non_targets: list[str] = []

    @property
    def targets(self) -> list[str]:
        return list(map(clean_tag, [self.target] if isinstance(self.target, str) else self.target))

    @property
    def has_look_alike(self) -> bool:
        own, everything, others = (
            Counter(kind(clean_tag(name)) for name in names)
            for names in (self.targets, self.objects, self.non_targets)
        )
        return bool(own & (everything - own + others))


def _folder(folder: Path) -> Case:
    present = {path.stem.casefold() for path in pictures_in(folder)}
    picture = partial(named_picture, folder)
    photo, described = read_photo(picture("image")), _described(folder / "case.json")
    return Case(
        photo,
        read_mask(picture("mask"), photo.rgb),
        others=_non_targets(picture("labels"), photo) if "labels" in present else None,
        labels_from="the case's own map" if "labels" in present else Case.labels_from,
        truth=_truth(picture("truth"), photo) if "truth" in present else None,
        shadow=read_mask(picture("shadow"), photo.rgb, may_be_empty=True) if "shadow" in present else None,
        target=", ".join(described.targets),
        look_alike=described.has_look_alike,
    )


def _described(path: Path) -> _Description:
    text = files.as_text(files.read_bytes(path, 10**6), path.name) if path.exists() else "{}"
    try:
        return _Description.model_validate_json(text)
    except ValidationError as error:
        raise EraseError(
            "case.json is not JSON with names as its target and objects; fix it or delete it."
        ) from error


def _non_targets(path: Path, photo: Photo) -> Mask:
    with open_image(files.read_bytes(path, MAX_BYTES), path.name) as image:
        labels = np.asarray(image if len(image.getbands()) == 1 else image.convert("L"))
    if labels.shape != photo.rgb.shape[:2] or labels.max() > Region.BACKGROUND:
        raise EraseError(f"{path.name} must have the photo's size and only the values 0, 1 and 2.")
    return labels == Region.NON_TARGET


def _truth(path: Path, photo: Photo) -> Pixels:
    if size_of(truth := read_photo(path).rgb) != size_of(photo.rgb):
        raise EraseError(f"The truth {path.name} is not of its photo's size; resize one of them.")
    return truth


def _removal_bench(path: Path) -> Case:
    photo, root = read_photo(path), path.parents[1]
    truth = _truth(named_picture(root / "gt", path.stem), photo) if (root / "gt").is_dir() else None
    return Case(photo, read_mask(named_picture(root / "masks", path.stem), photo.rgb), truth=truth)


def _rord(scene: Path) -> Case:
    """The middle frame of one scene. Its masks are black on the object."""
    pictures = pictures_in(scene)
    empty = [path for path in pictures if path.stem.endswith("G0001")]
    frames = [path for path in pictures if path not in empty]
    if not frames or not empty:
        raise EraseError(f"{scene.name} needs a frame, and the empty scene with a name that ends in G0001.")
    photo = read_photo(frame := frames[len(frames) // 2])
    mask = named_picture(scene.parents[1] / "mask" / scene.name, f"{frame.stem}_M")
    return Case(photo, read_mask(mask, photo.rgb, invert=True), truth=_truth(empty[0], photo))
