"""Share links: one zip file for each, named by an id that cannot be guessed."""

import hashlib
import io
import json
import logging
import os
import re
import secrets
import threading
import time
import zipfile
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from eraselora import EraseError, Result, Scene
from eraselora.formats import files
from eraselora.formats.photos.read import decode_photo
from eraselora.formats.photos.write import bare_png
from eraselora.formats.scene_file import decode_scene, encode_scene
from eraselora.imaging.resize import resize_mask, size_of
from eraselora.ui.choices import Choices
from eraselora.values.scene import Photo

VERSION = 1
LIFETIME_DAYS = 30
CAPACITY = 2 * 10**9  # bytes
LONGEST_SIDE = 2048
_ID = re.compile(r"[0-9a-f]{32}")
_GONE = "This link is unknown, has expired or was deleted; ask its maker for a new one."


@dataclass(frozen=True, eq=False)
class Share:
    """`scene` and `choices` are there only if the maker ticked the box."""

    result: Photo
    models: dict[str, str]
    scene: Scene | None = None
    choices: Choices | None = None


class ShareStore:
    def __init__(self, folder: Path, *, lasting: bool = True, capacity: int = CAPACITY) -> None:
        self.folder, self.lasting, self.capacity = folder, lasting, capacity
        self._counting = threading.Lock()

    @classmethod
    def from_environment(cls) -> Self:
        on_space = "SPACE_ID" in os.environ
        home = (
            Path("/data") if on_space and os.path.ismount("/data") else Path.home() / ".local/share/eraselora"
        )
        folder = Path(os.environ.get("ERASELORA_SHARE_DIR") or home / "shares").resolve()
        # A Space's own disk is wiped at every restart; only a mounted bucket outlasts one.
        return cls(folder, lasting=not on_space or any(map(os.path.ismount, [folder, *folder.parents[:-1]])))

    def create(
        self, result: Result, scene: Scene | None = None, choices: Choices | None = None
    ) -> tuple[str, str]:
        """Store a result. Returns its id, and the key that deletes it."""
        share_id, key = secrets.token_hex(16), secrets.token_hex(16)
        record = {
            "version": VERSION,
            "expires": time.time() + LIFETIME_DAYS * 86_400,
            "key_hash": _hash(key),
            "models": result.models,
            "choices": asdict(choices) if choices else None,
        }
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("record.json", json.dumps(record))
            archive.writestr("result.png", _cleaned(result.as_photo()).file)
            if scene:
                photo = _cleaned(scene.photo)
                small = replace(scene, photo=photo, mask=resize_mask(scene.mask, size_of(photo.rgb)))
                archive.writestr("scene.json", encode_scene(small))
        with self._counting:
            if self.sweep() + content.tell() > self.capacity:
                raise EraseError("The store of links is full; download the result, or try again later.")
            try:
                files.make_folder(self.folder)
                files.write_bytes(self._path(share_id), content.getvalue())
            except EraseError as error:  # its sentence names a folder, which is the operator's business
                logging.getLogger(__name__).error("%s", error)
                raise EraseError("This server cannot store links just now; download the result.") from error
        return share_id, key

    def open(self, share_id: str) -> Share:
        record = self._record(share_id)
        with zipfile.ZipFile(self._path(share_id)) as archive:
            scene = (
                decode_scene(archive.read("scene.json"), "the link")
                if "scene.json" in archive.namelist()
                else None
            )
            result = decode_photo(archive.read("result.png"), "The shared result")
        return Share(
            result, record["models"], scene, Choices(**record["choices"]) if record["choices"] else None
        )

    def delete(self, share_id: str, key: str) -> None:
        """Returns only if the record is gone."""
        path = self._path(share_id)
        try:
            if not secrets.compare_digest(_read(path)["key_hash"], _hash(key)):
                raise EraseError(
                    "Only the maker of this link can delete it, with the private link they were given."
                )
            path.unlink()
        except FileNotFoundError:
            pass
        except (OSError, zipfile.BadZipFile, KeyError) as error:
            raise EraseError(
                "The link could not be deleted just now, and may still be public; try again."
            ) from error

    def sweep(self) -> int:
        """Delete what has expired, and return the size of the rest."""
        size = 0
        for path in self.folder.glob("*.zip"):
            with suppress(EraseError, OSError):
                status = path.stat()
                if status.st_mtime < time.time() - LIFETIME_DAYS * 86_400:
                    self._record(path.stem)
                size += status.st_size
        return size

    def _record(self, share_id: str) -> dict[str, Any]:
        path = self._path(share_id)
        try:
            record = _read(path)
        except (OSError, zipfile.BadZipFile, KeyError) as error:
            raise EraseError(_GONE) from error
        if record["version"] > VERSION:
            raise EraseError("This link was made by a newer EraseLoRA; upgrade to open it.")
        if record["expires"] < time.time():
            path.unlink(missing_ok=True)
            raise EraseError(_GONE)
        return record

    def _path(self, share_id: str) -> Path:
        if not _ID.fullmatch(share_id):
            raise EraseError(_GONE)
        return self.folder / f"{share_id}.zip"


def _read(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("record.json"))


def _cleaned(photo: Photo) -> Photo:
    return decode_photo(bare_png(photo, LONGEST_SIDE), "The picture")


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
