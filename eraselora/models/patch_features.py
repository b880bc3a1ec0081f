"""The patch features of a DINOv2 or a DINOv3."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoImageProcessor, AutoModel

from eraselora.models.loading import load_pretrained
from eraselora.values.scene import Pixels


class PatchFeatures:
    def __init__(self, name: str, device: torch.device) -> None:
        self.name = name
        self.model, self.processor = load_pretrained(
            AutoModel, name, device, processor_class=AutoImageProcessor
        )

    @torch.no_grad()
    def patches(self, squares: Sequence[Pixels | Image.Image]) -> Tensor:
        """(pictures, rows, columns, features), on the CPU. The pictures are taken at their own size."""
        inputs = self.processor(squares, do_resize=False, do_center_crop=False, return_tensors="pt")
        pixels = inputs["pixel_values"].to(self.model.device)
        side = pixels.shape[-1] // self.model.config.patch_size
        tokens = self.model(pixels).last_hidden_state[:, -(side**2) :]  # after the class and register tokens
        return tokens.float().cpu().unflatten(1, (side, side))
