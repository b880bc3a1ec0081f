"""Scenes on disk: one JSON file, with the tags on top where people can edit them."""

import io
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from eraselora.formats import files
from eraselora.formats.photos.masks import check_mask
from eraselora.formats.photos.read import MAX_BYTES, decode_photo, open_image
from eraselora.values.errors import EraseError
from eraselora.values.scene import Instance, Mask, Scene
from eraselora.values.tags import clean_tags

VERSION = 2
TagList = Annotated[list[str], AfterValidator(clean_tags)]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class _Header(BaseModel):
    format: Literal["eraselora-scene"]
    version: int


class _StoredInstance(_Record):
    tag: str
    mask: bytes


class _StoredScene(_Header, _Record):
    target: TagList
    non_targets: TagList
    background: TagList
    dropped: list[str]
    notes: list[str]
    models: dict[str, str]
    instances: list[_StoredInstance]
    completion: bytes | None = None
    shadow: bytes | None = None
    mask: bytes
    photo: bytes


def save_scene(scene: Scene, path: files.PathLike) -> None:
    """Write everything that `erase` needs, the photo included."""
    files.check_output(path, scene.sources)
    files.write_bytes(path, encode_scene(scene))


def load_scene(path: files.PathLike) -> Scene:
    scene = decode_scene(files.read_bytes(path, 2 * MAX_BYTES), str(path))
    scene.sources = (Path(path).resolve(),)
    return scene


def encode_scene(scene: Scene) -> bytes:
    stored = _StoredScene(
        format="eraselora-scene",
        version=VERSION,
        target=scene.target,
        non_targets=scene.non_targets,
        background=scene.background,
        dropped=scene.dropped,
        notes=scene.notes,
        models=scene.models,
        instances=[_StoredInstance(tag=found.tag, mask=_png(found.mask)) for found in scene.instances],
        completion=None if scene.completion is None else _png(scene.completion),
        shadow=None if scene.shadow is None else _png(scene.shadow),
        mask=_png(scene.mask),
        photo=scene.photo.file or _png(scene.photo.rgb),
    )
    return stored.model_dump_json(indent=2).encode()


def decode_scene(content: bytes, path: str) -> Scene:
    stored = _parse(content, path)
    name = f"A picture in {path}"
    photo, mask = decode_photo(stored.photo, name), _mask(stored.mask, name)
    instances = [Instance(found.tag, _mask(found.mask, name)) for found in stored.instances]
    if mask.shape != photo.rgb.shape[:2] or len({found.mask.shape for found in instances}) > 1:
        raise EraseError(f"The masks in {path} do not fit its photo; analyse the photo again.")
    check_mask(mask)
    completion, shadow = (_mask(each, name) if each else None for each in (stored.completion, stored.shadow))
    for tag in set(stored.non_targets) - {found.tag for found in instances}:
        raise EraseError(
            f"The non-target {tag!r} in {path} has no mask under instances; take it off the list."
        )
    tags = stored.model_dump(include={"target", "non_targets", "background", "dropped", "notes", "models"})
    return Scene(photo, mask, instances=instances, completion=completion, shadow=shadow, **tags)


def _parse(content: bytes, path: str) -> _StoredScene:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        if _Header.model_validate_json(text).version > VERSION:
            raise EraseError(f"{path} was saved by a newer EraseLoRA; upgrade to open it.")
        return _StoredScene.model_validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = " ".join([*map(str, problem["loc"]), problem["msg"].lower()])
        raise EraseError(
            f"{path} is not a valid scene ({cause}); fix it, or analyse the photo again."
        ) from error


def _png(array: np.ndarray) -> bytes:
    Image.fromarray(array).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _mask(content: bytes, name: str) -> Mask:
    with open_image(content, name) as image:
        return np.array(image.convert("L")) > 127
