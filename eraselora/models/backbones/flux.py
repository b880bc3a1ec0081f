"""FLUX.1."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from diffusers import FluxPipeline
from torch import Tensor, nn
from torch.nn import functional as F

from eraselora.models.backbones.base import Backbone, Inputs, Prompt, token_rows
from eraselora.models.backbones.noising import Flow

T5_ROWS = 512


class _EvenFlow(Flow):
    def _unshifted_levels(self, steps: int) -> list[float]:
        return np.linspace(1, 1 / steps, steps).tolist()


class Flux(Backbone):
    pipeline_class = FluxPipeline
    official_steps = 50
    official_guidance = 3.5
    text_keys = "first"

    def __init__(self, pipeline: Any) -> None:
        super().__init__(pipeline, pipeline.transformer, _EvenFlow(pipeline.scheduler), patch=2)

    @property
    def native_side(self) -> int:
        return self.pipeline.default_sample_size * self.cell

    def predict_guided(self, noisy: Tensor, timestep: Tensor, prompt: Prompt, guidance: float) -> Tensor:
        return self.predict(noisy, timestep, prompt.inputs, guidance)  # the scale is an input: one pass

    def tag_layers(self) -> list[nn.Module]:
        blocks = self.denoiser.transformer_blocks
        chosen = {len(blocks) * index // 19 for index in (12, 17)}  # Seg4Diff's choice, of 19
        return [blocks[index].attn for index in sorted(chosen)]

    def _encode_text(self, text: str) -> tuple[Inputs, Inputs]:
        rows, pooled, _ = self.pipeline.encode_prompt(text, device=self.device, max_sequence_length=T5_ROWS)
        return {"rows": rows, "pooled": pooled}, {}

    def _tag_rows(self, tags: Sequence[str]) -> Tensor:
        return token_rows(self.pipeline.tokenizer_2, tags, T5_ROWS)

    def _denoise(self, noisy: Tensor, timestep: Tensor, inputs: Inputs, guidance: float) -> Tensor:
        packed = F.pixel_unshuffle(noisy, self.patch)
        grid = packed.shape[2:]
        # Positions are (0, row, column), and all zero for text. Half precision would round them.
        image_positions = torch.cartesian_prod(
            *(torch.arange(length, device=self.device) for length in (1, *grid))
        )
        velocity = self.denoiser(
            hidden_states=packed.flatten(2).transpose(1, 2),
            encoder_hidden_states=inputs["rows"],
            pooled_projections=inputs["pooled"],
            timestep=timestep / 1000,
            guidance=torch.full_like(timestep, guidance) if self.denoiser.config.guidance_embeds else None,
            img_ids=image_positions.float(),
            txt_ids=torch.zeros(T5_ROWS, 3, device=self.device),
        ).sample
        return F.pixel_shuffle(velocity.transpose(1, 2).unflatten(2, grid), self.patch)
