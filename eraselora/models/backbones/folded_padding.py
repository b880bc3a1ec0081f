"""SD3's joint attention with its identical padding rows folded into one.

Without T5, the prompt ends in 256 rows of zeros. Text rows carry no position, so those rows
stay equal in every block, and one of them with log(256) added to its logit weighs the same.
"""

import math

import torch
from diffusers import SD3Transformer2DModel
from diffusers.models.attention_processor import Attention
from torch import Tensor, nn
from torch.nn import functional as F

T5_ROWS = 256


class FoldedPaddingProcessor:
    """An attention processor that counts the last text row `T5_ROWS` times."""

    def __call__(
        self,
        attn: Attention,
        hidden_states: Tensor,
        encoder_hidden_states: Tensor,
        attention_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        query, key, value = joint_heads(attn, hidden_states, encoder_hidden_states)
        bias = query.new_zeros(1, 1, 1, key.shape[2])
        bias[..., -1].fill_(math.log(T5_ROWS))
        mixed = F.scaled_dot_product_attention(query, key, value, attn_mask=bias)
        return joint_outputs(attn, mixed, hidden_states.shape[1])


def joint_heads(attn: Attention, image: Tensor, text: Tensor) -> list[Tensor]:
    """Queries, keys and values, each (batch, heads, image and then text tokens, width)."""

    def heads(rows: Tensor, norm: nn.Module | None = None) -> Tensor:
        rows = rows.unflatten(-1, (attn.heads, -1)).transpose(1, 2)
        return rows if norm is None else norm(rows)

    queries = heads(attn.to_q(image), attn.norm_q), heads(attn.add_q_proj(text), attn.norm_added_q)
    keys = heads(attn.to_k(image), attn.norm_k), heads(attn.add_k_proj(text), attn.norm_added_k)
    values = heads(attn.to_v(image)), heads(attn.add_v_proj(text))
    return [torch.cat(pair, dim=2) for pair in (queries, keys, values)]


def joint_outputs(attn: Attention, mixed: Tensor, image_tokens: int) -> tuple[Tensor, Tensor]:
    image, text = mixed.transpose(1, 2).flatten(2).tensor_split([image_tokens], dim=1)
    return attn.to_out[0](image), text if attn.context_pre_only else attn.to_add_out(text)


def fold_padding(transformer: SD3Transformer2DModel) -> None:
    """Make an SD3 transformer expect one padding row in place of all of them."""
    for block in transformer.transformer_blocks:
        block.attn.set_processor(FoldedPaddingProcessor())
