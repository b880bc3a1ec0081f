"""Compiling the fills' inner loops."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(function, nogil=True, fastmath=True, cache=True)
    except RuntimeError:  # the install and the home folder are read-only, so each process compiles anew
        return njit(function, nogil=True, fastmath=True)
