"""Stable Diffusion 3 and 3.5."""

from collections.abc import Sequence
from typing import Any

import torch
from diffusers import StableDiffusion3Pipeline
from diffusers.models.normalization import RMSNorm
from torch import Tensor, nn

from eraselora.models.backbones.base import Backbone, Inputs, token_rows
from eraselora.models.backbones.folded_padding import T5_ROWS, fold_padding
from eraselora.models.backbones.noising import Flow


def tag_block(transformer: Any) -> Any:
    blocks = transformer.transformer_blocks
    # Seg4Diff's choice is block 9 of 24. A model whose own block is known names it in its config.
    return blocks[transformer.config.get("_tag_block", len(blocks) * 9 // 24)]


def _fuse_norms(transformer: nn.Module) -> None:
    """torch's RMSNorm is one kernel on a GPU, where diffusers' is eight."""
    for name, norm in list(transformer.named_modules()):
        if isinstance(norm, RMSNorm):
            fused = nn.RMSNorm(norm.dim, norm.eps, device="meta").eval()
            fused.weight = norm.weight
            transformer.set_submodule(name, fused)


class SD3(Backbone):
    pipeline_class = StableDiffusion3Pipeline
    official_steps = 40
    official_guidance = 4.5
    text_keys = "last"

    def __init__(self, pipeline: Any) -> None:
        transformer = pipeline.transformer
        super().__init__(pipeline, transformer, Flow(pipeline.scheduler), transformer.config.patch_size)
        self.has_t5 = pipeline.text_encoder_3 is not None
        _fuse_norms(transformer)
        if not self.has_t5:
            fold_padding(transformer)

    @classmethod
    def parts_to_skip(cls, index: dict[str, Any], t5: bool) -> list[str]:
        included = index.get("text_encoder_3", [None])[0] is not None
        return [] if t5 and included else ["text_encoder_3", "tokenizer_3"]

    def tag_layers(self) -> list[nn.Module]:
        return [tag_block(self.denoiser).attn]

    def _encode_text(self, text: str) -> tuple[Inputs, Inputs]:
        rows, empty_rows, pooled, empty_pooled = self.pipeline.encode_prompt(
            text, None, None, device=self.device, max_sequence_length=T5_ROWS if self.has_t5 else 1
        )
        return {"rows": rows, "pooled": pooled}, {"rows": empty_rows, "pooled": empty_pooled}

    def _tag_rows(self, tags: Sequence[str]) -> Tensor:
        clip = token_rows(self.pipeline.tokenizer, tags, self.pipeline.tokenizer_max_length)
        t5 = (
            token_rows(self.pipeline.tokenizer_3, tags, T5_ROWS) if self.has_t5 else torch.zeros(1, len(tags))
        )
        return torch.cat([clip, t5])

    def _denoise(self, noisy: Tensor, timestep: Tensor, inputs: Inputs, guidance: float) -> Tensor:
        return self.denoiser(noisy, inputs["rows"], inputs["pooled"], timestep).sample
