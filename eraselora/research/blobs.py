"""Random shapes, for holes whose truth is known."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from eraselora.imaging.shapes import pieces
from eraselora.values.scene import Mask
from eraselora.values.sizes import Size


def blob(size: Size, centre: np.ndarray, share: float, random: Generator) -> Mask:
    """An ellipse with a ragged outline, covering about that share of the picture."""
    rows, columns = np.indices(size[::-1])
    stretch, radius = math.exp(random.uniform(-0.5, 0.5)), math.sqrt(share * math.prod(size))
    distance = np.hypot((columns - centre[0]) / stretch, (rows - centre[1]) * stretch) / radius
    distance += 0.13 * waves(size, int(random.integers(6, 16)), random)
    return pieces(distance <= np.quantile(distance, share), 1)[0]


def waves(size: Size, count: int, random: Generator) -> np.ndarray:
    return cv2.resize(random.standard_normal((count, count), np.float32), size, interpolation=cv2.INTER_CUBIC)
