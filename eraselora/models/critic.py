"""The critic: a linear head on DINO's patch features, which says where a picture passes for a photograph."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit

from eraselora.formats.critic_head import CriticHead
from eraselora.imaging.resize import resize
from eraselora.models.close_ups import SIDE, Features, PatchValues, outside, relative, typicality, unit
from eraselora.models.loading import quick_precision
from eraselora.models.patch_features import PatchFeatures
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask, Pixels

LAYERS = 8  # of 12. Earlier ones see only texture, and later ones only what a thing is
# A flaw is noticed less in a patch that is like its surroundings: log odds for each unit of typicality.
BELONGING, USUAL_TYPICALITY = 6, 0.35


class CriticFeatures(PatchFeatures):
    """What the critic sees: a DINO without its last layers."""

    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__(name, device, layers=LAYERS)
        *_, last_norm = (each for each in self.model.modules() if isinstance(each, torch.nn.LayerNorm))
        last_norm.reset_parameters()  # its scales were learnt for the layer that is gone
        self.grid = SIDE // self.model.config.patch_size

    def features(self, close_ups: Sequence[Pixels]) -> Features:
        with quick_precision(self.model.device):
            return self.patches(close_ups).flatten(1, 2).numpy()

    def per_patch(self, mask: Mask) -> PatchValues:
        """How much of each patch a close-up's mask covers."""
        return resize(mask.astype(np.float32), (self.grid, self.grid)).ravel()


class Critic(CriticFeatures):
    def __init__(self, name: str, head: CriticHead, device: torch.device) -> None:
        super().__init__(name, device)
        if head.weight.shape != (self.model.config.hidden_size,):
            raise EraseError(
                f"The critic was trained on another ranker than {name}; "
                "make one with eraselora train-critic, and name it with --critic."
            )
        self.head = head

    def realism(self, features: Features, cover: PatchValues) -> PatchValues:
        """From 0 to 1: how well each patch passes for a photograph. `cover` is the hole's share of each."""
        patches = unit(centred := features - self.head.mean)
        belonging = BELONGING * (typicality(patches, patches[outside(cover)]) - USUAL_TYPICALITY)
        return expit(relative(centred, cover) @ self.head.weight + self.head.bias + belonging)
