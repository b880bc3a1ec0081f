"""Stable Diffusion 1.5 and SDXL."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from diffusers import StableDiffusionPipeline, StableDiffusionXLPipeline
from torch import Tensor, nn

from eraselora.models.backbones.base import Backbone, Inputs, token_rows
from eraselora.models.backbones.noising import Diffusion

MAX_TAG_LAYERS = 3


class _UNet(Backbone):
    text_keys = "alone"

    def __init__(self, pipeline: Any) -> None:
        halvings = len(pipeline.unet.config.block_out_channels) - 1
        super().__init__(pipeline, pipeline.unet, Diffusion(pipeline.scheduler), patch=2**halvings)

    def tag_layers(self) -> list[nn.Module]:
        """Cross-attention in the coarsest decoder block that has any: a quarter of the latent's side."""
        block = next(block for block in self.denoiser.up_blocks if hasattr(block, "attentions"))
        layers = [module for name, module in block.named_modules() if name.endswith(".attn2")]
        return layers[:: max(1, len(layers) // MAX_TAG_LAYERS)]

    def self_attention(self, *, decoder_only: bool = False) -> list[nn.Module]:
        part = self.denoiser.up_blocks if decoder_only else self.denoiser
        return [module for name, module in part.named_modules() if name.endswith(".attn1")]

    def _token_side(self, cells: Tensor, length: int) -> int:
        return math.isqrt(cells.numel() // length)

    def _tag_rows(self, tags: Sequence[str]) -> Tensor:
        return token_rows(self.pipeline.tokenizer, tags, self.pipeline.tokenizer.model_max_length)


class SD15(_UNet):
    pipeline_class = StableDiffusionPipeline
    official_steps = 50
    official_guidance = 7.5

    @classmethod
    def parts_to_skip(cls, index: dict[str, Any], t5: bool) -> list[str]:
        return ["safety_checker", "feature_extractor"]  # only the pipeline's own call would run them

    def _encode_text(self, text: str) -> tuple[Inputs, Inputs]:
        rows, empty_rows = self.pipeline.encode_prompt(text, self.device, 1, do_classifier_free_guidance=True)
        return {"rows": rows}, {"rows": empty_rows}

    def _denoise(self, noisy: Tensor, timestep: Tensor, inputs: Inputs, guidance: float) -> Tensor:
        return self.denoiser(noisy, timestep, inputs["rows"]).sample


class SDXL(_UNet):
    pipeline_class = StableDiffusionXLPipeline
    official_steps = 50
    official_guidance = 5.0

    def _encode_text(self, text: str) -> tuple[Inputs, Inputs]:
        rows, empty_rows, pooled, empty_pooled = self.pipeline.encode_prompt(text, device=self.device)
        return {"rows": rows, "pooled": pooled}, {"rows": empty_rows, "pooled": empty_pooled}

    def _denoise(self, noisy: Tensor, timestep: Tensor, inputs: Inputs, guidance: float) -> Tensor:
        size = [side * self.cell for side in noisy.shape[2:]]
        # An uncropped picture, filled in on the device.
        framing = torch.stack([torch.full_like(timestep, value) for value in (*size, 0, 0, *size)], dim=1)
        extras = {"text_embeds": inputs["pooled"], "time_ids": framing}
        return self.denoiser(noisy, timestep, inputs["rows"], added_cond_kwargs=extras).sample
