"""The patch features of a DINOv2 or a DINOv3."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoImageProcessor, AutoModel

from eraselora.models.loading import load_config, load_pretrained
from eraselora.values.errors import EraseError
from eraselora.values.scene import Pixels


class PatchFeatures:
    def __init__(self, name: str, device: torch.device, layers: int | None = None) -> None:
        """With `layers`, no more than that many are loaded."""
        config = load_config(name)
        if not config.model_type.startswith("dino"):
            raise EraseError(f"{name} is a {config.model_type} model, where a DINOv2 or a DINOv3 is needed.")
        config.num_hidden_layers = min(config.num_hidden_layers, layers or config.num_hidden_layers)
        self.name = name
        self.model, self.processor = load_pretrained(
            AutoModel, name, device, processor_class=AutoImageProcessor, config=config
        )

    @torch.no_grad()
    def patches(self, squares: Sequence[Pixels | Image.Image]) -> Tensor:
        """(pictures, rows, columns, features), on the CPU. The pictures are taken at their own size."""
        inputs = self.processor(squares, do_resize=False, do_center_crop=False, return_tensors="pt")
        pixels = inputs["pixel_values"].to(self.model.device)
        side = pixels.shape[-1] // self.model.config.patch_size
        tokens = self.model(pixels).last_hidden_state[:, -(side**2) :]  # after the class and register tokens
        return tokens.float().cpu().unflatten(1, (side, side))
