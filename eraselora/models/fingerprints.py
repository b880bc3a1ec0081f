"""Digests of all that a result depends on, so that one made by other code or weights is never reused."""

import hashlib
import json
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from eraselora.models.inpainters import published
from eraselora.values.settings import CRITIC, Models

PACKAGE = Path(__file__).parents[1]
LIBRARIES = """
    eraselora torch diffusers transformers peft numpy numba onnxruntime pillow opencv-python-headless
    scikit-image
"""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def versions() -> dict[str, str]:
    installed = {name: version(name) for name in LIBRARIES.split()}
    return {"python": platform.python_version(), **installed, "source": _source()[:16]}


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
    try:
        cached = [try_to_load_from_cache(name, file) for file in ("config.json", "model_index.json")]
    except HFValidationError:
        return ""
    return next((Path(each).parent.name for each in cached if isinstance(each, str)), "")


@cache
def _source() -> str:
    paths = [*sorted(PACKAGE.rglob("*.py")), CRITIC]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
