"""The store of links: one zip file for each, named by an id that cannot be guessed.

Its maker chooses a random key before the link exists, and the id is a hash of that key. So a request that is
repeated makes one link, and a maker whose answer was lost can still find the link and delete it.
"""

import hashlib
import logging
import os
import re
import secrets
import threading
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Self

from eraselora import EraseError
from eraselora.formats import files
from eraselora.formats.share_record import Share, encode_share, read_header, read_share

LIFETIME_DAYS = 30
CAPACITY = 2 * 10**9  # bytes
_UNREADABLE = OSError, zipfile.BadZipFile, KeyError
_GONE = "This link is unknown, has expired or was deleted; ask its maker for a new one."


class ShareStore:
    def __init__(self, folder: Path, *, lasting: bool = True) -> None:
        self.folder, self.lasting, self._counting = folder, lasting, threading.Lock()

    @classmethod
    def from_environment(cls) -> Self:
        on_space = "SPACE_ID" in os.environ
        home = (
            Path("/data") if on_space and os.path.ismount("/data") else Path.home() / ".local/share/eraselora"
        )
        folder = Path(os.environ.get("ERASELORA_SHARE_DIR") or home / "shares").resolve()
        # A Space's own disk is wiped at every restart; only a mounted bucket outlasts one.
        return cls(folder, lasting=not on_space or any(map(os.path.ismount, [folder, *folder.parents[:-1]])))

    def create(self, key: str, share: Share) -> None:
        content = encode_share(share, _hash(key), time.time() + LIFETIME_DAYS * 86_400)
        with self._counting:
            if self.has(id_of(key)):
                return
            if self.sweep() + len(content) > CAPACITY:
                raise EraseError("The store of links is full; download the result, or try again later.")
            try:
                files.make_folder(self.folder)
                files.write_bytes(self._path(id_of(key)), content)
            except EraseError as error:  # its sentence names a folder, which is the operator's business
                logging.getLogger(__name__).error("%s", error)
                raise EraseError("This server cannot store links just now; download the result.") from error

    def has(self, share_id: str) -> bool:
        return self._path(share_id).exists()

    def open(self, share_id: str) -> Share:
        path = self._path(share_id)
        with suppress(*_UNREADABLE):
            if not _remove_if_expired(path):
                return read_share(path)
        raise EraseError(_GONE)

    def delete(self, share_id: str, key: str) -> None:
        """Returns only if the record is gone."""
        path = self._path(share_id)
        try:
            if not secrets.compare_digest(read_header(path)["key_hash"], _hash(key)):
                raise EraseError(
                    "Only the maker of this link can delete it, with the private link they were given."
                )
            path.unlink()
        except FileNotFoundError:
            pass
        except _UNREADABLE as error:
            raise EraseError(
                "The link could not be deleted just now, and may still be public; try again."
            ) from error

    def sweep(self) -> int:
        """Delete what has expired, and return the size of the rest."""
        size = 0
        for path in self.folder.glob("*.zip"):
            with suppress(*_UNREADABLE):
                is_old = (status := path.stat()).st_mtime < time.time() - LIFETIME_DAYS * 86_400
                size += 0 if is_old and _remove_if_expired(path) else status.st_size
        return size

    def _path(self, share_id: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{32}", share_id):
            raise EraseError(_GONE)
        return self.folder / f"{share_id}.zip"


def id_of(key: str) -> str:
    return _hash(key)[:32]


def _remove_if_expired(path: Path) -> bool:
    if expired := read_header(path)["expires"] < time.time():
        path.unlink(missing_ok=True)
    return expired


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
