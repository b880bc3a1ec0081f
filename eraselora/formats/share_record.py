"""What a share link holds, as one zip file. Its pictures are reduced, and carry no EXIF."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from eraselora.formats.photos.read import decode_photo
from eraselora.formats.photos.write import bare_file
from eraselora.formats.scene_file import decode_scene, encode_scene
from eraselora.values.errors import EraseError
from eraselora.values.scene import Photo, Scene
from eraselora.values.settings import with_weights
from eraselora.values.sizes import resize_mask, size_of
from eraselora.values.verdict import Verdict

VERSION = 2
LONGEST_SIDE = 2048


@dataclass(frozen=True, eq=False)
class Share:
    """`original` and `scene` are there only if the maker asked for them."""

    result: Photo
    models: dict[str, str]
    verdict: Verdict = field(default_factory=Verdict)
    original: Photo | None = None  # before any erase
    scene: Scene | None = None  # of the last erase, with its settings


def encode_share(share: Share, key_hash: str, expires: float) -> bytes:
    header = {"version": VERSION, "expires": expires, "key_hash": key_hash, "models": share.models}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        verdict = asdict(share.verdict)
        del verdict["doubtful"]  # its boxes would not fit the reduced picture
        archive.writestr("record.json", json.dumps(header | {"verdict": verdict}))
        archive.writestr("result.png", bare_file(share.result, LONGEST_SIDE))
        if share.original and (scene := share.scene):
            photo = decode_photo(bare_file(scene.photo, LONGEST_SIDE), "The picture")
            scene = replace(scene, photo=photo, mask=resize_mask(scene.mask, size_of(photo.rgb)), replay=None)
            archive.writestr("scene.json", encode_scene(scene))
            if (original := bare_file(share.original, LONGEST_SIDE)) != photo.file:
                archive.writestr("original.png", original)
    return content.getvalue()


def read_header(path: Path) -> dict[str, Any]:
    """It has `expires` and `key_hash`, and is quick to read."""
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("record.json"))


def read_share(path: Path) -> Share:
    if (header := read_header(path))["version"] > VERSION:
        raise EraseError("This link was made by a newer EraseLoRA; upgrade to open it.")
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    verdict = Verdict(**header.get("verdict", {}))
    share = Share(decode_photo(parts["result.png"], "The shared result"), header["models"], verdict)
    if "scene.json" not in parts:
        return share
    scene = decode_scene(parts["scene.json"], "the link")
    if choices := header.get("choices"):  # version 1 kept the settings here
        settings = with_weights({name: value for name, value in choices.items() if value is not None})
        scene = replace(scene, seed=settings.pop("seed"), settings=settings)
    original = decode_photo(parts["original.png"], "The original") if "original.png" in parts else scene.photo
    return replace(share, original=original, scene=scene)
