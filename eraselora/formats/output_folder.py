"""A folder that is written to again and again, where only our own untouched files are ever replaced.

Beside each file lies a hidden record of what it was made from, and of the bytes that were written.
"""

import hashlib
import os
from enum import Enum, auto
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from eraselora.formats import files
from eraselora.values.errors import EraseError


class Record(BaseModel):
    key: str = ""  # a digest of all that the file depends on
    contents: list[str] = []  # SHA-256s: one, or two while the file is being replaced
    facts: dict[str, Any] = {}


class State(Enum):
    MISSING = auto()
    OURS = auto()
    CHANGED = auto()  # we wrote a file there, but this is not known to be it
    FOREIGN = auto()


def state_of(path: Path) -> State:
    if not os.path.lexists(path):
        return State.MISSING
    if not _record_path(path).exists():
        return State.FOREIGN
    return State.OURS if _content_of(path) in record_of(path).contents else State.CHANGED


def record_of(path: Path) -> Record:
    """One that is missing or cannot be read vouches for nothing."""
    try:
        return Record.model_validate_json(_record_path(path).read_bytes())
    except (OSError, ValidationError):
        return Record()


def write(path: Path, content: bytes, key: str, facts: dict[str, Any]) -> None:
    """Whenever this is cut short, the record still vouches for the file that is there."""
    if state_of(path) in (State.CHANGED, State.FOREIGN):
        raise EraseError(f"{path} was written by something else just now, and is left as it is.")
    new = hashlib.sha256(content).hexdigest()
    _keep(path, Record(contents=[*record_of(path).contents, new]))
    files.write_bytes(path, content)
    _keep(path, Record(key=key, contents=[new], facts=facts))


def _keep(path: Path, record: Record) -> None:
    files.write_bytes(_record_path(path), record.model_dump_json().encode())


def _record_path(path: Path) -> Path:
    return path.with_name(f".{files.digest(path.name)[:16]}.made")


def _content_of(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
