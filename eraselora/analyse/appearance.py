"""How alike two parts of a photo look, in the segmenter's image features."""

import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.resize import resize
from eraselora.models.close_ups import unit
from eraselora.values.scene import Mask
from eraselora.values.sizes import size_of


class Appearance:
    def __init__(self, features: NDArray[np.float32], usual: Mask | None = None) -> None:
        """`features` is a (H, W, channels) grid. What they all share within `usual` is taken out."""
        self.size = size_of(features)
        weights = np.ones(features.shape[:2], np.float32) if usual is None else self.cover(usual)
        self._features = features - np.tensordot(weights, features, 2) / (weights.sum() + 1e-9)

    def cover(self, mask: Mask) -> NDArray[np.float32]:
        """How much of each cell of the grid the mask covers."""
        return resize(mask.astype(np.float32), self.size).clip(0, 1)

    def of(self, mask: Mask) -> NDArray[np.float32]:
        """A vector of length 1, so that the product of two is their likeness."""
        return unit(np.tensordot(self.cover(mask), self._features, 2))

    def likeness(self, vector: NDArray[np.float32]) -> NDArray[np.float32]:
        """Each cell's, from -1 to 1."""
        return unit(self._features) @ vector
