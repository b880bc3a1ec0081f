"""A trained LoRA as a plain value, and as a safetensors file that diffusers opens."""

import json
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from eraselora.formats import files
from eraselora.values.errors import EraseError, first_line
from eraselora.values.scene import Mask

VERSION = 1


@dataclass(frozen=True, eq=False)
class Training:
    """What an adapter was trained for on its own photo. Its file does not keep this."""

    tags: list[str]
    unlearnt: Mask = field(repr=False)  # coarse: inside its windows, and never taken for background
    window_growth: float
    steps_left: int  # if it was cut short


@dataclass(frozen=True, eq=False)
class Adapter:
    """`weights` have diffusers' names, with alpha equal to the rank. `tags` were its prompt."""

    weights: dict[str, NDArray[np.float32]] = field(repr=False)
    tags: list[str]
    training: Training | None = None

    @property
    def rank(self) -> int:
        return next(weight.shape[0] for name, weight in self.weights.items() if ".lora_A." in name)

    def save(self, path: files.PathLike) -> None:
        files.write_bytes(path, self.encode())

    def encode(self) -> bytes:
        metadata = {"format": "pt", "eraselora": json.dumps({"version": VERSION, "tags": self.tags})}
        return save(self.weights, metadata)


def load_adapter(path: files.PathLike) -> Adapter:
    try:
        with safe_open(path, "np") as stored:
            header = json.loads((stored.metadata() or {})["eraselora"])
            if header["version"] > VERSION:
                raise EraseError(f"{path} was saved by a newer EraseLoRA; upgrade to open it.")
            return Adapter({name: stored.get_tensor(name) for name in stored.keys()}, header["tags"])  # noqa: SIM118
    except OSError as error:
        raise EraseError(f"Cannot read {path} ({first_line(error)}); check the path.") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise EraseError(f"{path} is not an EraseLoRA adapter; make one with --save-adapter.") from error
