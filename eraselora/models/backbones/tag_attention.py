"""How much each image position attends to each tag, without building the attention matrix.

Attention is linear in its values. With value column b set to tag b's token weights, output
column b is the attention paid to that tag, and the fused kernel does the work.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eraselora.models.backbones.attention import Attended, intercept


@contextmanager
def watch(layers: Sequence[nn.Module]) -> Iterator[list[Attended]]:
    """Collect what these attention modules attend with during the block."""
    seen: list[Attended] = []

    def record(layer: Attended) -> Attended:
        seen.append(layer)
        return layer

    with intercept(layers, record):
        yield seen


def tag_attention(seen: Sequence[Attended], tag_rows: Tensor, text_keys: str, shape: Sequence[int]) -> Tensor:
    """Raw float32 maps (batch, tags, H, W) at the latent's `shape`, averaged over heads and layers."""
    return torch.stack([_layer_maps(layer, tag_rows, text_keys, shape) for layer in seen]).mean(dim=0)


def _layer_maps(layer: Attended, tag_rows: Tensor, text_keys: str, shape: Sequence[int]) -> Tensor:
    # The softmax over tags multiplies by 100, and would multiply half precision's rounding too.
    query, key = layer.query.float(), layer.key.float()
    bias = None if layer.bias is None else layer.bias.float()
    text_length, tags = tag_rows.shape
    image_keys = key.shape[2] - text_length
    if text_keys == "last":
        query, values = query[:, :, :image_keys], F.pad(tag_rows, (0, 0, image_keys, 0))
    elif text_keys == "first":
        query, values = query[:, :, text_length:], F.pad(tag_rows, (0, 0, 0, image_keys))
    else:
        values = tag_rows

    # Fused kernels want values as wide as the keys; the fallback would build the full matrix.
    width = key.shape[-1]
    columns = [
        F.scaled_dot_product_attention(
            query, key, F.pad(part, (0, width - part.shape[1])).expand_as(key).contiguous(), bias
        )
        for part in values.split(width, dim=1)
    ]
    maps = torch.cat(columns, dim=-1)[..., :tags].mean(dim=1).transpose(1, 2)

    stride = round(math.sqrt(shape[0] * shape[1] / maps.shape[-1]))
    return F.interpolate(maps.unflatten(-1, (shape[0] // stride, shape[1] // stride)), size=tuple(shape))
