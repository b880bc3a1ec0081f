"""The critic's trained weights, as a plain value and as a safetensors file."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from eraselora.formats import files
from eraselora.values.errors import EraseError

MAX_BYTES = 10**6


@dataclass(frozen=True, eq=False)
class CriticHead:
    """It turns a patch's features, less `mean`, into the log odds that the patch looks photographed."""

    mean: NDArray[np.float32]
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]

    def save(self, path: files.PathLike) -> None:
        files.write_bytes(path, save(asdict(self)))


def load_head(path: files.PathLike) -> CriticHead:
    try:
        return CriticHead(**load(files.read_bytes(path, MAX_BYTES)))
    except (SafetensorError, TypeError) as error:
        raise EraseError(f"{path} is not a critic; make one with eraselora train-critic.") from error
