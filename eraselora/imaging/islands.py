"""Removing what stands alone inside a region."""

import math

import numpy as np
from numpy.typing import NDArray
from skimage.morphology import reconstruction

from eraselora.imaging.interpolate import spread
from eraselora.imaging.shapes import Box, area, grow, ring
from eraselora.values.scene import Mask
from eraselora.values.sizes import size_of

NOTICEABLE = 8  # grey levels
LARGE = 0.1  # of the region
FOOT = 0.3  # of an island's width


def levelled(values: NDArray[np.float32], region: Mask) -> NDArray[np.float32]:
    """(H, W, channels) values without the region's large peaks and pits. What runs in from outside stays."""
    box, level = Box.around(region).padded(1, size_of(region)).slices, values.copy()
    if region[box].all():
        return values
    for plane in np.moveaxis(level[box], 2, 0):
        plane[:] = reconstruction(np.where(region[box], plane.min(), plane), plane, "dilation")
        plane[:] = reconstruction(np.where(region[box], plane.max(), plane), plane, "erosion")
    island = np.abs(values - level).max(axis=2) > NOTICEABLE
    if area(island) < LARGE * area(region):
        return values
    island = grow(island, FOOT * math.sqrt(area(island))) & region  # or its shape would stay as a plateau
    return np.where(island[..., None], spread(level, ring(island, 2)), level)
