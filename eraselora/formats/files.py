"""Reading inputs, and writing outputs whole or not at all."""

import errno
import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eraselora.values.errors import EraseError

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike, limit: int) -> bytes:
    """The content of a file of at most `limit` bytes."""
    path = Path(path)
    try:
        if path.stat().st_size > limit:
            raise too_large(path, limit)
        return path.read_bytes()
    except OSError as error:
        raise EraseError(f"Cannot read {path} ({error.strerror}); check the path.") from error


def too_large(name: object, limit: int) -> EraseError:
    return EraseError(f"{name} is larger than the limit of {limit // 10**6} MB; use a smaller copy.")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def as_text(content: bytes, name: object) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise EraseError(
            f"{name} is not text in UTF-8 (it may be in UTF-16 or Windows-1252); save it as UTF-8."
        ) from error


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, an output that is an input or cannot be written."""
    path = Path(path)
    with _writing(path):
        if path.is_dir():
            raise EraseError(f"{path} is a folder; name a file to write.")
        if path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise EraseError(f"{path} is an input and is never overwritten; choose another output name.")
        tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """A scratch file that becomes `path` if the block ends well, and vanishes if not."""
    path = Path(path)
    # Always the same name, so that the next run takes away what a killed one has left.
    scratch = path.parent / f".partial-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}{path.suffix}"
    with _writing(path):
        try:
            scratch.unlink(missing_ok=True)
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def write_bytes(path: PathLike, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def make_folder(path: Path) -> None:
    with _writing(path):
        path.mkdir(parents=True, exist_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = remedy_for(error, "choose an existing folder that you can write to")
        raise EraseError(f"Cannot write {path} ({error.strerror}); {remedy}.") from error


def remedy_for(error: OSError, usual: str) -> str:
    return "free some space on that disk, or write to another" if is_full(error) else usual


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
