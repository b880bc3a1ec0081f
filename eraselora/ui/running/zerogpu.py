"""Running a generator on a Space's shared GPU. Anywhere else it just runs."""

import ctypes
import html
import logging
import re
from collections.abc import Callable, Generator

from eraselora.ui import ON_ZEROGPU
from eraselora.values.errors import EraseError

M_MMAP_THRESHOLD, LARGE_BYTES = -3, 4 * 10**6  # an option of glibc's malloc, and its value


class TokenExpired(EraseError):
    """The token says whose quota to use. It comes with a request, and may expire during a wait."""


def multiplier() -> float:
    """How many times the declared seconds `spaces` reserves on this card. It has no public name."""
    try:
        from spaces.zero import config

        return config.get_config()["duration_factor"]
    except (ImportError, AttributeError, KeyError):  # the platform chooses the version of `spaces`
        return 1


def keep_the_heap_small() -> None:
    """glibc holds on to freed photo-sized arrays, and each forked worker would end up with a copy of them.

    Giving them back costs a page fault for each new one, so it is only for ZeroGPU, whose models run apart.
    """
    if ON_ZEROGPU:
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGE_BYTES)


def on_gpu[Event](
    job: Callable[..., Generator[Event, None, None]], duration: Callable[..., int]
) -> Callable[..., Generator[Event, None, None]]:
    """However the call fails, it raises EraseError."""
    if ON_ZEROGPU:
        import spaces

        job = spaces.GPU(duration=duration, size="large")(job)

    def run(*arguments: object) -> Generator[Event, None, None]:
        try:
            yield from job(*arguments)
        except Exception as error:
            raise _explained(error) from error

    return run


def _explained(error: Exception) -> EraseError:
    """`spaces` words its refusals, and a worker's death, in a `detail`."""
    match getattr(error, "detail", None):
        case {"message": message} if "Expired" in message:
            return TokenExpired("the wait outlasted your ZeroGPU token; try again")
        case {"title": title, "message": message}:
            return EraseError(html.unescape(re.sub(r"<[^>]*>", "", f"{title}: {message}")))
    logging.getLogger(__name__).exception("The GPU call failed.")
    # Its scheduler is down, say. The message may hold an address.
    return EraseError(f"the GPU call failed with {type(error).__name__}")
