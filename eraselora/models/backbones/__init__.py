"""Text-to-image models behind one seam. The family is read from the model's own files."""

from functools import partial
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from diffusers import DiffusionPipeline
from diffusers.utils import logging
from huggingface_hub.utils import are_progress_bars_disabled

from eraselora.models.backbones.base import Backbone
from eraselora.models.backbones.flux import Flux
from eraselora.models.backbones.sd3 import SD3
from eraselora.models.backbones.unets import SD15, SDXL
from eraselora.models.hub import cache_first
from eraselora.models.loading import half_precision, loading, with_all_weights
from eraselora.values.errors import EraseError

FAMILIES: dict[str, type[Backbone]] = {
    "StableDiffusion3Pipeline": SD3,
    "FluxPipeline": Flux,
    "StableDiffusionXLPipeline": SDXL,
    "StableDiffusionPipeline": SD15,
}
NETWORKS = ("vae", "unet", "transformer", "text_encoder", "text_encoder_2", "text_encoder_3")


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
        load = partial(_load_pipeline, family, index, dtype or half_precision(device), t5)
        return family(cache_first(load, name).to(device))  # type: ignore[call-arg]


def _load_pipeline(
    family: type[Backbone], index: dict[str, Any], dtype: torch.dtype, t5: bool, source: str
) -> Any:
    """The networks load one by one, since a pipeline does not say which of their weights were missing."""
    parts = dict.fromkeys(family.parts_to_skip(index, t5))
    folder = source if Path(source).exists() else family.pipeline_class.download(source, **parts)
    for part in (each for each in NETWORKS if each not in parts and index.get(each, [None])[0]):
        library, class_name = index[part]
        parts[part] = with_all_weights(
            getattr(diffusers if library == "diffusers" else transformers, class_name),
            folder,
            subfolder=part,
            dtype=torch.float32 if part == "vae" else dtype,  # some autoencoders overflow in half precision
        )
    return family.pipeline_class.from_pretrained(folder, **parts)
