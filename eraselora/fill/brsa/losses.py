"""Equations 3 to 5. `labels` is (H, W), from Eq. 1; each loss gives one value per batch item."""

from torch import Tensor

from eraselora.values.scene import Region

TEMPERATURE = 100
DICE_EPSILON = 1e-6


def normalise_maps(attention: Tensor) -> Tensor:
    """Appendix B.1: raw (batch, tags, H, W) attention becomes each tag's share of a position."""
    return (TEMPERATURE * attention).softmax(dim=1)


def alignment_loss(maps: Tensor, labels: Tensor) -> Tensor:
    """Eq. 4: one minus the Dice score of the dominant tag's share against labels 0 and 2."""
    dominant = maps.amax(dim=1)
    valid = labels != Region.NON_TARGET
    return 1 - 2 * (dominant * valid).sum(dim=(1, 2)) / (
        dominant.sum(dim=(1, 2)) + valid.sum() + DICE_EPSILON
    )


def diversity_loss(maps: Tensor, labels: Tensor) -> Tensor:
    """Eq. 5: one minus the peak, inside the hole, of the tag that peaks lowest there."""
    return 1 - (maps * (labels == Region.TARGET)).amax(dim=(2, 3)).amin(dim=1)
