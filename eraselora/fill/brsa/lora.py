"""A LoRA that lives on the shared backbone for one photo, and leaves no trace."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from peft import LoraConfig
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from eraselora.adapter import Adapter
from eraselora.backbones.base import Backbone
from eraselora.errors import EraseError

PROJECTIONS = ["to_q", "to_k", "to_v", "to_out.0", "add_q_proj", "add_k_proj", "add_v_proj", "to_add_out"]


class Lora:
    """The layers compute in the backbone's precision; the optimiser sees one float32 vector.

    AdamW's small updates vanish in half precision, and float32 layers would be slow.
    """

    def __init__(self, backbone: Backbone) -> None:
        self.layers: dict[str, nn.Parameter] = {
            name.replace(".default.", "."): weight
            for name, weight in backbone.denoiser.named_parameters(backbone.denoiser_name)
            if ".lora_" in name
        }
        self._working = nn.utils.parameters_to_vector(self.layers.values()).detach()
        nn.utils.vector_to_parameters(self._working, self.layers.values())  # the layers become views of it
        self.weights = nn.Parameter(self._working.to(torch.float32, copy=True))

    def randomise(self, generator: torch.Generator) -> None:
        """peft's "gaussian" start, from our generator. With B at zero the adapter changes nothing."""
        self._assign_layers(
            {
                name: torch.randn(weight.shape, generator=generator) / len(weight)
                if ".lora_A." in name
                else torch.zeros(weight.shape)
                for name, weight in self.layers.items()
            }
        )

    def load(self, adapter: Adapter) -> None:
        if _shapes(adapter.weights) != _shapes(self.layers):
            raise EraseError("The adapter was trained on another backbone; name that one with --backbone.")
        self._assign_layers({name: torch.tensor(weight) for name, weight in adapter.weights.items()})

    def export(self) -> dict[str, np.ndarray]:
        parts = (
            self.weights.detach()
            .to("cpu", copy=True)
            .split([weight.numel() for weight in self.layers.values()])
        )
        return {
            name: part.view(self.layers[name].shape).numpy()
            for name, part in zip(self.layers, parts, strict=True)
        }

    def gradient(self, loss: Tensor) -> Tensor:
        """With respect to `weights`. A layer that the loss does not reach gets zeros."""
        gradients = torch.autograd.grad(loss, list(self.layers.values()), materialize_grads=True)
        return torch.cat([gradient.flatten() for gradient in gradients]).float()

    def assign(self, weights: Tensor) -> None:
        self.weights.detach().copy_(weights)
        self.publish()

    def publish(self) -> None:
        """Make the layers use the current `weights`."""
        self._working.copy_(self.weights.detach())

    def _assign_layers(self, values: Mapping[str, Tensor]) -> None:
        self.assign(torch.cat([values[name].flatten() for name in self.layers]))


def _shapes(weights: Mapping[str, Tensor | np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(weight.shape) for name, weight in weights.items()}


def _lean_forward(base: nn.Module, down: Tensor, up: Tensor, inputs: Tensor) -> Tensor:
    """peft's result at a scale of 1, in three kernels and with none of its checks."""
    rows = inputs.flatten(0, -2)
    return base(rows).addmm_(rows @ down.T, up.T).unflatten(0, inputs.shape[:-1])


def lora_config(rank: int) -> LoraConfig:
    return LoraConfig(r=rank, lora_alpha=rank, target_modules=PROJECTIONS)


@contextmanager
def fresh_lora(backbone: Backbone, rank: int, *, checkpointing: bool = False) -> Iterator[Lora]:
    """Leaving the block, even by an error or by closing a generator, restores the backbone."""
    try:
        with torch.random.fork_rng(devices=[]):  # peft draws from the caller's global generator
            backbone.denoiser.add_adapter(lora_config(rank))
        for layer in backbone.denoiser.modules():
            if isinstance(layer, LoraLayer):  # `unload_lora` discards these wrappers, and this with them
                down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
                layer.forward = partial(_lean_forward, layer.base_layer, down, up)
        if checkpointing:
            backbone.denoiser.enable_gradient_checkpointing()
        yield Lora(backbone)
    finally:
        backbone.denoiser.unload_lora()
        backbone.denoiser.disable_gradient_checkpointing()


def merge(backbone: Backbone, adapter: Adapter) -> None:
    """Add the adapter to the backbone's own weights, for good."""
    with backbone.reserved(), fresh_lora(backbone, adapter.rank) as lora:
        lora.load(adapter)
        backbone.denoiser.fuse_lora(safe_fusing=True)
