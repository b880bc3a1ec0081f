"""EraseLoRA: brush an object in a photo and it is gone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eraselora.eraser import Eraser
    from eraselora.formats.adapter import Adapter, load_adapter
    from eraselora.formats.scene_file import load_scene, save_scene
    from eraselora.result import Result
    from eraselora.values.errors import EraseError
    from eraselora.values.progress import Progress
    from eraselora.values.scene import Scene
    from eraselora.video import erase_video

__all__ = [
    "Adapter",
    "EraseError",
    "Eraser",
    "Progress",
    "Result",
    "Scene",
    "erase_video",
    "load_adapter",
    "load_scene",
    "save_scene",
]

# Imported on first use, so that `eraselora --help` answers at once.
_HOMES = {
    "Adapter": "formats.adapter",
    "EraseError": "values.errors",
    "Eraser": "eraser",
    "Progress": "values.progress",
    "Result": "result",
    "Scene": "values.scene",
    "erase_video": "video",
    "load_adapter": "formats.adapter",
    "load_scene": "formats.scene_file",
    "save_scene": "formats.scene_file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eraselora' has no attribute {name!r}")
    return getattr(import_module(f"eraselora.{_HOMES[name]}"), name)
