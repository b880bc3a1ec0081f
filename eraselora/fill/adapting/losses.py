"""Equation 2, which every adaptation minimises."""

from torch import Tensor

from eraselora.values.scene import Region


def reconstruction_loss(estimate: Tensor, truth: Tensor, labels: Tensor) -> Tensor:
    """For each (C, H, W) item of a batch: summed over channels, averaged over clean background."""
    clean = labels == Region.BACKGROUND
    error = (estimate - truth).square().sum(dim=1)
    return (error * clean).sum(dim=(1, 2)) / clean.sum(dim=(-2, -1)).clamp(min=1)
