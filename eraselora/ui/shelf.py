"""Large values that wait on disk, so that a visitor costs almost no memory."""

import os
import pickle
import secrets
import weakref
import zlib
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask

Value = TypeVar("Value")


class Kept(Generic[Value]):
    """Its file is this process's own, and goes when nothing refers to it any more."""

    def __init__(self, path: Path, value: Value) -> None:
        self.key, self._path = path.name, path
        weakref.finalize(self, _remove, path, os.getpid())
        with path.open("wb") as file:
            _Packer(file, pickle.HIGHEST_PROTOCOL).dump(value)
            self.size = file.tell()

    def get(self) -> Value:
        with self._path.open("rb") as file:
            return pickle.load(file)


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder, self._kept = folder, weakref.WeakValueDictionary[str, Kept[Any]]()

    def keep(self, value: Value) -> Kept[Value]:
        try:
            kept = Kept(self._folder / secrets.token_hex(12), value)
        except OSError as error:
            raise EraseError("The server has no room left for that; try again in a while.") from error
        self._kept[kept.key] = kept
        return kept

    @property
    def size(self) -> int:
        return sum(kept.size for each in self._kept.valuerefs() if (kept := each()))


class _Packer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, np.ndarray) and value.dtype == bool:
            return _unpacked, (zlib.compress(np.packbits(value).data, 1), value.shape)
        return NotImplemented


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker lets go of all that the server's other threads held
        path.unlink(missing_ok=True)


def _unpacked(bits: bytes, shape: tuple[int, ...]) -> Mask:
    packed = np.frombuffer(zlib.decompress(bits), np.uint8)
    return np.unpackbits(packed, count=int(np.prod(shape))).view(bool).reshape(shape)
