"""Threads for one kind of slow request, so that each kind waits only for its own."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from eraselora import EraseError

BUSY = "The server is too busy for that just now; try again in a moment."


class Workers:
    """`at_once` calls run and `waiting` more wait. Any further one is refused at once."""

    def __init__(self, at_once: int, waiting: int, *, urgent: bool = False) -> None:
        self._threads = ThreadPoolExecutor(at_once, initializer=None if urgent else lower_priority)
        self._places = threading.Semaphore(at_once + waiting)

    def run[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        if not self._places.acquire(blocking=False):
            raise EraseError(BUSY)
        try:
            return self._threads.submit(function, *arguments).result()
        finally:
            self._places.release()


def lower_priority() -> None:
    """Let a brush stroke have the processor before this thread, and before any that it starts."""
    if sys.platform == "linux":  # elsewhere it would apply to the whole process
        os.nice(10)
