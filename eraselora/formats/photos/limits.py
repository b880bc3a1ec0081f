"""The largest photo that is read."""

from eraselora.values.errors import EraseError

MAX_PIXELS = 120_000_000
MAX_BYTES = 200_000_000


def check_size(size: tuple[int, int], name: str) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise too_large(name)


def too_large(name: str) -> EraseError:
    return EraseError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels; use a smaller copy.")
