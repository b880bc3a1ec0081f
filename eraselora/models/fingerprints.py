"""Digests of all that a result depends on, so that one made by other code or weights is never reused."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from eraselora.formats.files import digest
from eraselora.models.hub import cached_folder
from eraselora.models.inpainters import published
from eraselora.values.settings import CRITIC, Models

PACKAGE = Path(__file__).parents[1]
LIBRARIES = """
    eraselora torch diffusers transformers peft numpy numba onnxruntime pillow opencv-python-headless
    scikit-image
"""


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **_installed(), "source": _source()[:16]}


def made_by(models: Models) -> str:
    """It changes when a model is first downloaded, so take it again once they have loaded."""
    return digest(versions(), models.server, revisions(models))


def revisions(models: Models) -> dict[str, str]:
    return {name: revision(name) for name in models.named().values()}


def revision(name: str) -> str:
    """A hub model's commit, or the sizes and times of a local one's files."""
    if network := published(name):
        return network.revision if network.cached() else ""
    if (path := Path(name)).exists():
        found = ((each, each.stat()) for each in sorted([path, *path.rglob("*")]) if each.is_file())
        return digest([(each.name, status.st_size, status.st_mtime_ns) for each, status in found])
    return folder.name if (folder := cached_folder(name)) else ""


@cache
def _installed() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES.split()}


@cache
def _source() -> str:
    paths = [*sorted(PACKAGE.rglob("*.py")), CRITIC]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
