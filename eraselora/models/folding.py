"""Folding away what a frozen model need not compute."""

from itertools import pairwise
from typing import Any

from torch import nn
from torch.nn.utils import fuse_conv_bn_weights


def fold_norms(model: nn.Module) -> None:
    """A frozen batch norm that directly follows a convolution becomes part of it."""
    modules: list[Any] = list(model.modules())
    for parent in modules:
        for (_, layer), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and hasattr(norm, "running_var"):
                statistics = norm.running_mean, norm.running_var, getattr(norm, "eps", 1e-5)
                layer.weight, layer.bias = fuse_conv_bn_weights(
                    layer.weight, layer.bias, *statistics, norm.weight, norm.bias
                )
                parent.set_submodule(name, nn.Identity())
