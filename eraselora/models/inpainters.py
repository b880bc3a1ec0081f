"""Inpainting networks: two published ones by name, any ONNX file like them, or a Python function."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eraselora.imaging.resize import resize
from eraselora.models.hub import cached_file, fetch_file
from eraselora.values.errors import EraseError, first_line
from eraselora.values.scene import Mask, Pixels
from eraselora.values.settings import AUTO, Inpaint, model_name
from eraselora.values.sizes import resize_mask, size_of

LAMA_SIDE = 512


@dataclass(frozen=True)
class Published:
    """One file on the Hub, pinned."""

    title: str
    repository: str
    file: str
    revision: str
    sha256: str

    def cached(self) -> Path | None:
        return cached_file(self.repository, self.file, self.revision)

    def fetch(self) -> Path:
        try:
            path = fetch_file(self.repository, self.file, self.revision)
        except Exception as error:  # the Hub's own errors, and those of whichever HTTP client it uses
            raise EraseError(
                f"{self.title} could not be downloaded from {self.repository}; try again later.",
                "give --inpainter an .onnx file or none",
            ) from error
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self.sha256:
                raise EraseError(f"{self.title}'s file is not the published one; delete it from the cache.")
        return path


NETWORKS = {
    "migan": Published(
        "MI-GAN",
        "andraniksargsyan/migan",
        "migan_pipeline_v2.onnx",
        "406830d0fa60666da0071c342ad2fbc8f30c5c64",
        "6f1f3530a1a2324b19752018ce756088b07973cda8d7d890034ace5c8a48c40b",
    ),
    "lama": Published(
        "LaMa",
        "Carve/LaMa-ONNX",
        "lama_fp32.onnx",
        "c3c0c9e468934d62e79c329e35d82dd09ff8c444",
        "1faef5301d78db7dda502fe59966957ec4b79dd64e16f03ed96913c7a4eb68d6",
    ),
}
DEFAULT = "migan"


def published(name: str) -> Published | None:
    return NETWORKS.get(DEFAULT if name == AUTO else name)


@dataclass(frozen=True)
class Inpainter:
    name: str
    function: Inpaint

    def __call__(self, image: Pixels, mask: Mask) -> Pixels:
        painted = np.asarray(self.function(image.copy(), mask.copy()))  # it may write into its arguments
        if (painted.dtype, painted.shape) != (image.dtype, image.shape):
            raise EraseError(
                f"The inpainter {self.name} returned {painted.dtype} {painted.shape}; "
                f"it must return uint8 {image.shape}, like the image that it was given."
            )
        return painted


@dataclass(frozen=True)
class Unavailable:
    """In the default network's place, when that cannot be had."""

    reason: str

    @property
    def note(self) -> str:
        return f"There is no inpainting network, so fills only copy from the photo. {self.reason}"


def load_inpainter(choice: str | Inpaint) -> Inpainter | Unavailable:
    """Only the default may be unavailable. One that was named is an error."""
    if callable(choice):
        return Inpainter(model_name(choice), choice)
    if choice == AUTO:
        try:
            return load_inpainter(DEFAULT)
        except EraseError as error:
            return Unavailable(error.sentence)
    path = NETWORKS[choice].fetch() if choice in NETWORKS else Path(choice)
    if not path.is_file():
        raise EraseError(
            f"There is no inpainter {choice}; name {', '.join(NETWORKS)}, an .onnx file or none."
        )
    return Inpainter(choice, OnnxNetwork(path))


class OnnxNetwork:
    """A graph from `image` and `mask` to a picture from 0 to 255, all RGB with channels first.

    If it takes bytes, as MI-GAN's does, its mask is 0 in the hole and 255 elsewhere. If it takes floats,
    as LaMa's does, its image runs from 0 to 1 and its mask is 1 in the hole.
    """

    def __init__(self, path: Path) -> None:
        import onnxruntime

        self._name, options = path.name, onnxruntime.SessionOptions()
        options.log_severity_level = 4  # its errors are raised too
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the fills need the cores
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise EraseError(
                f"{self._name} is not an ONNX model that can be loaded; check the file."
            ) from error
        inputs = {each.name: each for each in self._session.get_inputs()}
        if inputs.keys() != {"image", "mask"} or len(inputs["image"].shape) != 4:
            raise EraseError(f"{self._name} does not take an image and a mask as MI-GAN and LaMa do.")
        self._takes_bytes = inputs["image"].type == "tensor(uint8)"
        height, width = inputs["image"].shape[2:]
        usual = None if self._takes_bytes else (LAMA_SIDE, LAMA_SIDE)  # MI-GAN's graph resizes by itself
        self._size = (width, height) if isinstance(width, int) and isinstance(height, int) else usual

    def __call__(self, image: Pixels, mask: Mask) -> Pixels:
        size = self._size or size_of(image)
        pixels, hole = resize(image, size).transpose(2, 0, 1)[None], resize_mask(mask, size)[None, None]
        if self._takes_bytes:
            inputs = {"image": pixels, "mask": ~hole * np.uint8(255)}
        else:
            inputs = {"image": pixels / np.float32(255), "mask": hole.astype(np.float32)}
        try:
            painted = self._session.run(None, inputs)[0][0].transpose(1, 2, 0)
        except Exception as error:
            raise EraseError(f"{self._name} failed ({first_line(error)}); use another inpainter.") from error
        return resize(np.nan_to_num(painted).clip(0, 255).round().astype(np.uint8), size_of(image))
