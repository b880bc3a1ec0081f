"""Taking a shadow or a reflection off the ground while keeping the ground's own texture."""

import math

import cv2
import numpy as np

from eraselora.imaging.interpolate import blur_within, spread
from eraselora.imaging.light import BLACK, WORKING_SIZE, fit_ground
from eraselora.imaging.resize import resize, resize_labels
from eraselora.imaging.shapes import Box, area, distance_to, grow, pieces, ring
from eraselora.values.scene import Labels, Mask, Pixels, Region
from eraselora.values.sizes import resize_mask, size_of

FAINT = 0.1  # a gain below this is always enough
MAX_GAIN = 1.1  # in logarithms; beyond it, there is more noise than texture to bring back


def relight(photo: Pixels, labels: Labels, shadow: Mask) -> Mask:
    """Brighten `photo` in place where `shadow` is. Returns the part that must be filled instead."""
    too_dark = np.zeros_like(shadow)
    if not shadow.any():
        return too_dark
    extent = math.sqrt(max(area(labels == Region.TARGET.value), area(shadow)))
    window = Box.around(shadow).padded(round(extent), size_of(photo))
    scale = min(1, WORKING_SIZE / extent, 640 / max(window.size))
    size = (max(1, round(window.size[0] * scale)), max(1, round(window.size[1] * scale)))
    pixels, shaded = resize(photo[window.slices], size), resize_mask(shadow[window.slices], size)
    usable = resize_labels(labels[window.slices], size) == Region.BACKGROUND

    gain, left = np.zeros(pixels.shape, np.float32), shaded.copy()
    for piece in pieces(shaded, 12):
        ground = fit_ground(pixels, ring(piece, 6) & ~shaded, usable, shaded)
        if ground is None:
            continue
        stain = ground.stain
        if (rim := ring(piece, 6) & ~shaded & ground.surface).any():
            stain -= (
                spread(blur_within(stain, rim, 4), rim) / 2
            )  # the rim is truer than the fit, but half in shade
        smooth = blur_within(stain, piece & usable, max(1, extent * scale / 16))
        fade = np.clip(distance_to(~(shaded | ~usable)) / 3, 0, 1)[..., None]
        near = grow(piece, 1)
        gain[near] = (smooth * fade).clip(-MAX_GAIN, MAX_GAIN)[near]
        # A hard edge or a black core is more than a smooth gain can undo.
        remains = np.abs(stain - gain).max(axis=2) > max(0.05, 3 * ground.noise)
        remains &= piece & ground.surface & (np.abs(smooth).max(axis=2) > FAINT)
        black = piece & usable & (stain.mean(axis=2) > MAX_GAIN)
        left[piece] = grow(black | remains & ~grow(usable & ~ground.surface, 3), 2)[piece]

    inside = shadow[window.slices]
    factors = np.exp(cv2.resize(gain, window.size)[inside])
    photo[window.slices][inside] = (
        ((photo[window.slices][inside] + np.float32(BLACK)) * factors - BLACK).clip(0, 255).round()
    )
    too_dark[window.slices] = resize_mask(left, window.size) & inside
    return too_dark
