"""Choosing among fills: the best looks like the clean background, and stays close to the layout."""

from collections.abc import Sequence

import numpy as np
import torch

from eraselora.compose.windows import Window
from eraselora.imaging.interpolate import blur
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import grow
from eraselora.models.loading import quick_precision
from eraselora.models.patch_features import PatchFeatures
from eraselora.values.scene import Mask, Pixels

SIDE = 168  # 224 takes nearly twice as long, and picks no better
CLEARANCE = 12  # pixels
STRAYING = 0.003  # of likeness, for each grey level that a fill strays from the layout


class Ranker(PatchFeatures):
    def ranked(self, window: Window, layout: Pixels, fills: Sequence[Pixels]) -> list[Pixels]:
        """Likeness alone would reward a clone, and closeness to the layout a blur."""
        if len(fills) == 1:
            return list(fills)
        scores = self.likeness(window, fills) - STRAYING * straying(window, layout, fills)
        return [fills[index] for index in np.argsort(-scores, kind="stable")]

    def likeness(self, window: Window, fills: Sequence[Pixels]) -> np.ndarray:
        """For each fill, the cosine between its mean feature and the clean background's."""
        with quick_precision(self.model.device):
            patches = self.patches([resize(fill, (SIDE, SIDE)) for fill in fills])
        side, tokens = patches.shape[1], patches.flatten(1, 2)

        def cover(region: Mask) -> torch.Tensor:
            square = resize(region.astype(np.float32), (SIDE, SIDE))
            return torch.tensor(resize(square, (side, side))).flatten()

        # Beside the hole, features describe the fill too, and would make a blot look like its surroundings.
        background = (cover(window.clean & ~grow(window.hole, CLEARANCE)) > 0.95).float()
        return torch.cosine_similarity(cover(window.hole) @ tokens, background @ tokens).numpy()


def straying(window: Window, layout: Pixels, fills: Sequence[Pixels]) -> np.ndarray:
    """For each fill, the root mean square of its broad difference from the layout."""
    differences = (blur(fill.astype(np.float32) - layout, 3)[window.hole] for fill in fills)
    return np.sqrt([np.square(difference).mean() for difference in differences])
