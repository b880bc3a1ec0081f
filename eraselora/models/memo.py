"""Remembering what an encoder made of a picture."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Keyed by the pixels themselves, so nobody can be handed another photo's value."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: OrderedDict[bytes, Value] = OrderedDict()
        self._lock = threading.Lock()  # a second caller waits for the first one's result

    def get(self, picture: np.ndarray, compute: Callable[[], Value]) -> Value:
        key = hashlib.sha256(repr(picture.shape).encode() + picture.tobytes()).digest()
        with self._lock:
            if key not in self._values:
                self._values[key] = compute()
            self._values.move_to_end(key)
            if len(self._values) > self._capacity:
                self._values.popitem(last=False)
            return self._values[key]
