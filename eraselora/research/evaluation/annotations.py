"""Cases from instance annotations: one for each picture, whose largest object is the target."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from eraselora.formats import files
from eraselora.formats.photos.masks import check_mask
from eraselora.formats.photos.read import read_photo
from eraselora.research.evaluation.case import Case, Dataset
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask, union
from eraselora.values.sizes import Size, resize_mask, size_of

LARGEST_TARGET = 0.5  # of the picture, by its box; anything larger is the scene itself
MAX_ANNOTATION_BYTES = 10**9


@dataclass(frozen=True)
class _Object:
    box_share: float
    mask: Callable[[], Mask]
    category: int | str
    name: str = ""
    crowd: bool = False


class _CocoImage(BaseModel):
    id: int
    file_name: str
    width: int = Field(gt=0)
    height: int = Field(gt=0)


class _CocoObject(BaseModel):
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]
    segmentation: list[list[float]] | dict[str, Any]
    iscrowd: bool = False


class _CocoCategory(BaseModel):
    id: int
    name: str


class _Coco(BaseModel):
    images: list[_CocoImage]
    annotations: list[_CocoObject]
    categories: list[_CocoCategory] = []


def coco(path: Path, images: Path | None) -> Dataset:
    try:
        content = _Coco.model_validate_json(files.read_bytes(path, MAX_ANNOTATION_BYTES).decode("utf-8-sig"))
    except (UnicodeDecodeError, ValidationError) as error:
        raise EraseError(f"{path} is not COCO's instance JSON in UTF-8; name an instances file.") from error
    names, by_id = (
        {each.id: each.name for each in content.categories},
        {each.id: each for each in content.images},
    )
    objects = defaultdict(list)
    for each in content.annotations:
        if (image := by_id.get(each.image_id)) and each.segmentation:
            share = each.bbox[2] * each.bbox[3] / (image.width * image.height)
            mask = partial(_decoded, each.segmentation, (image.width, image.height))
            objects[Path(image.file_name).stem].append(
                _Object(share, mask, each.category_id, names.get(each.category_id, ""), each.iscrowd)
            )
    wanted = {Path(image.file_name).name for image in content.images}
    return _dataset("COCO", objects.items(), _index(path, images, wanted.__contains__))


def open_images(path: Path, images: Path | None) -> Dataset:
    present = _index(path, images, lambda name: name.lower().endswith((".jpg", ".png")))
    objects = defaultdict(list)
    with path.open(encoding="utf-8-sig", newline="") as lines:
        rows = csv.DictReader(lines, restval="")
        try:
            for written in rows:
                row = {name.strip(): value.strip() for name, value in written.items() if name}
                if row["ImageID"] in present:
                    width, height = (
                        float(row[f"Box{axis}Max"]) - float(row[f"Box{axis}Min"]) for axis in "XY"
                    )
                    name = Path(row["MaskPath"])
                    mask = partial(_non_zero, present.get(name.stem, path.parent / name.name))
                    objects[row["ImageID"]].append(_Object(width * height, mask, row["LabelName"]))
        except (KeyError, ValueError, csv.Error) as error:
            cause = f"no column {error}" if isinstance(error, KeyError) else error
            raise EraseError(
                f"{path} is not Open Images' comma-separated list of masks in UTF-8 (line {rows.line_num}: "
                f"{cause}); name its annotations-object-segmentation.csv, as it was published."
            ) from error
    return _dataset("Open Images", objects.items(), present)


def _index(annotations: Path, images: Path | None, wanted: Callable[[str], bool]) -> dict[str, Path]:
    """The wanted files by stem. Both sets are often kept with their annotations in a folder of that name."""
    folder = annotations.resolve().parent
    roots = [images, folder] if images else [folder.parent if folder.name == "annotations" else folder]
    return {path.stem: path for root in roots[::-1] for path in sorted(root.rglob("*")) if wanted(path.name)}


def _dataset(layout: str, objects: Iterable[tuple[str, list[_Object]]], present: dict[str, Path]) -> Dataset:
    cases: dict[str, Callable[[], Case]] = {}
    for name, annotated in objects:
        fitting = [each for each in annotated if each.box_share <= LARGEST_TARGET and not each.crowd]
        if fitting and name in present:
            cases[name] = partial(
                _case, present[name], max(fitting, key=lambda each: each.box_share), annotated
            )
    return Dataset(layout, cases)


def _case(path: Path, target: _Object, annotated: Sequence[_Object]) -> Case:
    photo = read_photo(path)
    size = size_of(photo.rgb)

    def fitted(mask: Mask) -> Mask:
        if abs(np.log(mask.shape[1] / mask.shape[0] * size[1] / size[0])) > 0.02:
            raise EraseError(f"The outlines of {path.name} have another shape than the upright photo.")
        return resize_mask(mask, size)

    check_mask(mask := fitted(target.mask()))
    others = union(fitted(each.mask()) for each in annotated) & ~mask
    look_alike = sum(each.category == target.category for each in annotated) > 1
    return Case(
        photo, mask, others, "the other annotated instances", target=target.name, look_alike=look_alike
    )


def _decoded(outline: list[list[float]] | dict[str, Any], size: Size) -> Mask:
    from pycocotools import mask as run_lengths  # of the research extra, which the miniature does without

    if isinstance(outline, list):
        polygons = [polygon for polygon in outline if len(polygon) >= 6]
        if not polygons:
            return np.zeros(size[::-1], bool)
        outline = run_lengths.merge(run_lengths.frPyObjects(polygons, *size[::-1]))
    elif isinstance(outline["counts"], list):
        outline = run_lengths.frPyObjects(outline, *size[::-1])
    return np.ascontiguousarray(run_lengths.decode(outline), bool)


def _non_zero(path: Path) -> Mask:
    return np.asarray(read_photo(path).rgb.any(axis=2))
