"""Remembering what the models made of a picture, so that a second click on it costs almost nothing."""

import hashlib
import io
import pickle
import threading
from collections.abc import Callable

import numpy as np
from cachetools import TTLCache, cached

from eraselora.formats.packing import pack

CAPACITY = 512 * 10**6  # bytes, for all models together: about 60 photos
KEPT_SECONDS = 50 * 60  # under the hour for which the app keeps a photo

_answers: TTLCache[tuple[object, str], bytes] = TTLCache(CAPACITY, KEPT_SECONDS, getsizeof=len)
_lock = threading.Condition()


class Memo[Value]:
    """One model's answers. They go by the pixels themselves, so nobody is handed another photo's."""

    def get(self, picture: np.ndarray, compute: Callable[[], Value]) -> Value:
        """A caller that asks while the answer is being computed waits for it."""
        return pickle.loads(_packed((self, key_of(picture)), compute))


def key_of(picture: np.ndarray) -> str:
    return hashlib.sha256(repr(picture.shape).encode() + picture.tobytes()).hexdigest()


def forget(key: str = "") -> None:
    """Drop the answers that are too old, and those on the picture with that key."""
    with _lock:
        _answers.expire()
        for each in [each for each in _answers if each[1] == key]:
            _answers.pop(each, None)


@cached(_answers, key=lambda key, compute: key, condition=_lock)
def _packed(key: tuple[object, str], compute: Callable[[], object]) -> bytes:
    pack(compute(), content := io.BytesIO())
    return content.getvalue()
