"""Pickling for values that this process reads back itself, with masks at a small part of their size."""

import math
import pickle
import zlib
from typing import IO, Any

import numpy as np

from eraselora.values.scene import Mask


def pack(value: object, file: IO[bytes]) -> None:
    """`pickle.load` reads it back."""
    _Packer(file, pickle.HIGHEST_PROTOCOL).dump(value)


class _Packer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, np.ndarray) and value.dtype == bool:
            return _unpacked, (zlib.compress(np.packbits(value).data, 1), value.shape)
        return NotImplemented


def _unpacked(bits: bytes, shape: tuple[int, ...]) -> Mask:
    packed = np.frombuffer(zlib.decompress(bits), np.uint8)
    return np.unpackbits(packed, count=math.prod(shape)).view(bool).reshape(shape)
