"""The surface that a target stands on, and how bright it would be without the target."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.interpolate import blur_within
from eraselora.imaging.shapes import Box, area, ring
from eraselora.values.scene import Mask, Pixels

BLACK = 8  # added before taking logarithms, so that noise in the dark stays small
SAME_COLOUR = 0.14  # distance in log chromaticity
Field = NDArray[np.float32]


def logarithm(pixels: Pixels) -> Field:
    """Light multiplies, so in logarithms a shadow is a subtraction."""
    return np.log(pixels.astype(np.float32) + BLACK)


def chromaticity(logs: Field) -> Field:
    return logs - logs.mean(axis=-1, keepdims=True)


def foot_of(target: Mask, width: float, height: float = 1 / 3) -> Mask:
    """The band around the target's lowest part, where it meets the ground."""
    box, foot = Box.around(target), ring(target, width)
    foot[: box.bottom - round(height * box.size[1])] = False
    return foot


@dataclass(frozen=True)
class Ground:
    """`lit` is (H, W, 3) in logarithms; `seen` is the photo in the same terms, lightly smoothed."""

    surface: Mask
    lit: Field
    seen: Field
    noise: float  # how far the unshaded surface strays from `lit`

    @property
    def darkness(self) -> Field:
        return (self.lit - self.seen).mean(axis=2)


def fit_ground(pixels: Pixels, foot: Mask, usable: Mask, size: float, shaded: Mask) -> Ground | None:
    """A smooth fit, near `foot`, to the pixels of its colour. `size` is the target's, in pixels."""
    seen = blur_within(logarithm(pixels), usable, max(1, size / 40))
    colours, foot = chromaticity(seen), foot & usable
    if area(foot) < 20:
        return None
    colour = np.median(colours[foot], axis=0)
    # Strong colours shift more between light and shade, and deep shade shifts them most.
    depth = np.clip(np.median(seen[foot]) - seen.mean(axis=2), 0, 1.5)
    tolerance = SAME_COLOUR + 0.3 * np.linalg.norm(colour) + 0.08 * depth + 0.3 * (depth > 1.2)
    surface = usable & (np.linalg.norm(colours - colour, axis=2) < tolerance)
    if area(surface & foot) < 0.4 * area(foot) or area(fitted := surface & ~shaded) < 20:
        return None

    rows, columns = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in foot.shape), indexing="ij")
    foot_row, foot_column = rows[foot].mean(), columns[foot].mean()
    x, y = (columns - foot_column) / size, (rows - foot_row) / size
    terms = np.stack([np.ones_like(x), x, y, x * x, y * y], axis=2)
    samples, values = terms[fitted], seen[fitted]
    nearness = np.exp(-np.square(x[fitted] / 1.5) - np.square(y[fitted] / 0.9)) + 1e-6
    error = np.zeros(len(values), np.float32)
    noise = 1.0
    for _ in range(12):
        # Dark outliers are what we are looking for, so they lose their say sooner than bright ones.
        weights = nearness / (1 + np.square(error / (noise * np.where(error < 0, 1.0, 2.0)))) ** 2
        normal = samples.T @ (samples * weights[:, None]) + np.diag([0, 1, 1, 4, 4]) * 1e-3 * weights.sum()
        fit = np.linalg.solve(normal, samples.T @ (values * weights[:, None]))
        error = (values - samples @ fit).mean(axis=1)
        noise = max(
            0.01, 1.48 * float(np.quantile(np.abs(error), 0.5, weights=nearness, method="inverted_cdf"))
        )
    return Ground(surface, (terms @ fit).astype(np.float32), seen, noise)


def texture(logs: Field) -> Field:
    """Fine contrast, which shade leaves as it is and another object does not."""
    grey = logs.mean(axis=2)
    return np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1))
