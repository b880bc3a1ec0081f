"""Scenes on disk: one JSON file, with the tags on top where people can edit them."""

import io
import sys
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors.numpy
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from eraselora.formats import files
from eraselora.formats.adapter import Adapter
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.formats.photos.masks import check_mask
from eraselora.formats.photos.read import FORMATS, decode_photo, open_image
from eraselora.formats.photos.write import data_url
from eraselora.imaging.overlays import COLOURS, breakdown
from eraselora.values.errors import EraseError
from eraselora.values.scene import Instance, Mask, Replay, Scene
from eraselora.values.settings import MAX_SEED, validated
from eraselora.values.sizes import size_of
from eraselora.values.tags import read_tags

VERSION = 6
MAX_SCENE_BYTES = 5 * MAX_BYTES  # a developed raw file is several times its own size
# A scene's fields, by how they are stored.
_PLAIN = (
    "target",
    "non_targets",
    "background",
    "dropped",
    "notes",
    "models",
    "named_by",
    "transcript",
    "seed",
    "settings",
)
_LOCATED = ("instances", "surfaces", "held")
_REGIONS = ("completion", "shadow", "doubtful_shadow", "spared")
_Divisor = Annotated[int, Field(ge=0, lt=2**15)]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class _Header(BaseModel):
    format: Literal["eraselora-scene"]
    version: int


class _StoredInstance(_Record):
    tag: str
    mask: bytes


class _StoredCompression(_Record):
    lossless: bool
    qtables: dict[int, Annotated[list[_Divisor], Field(min_length=64, max_length=64)]] | None = None
    subsampling: Literal[0, 1, 2] | None = None
    progressive: bool | None = None
    chroma: Literal[420, 422, 444] | None = None
    nclx_profile: dict[str, int | float] | None = None


class _StoredReplay(_Record):
    key: str
    variant: int = Field(0, ge=0)
    adapter: bytes | None = None


class _StoredScene(_Header, _Record):
    target: list[str]
    non_targets: list[str]
    background: list[str]
    dropped: list[str]
    notes: list[str]
    models: dict[str, str]
    named_by: dict[str, str] = {}
    transcript: list[tuple[str, str]] = []
    seed: int = Field(0, ge=0, le=MAX_SEED)
    settings: dict[str, Any] = {}
    photo_format: Literal[FORMATS] | None = None  # type: ignore[valid-type]
    photo_compression: _StoredCompression | None = None
    replay: _StoredReplay | None = None
    instances: list[_StoredInstance]
    surfaces: list[_StoredInstance] = []
    held: list[_StoredInstance] = []
    completion: bytes | None = None
    shadow: bytes | None = None
    doubtful_shadow: bytes | None = None
    spared: bytes | None = None
    mask: bytes
    photo: bytes


def save_scene(scene: Scene, path: files.PathLike) -> None:
    """Write everything that `erase` needs, the photo included."""
    files.check_output(path, scene.sources)
    files.write_bytes(path, encode_scene(scene))


def load_scene(path: files.PathLike) -> Scene:
    scene = decode_scene(files.read_bytes(path, MAX_SCENE_BYTES), str(path))
    scene.sources = (Path(path).resolve(),)
    return scene


def encode_scene(scene: Scene) -> bytes:
    parts = {name: getattr(scene, name) for name in _PLAIN}
    for name in _LOCATED:
        parts[name] = [_StoredInstance(tag=each.tag, mask=png(each.mask)) for each in getattr(scene, name)]
    parts |= {name: png(mask) for name in ("mask", *_REGIONS) if (mask := getattr(scene, name)) is not None}
    parts |= {"photo": scene.photo.file or png(scene.photo.rgb), "photo_format": scene.photo.format}
    parts["photo_compression"] = scene.photo.compression or None
    if replay := scene.replay:
        adapter = safetensors.numpy.save(replay.adapter) if replay.adapter else None
        parts["replay"] = _StoredReplay(key=replay.key, variant=replay.variant, adapter=adapter)
    return _StoredScene(format="eraselora-scene", version=VERSION, **parts).model_dump_json(indent=2).encode()


def decode_scene(content: bytes, path: str) -> Scene:
    stored, name = _parse(content, path), f"A picture in {path}"
    compression = stored.photo_compression.model_dump(exclude_none=True) if stored.photo_compression else {}
    photo = replace(decode_photo(stored.photo, name), format=stored.photo_format, compression=compression)
    width, height = size_of(photo.rgb)

    def read_mask(content: bytes, *, reduced: bool = True) -> Mask:
        with open_image(content, name) as image:
            skew = abs(image.width * height - image.height * width) / max(width, height)  # in pixels
            if skew > 2 if reduced else image.size != (width, height):
                raise EraseError(f"The masks in {path} do not fit its photo; analyse the photo again.")
            return np.array(image.convert("L")) > 127

    parts = stored.model_dump(include=set(_PLAIN))
    for part in ("target", "non_targets", "background"):  # people edit these
        parts[part] = read_tags(parts[part], sys.maxsize, parts["notes"].append)
    for part in _LOCATED:
        parts[part] = [Instance(each.tag, read_mask(each.mask)) for each in getattr(stored, part)]
    parts |= {part: read_mask(each) for part in _REGIONS if (each := getattr(stored, part))}
    try:
        parts["settings"] = validated(stored.settings)
    except EraseError as error:
        raise EraseError(f"A setting in {path} is wrong: {error}") from None
    parts["replay"] = stored.replay and _replay(stored.replay, path)
    scene = Scene(photo, read_mask(stored.mask, reduced=False), **parts)
    check_mask(scene.mask)
    for tag in set(scene.non_targets) - {each.tag for each in scene.instances}:
        raise EraseError(
            f"The non-target {tag!r} in {path} has no mask under instances; take it off the list."
        )
    return scene


def as_html(scene: Scene) -> str:
    groups = {"target": scene.target, "non-target": scene.non_targets, "background": scene.background}
    rows = (
        f'<b style="color: {COLOURS[name]}">●</b> {name}: {escape(", ".join(tags))}'
        for name, tags in groups.items()
    )
    return f'<img alt="The breakdown" src="{data_url(breakdown(scene), "JPEG")}"><p>{"<br>".join(rows)}</p>'


def _parse(content: bytes, path: str) -> _StoredScene:
    text = files.as_text(content, path)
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


def png(array: np.ndarray) -> bytes:
    Image.fromarray(array).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _replay(stored: _StoredReplay, path: str) -> Replay:
    try:
        weights = safetensors.numpy.load(stored.adapter) if stored.adapter else {}
        validated({"rank": Adapter(weights, []).rank} if weights else {})
    except (safetensors.SafetensorError, LookupError, StopIteration, EraseError) as error:
        raise EraseError(f'The adapter in {path} is damaged; set "replay" to null to train anew.') from error
    return Replay(stored.key, stored.variant, weights)
