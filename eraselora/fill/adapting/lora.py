"""One photo's LoRA, as a single vector of weights."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from eraselora.formats.adapter import Adapter
from eraselora.values.errors import EraseError

Scored = tuple[dict[str, Tensor], Tensor]  # the losses, and the gradient of their "total"


class Lora:
    """The layers compute in the model's precision; the optimiser sees one float32 vector.

    AdamW's small updates vanish in half precision, and float32 layers would be slow.
    """

    def __init__(self, model: nn.Module, prefix: str) -> None:
        self.layers: dict[str, nn.Parameter] = {
            name.replace(".default.", "."): weight
            for name, weight in model.named_parameters(prefix)
            if ".lora_" in name
        }
        self._working = nn.utils.parameters_to_vector(self.layers.values()).detach()
        nn.utils.vector_to_parameters(self._working, self.layers.values())  # the layers become views of it
        self.weights = nn.Parameter(self._working.to(torch.float32, copy=True))
        self.scaler = torch.amp.GradScaler(
            self._working.device.type, 2**10, enabled=self._working.dtype == torch.float16
        )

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
            raise EraseError(
                "The adapter was trained on another model; do without it.",
                "name that model with --backbone or --layout",
            )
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

    def score(self, losses: Callable[..., dict[str, Tensor]], *inputs: object) -> Scored:
        """A layer that the loss does not reach gets a gradient of zeros."""
        with torch.enable_grad():  # grad mode belongs to the thread, so it must not be held across a yield
            terms = losses(*inputs)
            total = self.scaler.scale(terms["total"])
        gradients = torch.autograd.grad(total, list(self.layers.values()), materialize_grads=True)
        flat = torch.cat([gradient.flatten() for gradient in gradients]).float()
        return {name: term.detach() for name, term in terms.items()}, flat

    def assign(self, weights: Tensor) -> None:
        self.weights.detach().copy_(weights)
        self.publish()

    def publish(self, trial: Tensor | None = None) -> None:
        """Make the layers use the current `weights`, or others on trial."""
        self._working.copy_(self.weights.detach() if trial is None else trial)

    def _assign_layers(self, values: Mapping[str, Tensor]) -> None:
        self.assign(torch.cat([values[name].flatten() for name in self.layers]))


def _shapes(weights: Mapping[str, Tensor | np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(weight.shape) for name, weight in weights.items()}


def _lean_forward(base: nn.Module, down: Tensor, up: Tensor, inputs: Tensor) -> Tensor:
    """peft's result at a scale of 1, in three kernels and with none of its checks."""
    rows = inputs.flatten(0, -2)
    outputs = base(rows)  # under autocast its type is not the weights'
    return outputs.addmm_(rows @ down.T, up.T.to(outputs.dtype)).unflatten(0, inputs.shape[:-1])


def wrap(model: nn.Module, attach: Callable[[Any], object], rank: int, layers: list[str]) -> None:
    """Give the model's `layers` of those names a LoRA, through `attach`."""
    from peft import LoraConfig  # it takes seconds to import, and the default draft trains nothing
    from peft.tuners.lora import LoraLayer

    with torch.random.fork_rng(devices=[]):  # peft draws from the caller's global generator
        attach(LoraConfig(r=rank, lora_alpha=rank, target_modules=layers))
    for layer in model.modules():
        if isinstance(layer, LoraLayer):  # removing the LoRA discards these wrappers, and this with them
            down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
            layer.forward = partial(_lean_forward, layer.base_layer, down, up)
