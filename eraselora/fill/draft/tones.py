"""How far a sharp fill may be bent towards the layout."""

import numpy as np

from eraselora.imaging.patchmatch import Features

LEAST, PER_ROUGHNESS = 1, 4  # grey levels


def tone_limit(roughness: Features) -> Features:
    """(H, W, 1). Texture hides a change of tone; on a flat surface it shows as the object's ghost."""
    return LEAST + PER_ROUGHNESS * roughness.mean(axis=2, keepdims=True, dtype=np.float32)
