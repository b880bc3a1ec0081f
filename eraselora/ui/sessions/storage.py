"""Large values wait on disk, so that a visitor costs almost no memory."""

import logging
import os
import pickle
import secrets
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cachetools import TTLCache

from eraselora import EraseError
from eraselora.formats.files import is_full
from eraselora.formats.packing import pack
from eraselora.ui.sessions.scratch import Scratch

DECODED_BYTES, DECODED_SECONDS = 2 * 10**9, 600


class Stored[Value]:
    """A value in a file. The file is deleted when nothing refers to this object any more."""

    def __init__(self, folder: Path, value: Value) -> None:
        self.key = secrets.token_hex(12)
        self.path = folder / self.key
        weakref.finalize(self, _remove, self.path, os.getpid())
        try:
            with self.path.open("wb") as file:
                pack(value, file)
                self.size = file.tell()
        except OSError:
            self.path.unlink(missing_ok=True)
            raise

    def get(self) -> Value:
        try:
            with self.path.open("rb") as file:
                return pickle.load(file)
        except FileNotFoundError:
            raise EraseError("Part of your work is no longer on the server; open the photo again.") from None


class Storage:
    def __init__(self, scratch: Scratch) -> None:
        self.scratch, self._lock = scratch, threading.Lock()
        self._decoded: TTLCache[str, Stored[Any]] = TTLCache(
            DECODED_BYTES, DECODED_SECONDS, getsizeof=lambda each: each.size
        )

    def store[Value](self, value: Value) -> Stored[Value]:
        try:
            return Stored(self.scratch.private(), value)
        except OSError as error:
            raise EraseError(self.refusal_for(error)) from error

    def decoded[Value](self, key: str, decode: Callable[[], Value]) -> Value:
        """A value that is slow to make, such as a photo's pixels. It stays on disk for a while."""
        with self._lock:
            stored = self._decoded.get(key)
        with suppress(EraseError):
            if stored:
                return stored.get()
        value = decode()
        with suppress(OSError):
            stored = Stored(self.scratch.private(), value)
            with self._lock:
                self._decoded[key] = stored
        return value

    def refusal_for(self, error: OSError) -> str:
        """What a visitor is told of a failed write. It also frees what can be decoded again."""
        logging.getLogger(__name__).error("A visitor's file could not be written: %s", error)
        with self._lock:
            self._decoded.clear()
        cause = "has no room left for that" if is_full(error) else "cannot store files just now"
        return f"The server {cause}; try again in a while."

    def sweep(self) -> None:
        with self._lock:
            self._decoded.expire()


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker lets go of all that the server's other threads held
        with suppress(OSError):
            path.unlink()
