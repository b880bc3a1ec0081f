"""The paper's three unpaired metrics (appendix B.1.2)."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from eraselora.imaging.resize import resize
from eraselora.models.loading import load_pretrained
from eraselora.models.memo import Memo
from eraselora.research.evaluation.fidelity import ssim
from eraselora.values.scene import Labels, Mask, Pixels, Region

SIDE = 448  # the whole photo is stretched to this square
Features = NDArray[np.float32]


class Similarity:
    """With the patch features of a DINOv2 or a DINOv3."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name = name
        self.model, self.processor = load_pretrained(
            AutoModel, name, device, processor_class=AutoImageProcessor
        )
        self._features: Memo[Features] = Memo(1)  # several results share one photo

    def __call__(self, photo: Pixels, result: Pixels, labels: Labels) -> dict[str, float]:
        """BG Sim. (Eq. 6) and FG Sim. (Eq. 7)."""
        before, after = self._features.get(photo, lambda: self._encode(photo)), self._encode(result)
        fill = _direction(after, labels == Region.TARGET)
        background = float(fill @ _direction(before, labels == Region.BACKGROUND))
        foreground = float(fill @ _direction(before, labels != Region.BACKGROUND))
        return {"bg_sim": background, "fg_sim": (1 - background) * foreground}

    @torch.no_grad()
    def _encode(self, pixels: Pixels) -> Features:
        square = Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        inputs = self.processor(square, do_resize=False, do_center_crop=False, return_tensors="pt")
        tokens = self.model(inputs["pixel_values"].to(self.model.device)).last_hidden_state[0]
        side = SIDE // self.model.config.patch_size
        return tokens[-(side**2) :].view(side, side, -1).cpu().numpy()  # after the class and register tokens


def background_preservation(photo: Pixels, result: Pixels, mask: Mask) -> float:
    return ssim(result, photo, ~mask)


def _direction(features: Features, region: Mask) -> Features:
    """The unit mean feature, with each patch weighted by the share of it that the region covers."""
    cover = resize(region.astype(np.float32), (SIDE, SIDE)).clip(0, 1)
    mean = np.tensordot(resize(cover, features.shape[:2]), features, 2)
    return mean / (np.linalg.norm(mean) + 1e-9)
