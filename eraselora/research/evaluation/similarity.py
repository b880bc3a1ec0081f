"""The paper's three unpaired metrics (appendix B.1.2)."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from eraselora.imaging.resize import resize
from eraselora.models.close_ups import unit
from eraselora.models.memo import Memo
from eraselora.models.patch_features import PatchFeatures
from eraselora.research.evaluation.fidelity import ssim
from eraselora.values.scene import Labels, Mask, Pixels, Region

SIDE = 448  # the whole photo is stretched to this square
Features = NDArray[np.float32]


class Similarity(PatchFeatures):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__(name, device)
        self._features: Memo[Features] = Memo()  # several results share one photo

    def __call__(self, photo: Pixels, result: Pixels, labels: Labels) -> dict[str, float]:
        """BG Sim. (Eq. 6) and FG Sim. (Eq. 7)."""
        before, after = self._features.get(photo, lambda: self._encode(photo)), self._encode(result)
        fill = _direction(after, labels == Region.TARGET)
        background = float(fill @ _direction(before, labels == Region.BACKGROUND))
        foreground = float(fill @ _direction(before, labels != Region.BACKGROUND))
        return {"bg_sim": background, "fg_sim": (1 - background) * foreground}

    def _encode(self, pixels: Pixels) -> Features:
        square = Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        return self.patches([square])[0].numpy()


def background_preservation(photo: Pixels, result: Pixels, mask: Mask) -> float:
    return ssim(result, photo, ~mask)


def _direction(features: Features, region: Mask) -> Features:
    """The unit mean feature, with each patch weighted by the share of it that the region covers."""
    cover = resize(region.astype(np.float32), (SIDE, SIDE)).clip(0, 1)
    return unit(np.tensordot(resize(cover, features.shape[:2]), features, 2))
