"""The ground around a place, and how bright it would be with nothing to shade it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.interpolate import blur, blur_within
from eraselora.imaging.shapes import area, grow, ring, share
from eraselora.values.scene import Mask, Pixels

WORKING_SIZE = 64  # of what casts a shadow, as the square root of its area
BLACK = 8  # added before taking logarithms, so that noise in the dark stays small
TINT, TINT_LEVELS = 0.11, 7  # how far shade moves a colour from its hue: a share of it, and grey levels
SAME_TEXTURE = 2.5  # the most that fine contrast differs by, inside and beside a shadow
LEAST_SAMPLES, MOST_SAMPLES = 20, 5000
Field = NDArray[np.float32]


def logarithm(pixels: np.ndarray) -> Field:
    """Light multiplies, so in logarithms a shadow is a subtraction."""
    return np.log(pixels.astype(np.float32) + BLACK)


def texture(pixels: Pixels) -> Field:
    """Fine contrast, which shade leaves as it is and another object does not."""
    grey = logarithm(pixels).mean(axis=2)
    return np.abs(grey - blur(grey, 1))


def same_texture(pixels: Pixels, shaded: Mask, lit: Mask) -> bool:
    """Whether the ground's fine contrast goes on through a shaded place. The edge is left out."""
    detail, edge = texture(pixels), grow(shaded, 3) & grow(~shaded, 4)
    places = shaded & ~edge, ring(shaded, 8) & ~edge & ~grow(~lit, 3)
    if not all(each.any() for each in places):
        return True
    within, beside = (np.median(detail[each]) + 0.004 for each in places)
    return bool(1 / SAME_TEXTURE < within / beside < SAME_TEXTURE)


@dataclass(frozen=True)
class Ground:
    """`lit` is (H, W, 3) in logarithms; `seen` is the photo in the same terms, lightly smoothed."""

    surface: Mask  # the pixels of the ground's hue, however bright
    lit: Field
    seen: Field
    noise: float  # how far the unshaded surface strays from `lit`

    @property
    def stain(self) -> Field:
        return self.lit - self.seen

    @cached_property
    def darkness(self) -> Field:
        """(H, W, 1). A channel counts by its light: the blue of grass is too dark to show shade."""
        light = np.exp(self.lit - self.lit.max(axis=2, keepdims=True))
        return np.average(self.stain, axis=2, weights=light, keepdims=True).astype(np.float32)


def fit_ground(pixels: Pixels, place: Mask, usable: Mask, shaded: Mask) -> Ground | None:
    """A smooth fit to what has the hue of `place`, outside `shaded`. None if the place has no one hue."""
    colours, place = blur_within(pixels, usable, 1), place & usable
    if area(place) < LEAST_SAMPLES:
        return None
    hue = np.median(colours[place], axis=0) + 1
    along = colours @ (hue := hue / np.linalg.norm(hue))
    surface = usable & (np.linalg.norm(colours - along[..., None] * hue, axis=2) < TINT * along + TINT_LEVELS)
    if share(place, surface) < 0.5 or area(fitted := surface & ~shaded) < LEAST_SAMPLES:
        return None

    places = np.indices(place.shape, np.float32)
    y, x = (places - places[:, place].mean(axis=1)[:, None, None]) / WORKING_SIZE
    terms, seen = np.dstack([np.ones_like(x), x, y, x * x, y * y]), logarithm(colours)
    sampled = tuple(each[:: 1 + len(each) // MOST_SAMPLES] for each in np.nonzero(fitted))
    samples, values = terms[sampled], seen[sampled]
    nearness = np.exp(-np.square(x[sampled] / 1.5) - np.square(y[sampled])) + 1e-6
    error, noise = np.zeros(len(values), np.float32), 1.0
    for _ in range(12):
        # Dark outliers are what we are looking for, so they lose their say sooner than bright ones.
        weights = nearness / (1 + np.square(error / (noise * np.where(error < 0, 1, 2)))) ** 2
        normal = samples.T @ (samples * weights[:, None]) + np.diag([0, 1, 1, 4, 4]) * 1e-3 * weights.sum()
        fit = np.linalg.solve(normal, samples.T @ (values * weights[:, None]))
        error = (values - samples @ fit).mean(axis=1)
        noise = 0.005 + 1.48 * float(np.quantile(np.abs(error), 0.5, weights=nearness, method="inverted_cdf"))
    return Ground(surface, (terms @ fit).astype(np.float32), seen, noise)
