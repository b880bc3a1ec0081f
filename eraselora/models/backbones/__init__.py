"""Text-to-image models behind one seam. The family is read from the model's own files."""

from functools import partial

import torch
from diffusers import DiffusionPipeline
from diffusers.utils import logging
from huggingface_hub.utils import are_progress_bars_disabled

from eraselora.models.backbones.base import Backbone
from eraselora.models.backbones.flux import Flux
from eraselora.models.backbones.sd3 import SD3
from eraselora.models.backbones.unets import SD15, SDXL
from eraselora.models.hub import cache_first
from eraselora.models.loading import half_precision, loading
from eraselora.values.errors import EraseError

FAMILIES: dict[str, type[Backbone]] = {
    "StableDiffusion3Pipeline": SD3,
    "FluxPipeline": Flux,
    "StableDiffusionXLPipeline": SDXL,
    "StableDiffusionPipeline": SD15,
}


def load_backbone(
    name: str, device: torch.device, *, t5: bool = False, dtype: torch.dtype | None = None
) -> Backbone:
    """Load a hub id or a folder in diffusers' layout."""
    if are_progress_bars_disabled():  # diffusers does not follow the hub's switch by itself
        logging.disable_progress_bar()
    with loading(name):
        index = cache_first(DiffusionPipeline.load_config, name)
        # Fine-tunes are often saved from an image-to-image pipeline, which has the same parts.
        if (family := FAMILIES.get(index["_class_name"].replace("Img2Img", ""))) is None:
            raise EraseError(
                f"{name} is a {index['_class_name']}; use a text-to-image SD3, FLUX.1, SDXL or SD1.5."
            )
        load = partial(
            family.pipeline_class.from_pretrained,
            # Some autoencoders overflow in half precision.
            dtype={"vae": torch.float32, "default": dtype or half_precision(device)},
            **dict.fromkeys(family.parts_to_skip(index, t5)),
        )
        return family(cache_first(load, name).to(device))  # type: ignore[call-arg]
