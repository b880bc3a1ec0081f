"""Taking a shadow or a reflection off the ground while keeping the ground's own texture."""

import math

import cv2
import numpy as np

from eraselora.imaging.interpolate import blur_within, spread
from eraselora.imaging.light import BLACK, WORKING_SIZE, fit_ground
from eraselora.imaging.resize import resize, resize_labels
from eraselora.imaging.shapes import Box, area, distance_to, grow, pieces, ring, share, without_specks
from eraselora.values.scene import Labels, Mask, Pixels, Region
from eraselora.values.sizes import fitted, resize_mask, size_of

FAINT = 0.1  # a gain below this is always enough
MAX_GAIN = 1.1  # in logarithms; beyond it, there is more noise than texture to bring back
HARD_GAINS = 0.35, 1.5  # in sunlight. A fainter shadow is soft, though the ground's pattern gives it edges
EDGE_SIZE = 2 * WORKING_SIZE  # at which a hard shadow's edge is placed
SHARP = 0.75  # of a hard shadow's darkness lies in the step at its edge


def relight(photo: Pixels, labels: Labels, shadow: Mask) -> Mask:
    """Brighten `photo` in place where `shadow` is. Returns the part that must be filled instead."""
    extent, soft = math.sqrt(max(area(labels == Region.TARGET.value), area(shadow))), shadow.copy()
    for piece in pieces(shadow, 6) if shadow.any() else ():
        window = Box.around(piece).padded(round(extent / 4), size_of(photo)).slices
        if _relight_hard(photo[window], piece[window], labels[window] == Region.BACKGROUND, extent):
            soft &= ~piece
    return _relight_soft(photo, labels, soft, extent) if soft.any() else soft


def _relight_hard(photo: Pixels, shadow: Mask, usable: Mask, extent: float) -> bool:
    """If the shadow is one even step with a sharp edge, divide that step out. Says whether it was."""
    size = fitted(size_of(photo), round(max(shadow.shape) * min(1, EDGE_SIZE / extent)))
    shaded, usable = resize_mask(shadow, size), resize_mask(usable, size)
    if not (rim := ring(shaded, 5) & usable).any() or not (shaded := shaded & usable).any():
        return False
    light = np.log1p(resize(photo, size).astype(np.float32))
    darkness = blur_within(spread(blur_within(light, rim, 3), rim) - light, usable, 1.5).mean(axis=2)
    core = shaded & (darkness > np.quantile(darkness[shaded], 0.7) / 2)
    core = shaded & without_specks(core, 0.02 * area(core))
    depth = distance_to(usable & ~core)
    within = core & (depth <= 6) & (depth >= min(2.5, 0.7 * float(depth[core].max(initial=0))))
    beyond = ring(core, 5) & usable & ~grow(core, 2)
    is_contact = share(core, grow(~usable, EDGE_SIZE / 12)) > 0.7
    if is_contact or not (within.any() and beyond.any()):
        return False
    step = np.median((spread(light, beyond) - light)[within], axis=0)
    if step.min() < HARD_GAINS[0] or not SHARP * np.median(darkness[core]) < step.mean() < HARD_GAINS[1]:
        return False
    gain = blur_within(core[..., None], usable, 0.7) * step
    # The edge is never found exactly, so the brightness along it is taken from both sides.
    seam = grow(core, 2) & grow(usable & ~core, 2)
    if (sides := usable & ~seam).any():
        even = spread(blur_within(light + gain, sides, 1), sides)
        gain[seam] += (even - blur_within(light + gain, usable, 0.7))[seam]
    factors = np.exp(cv2.resize(gain, size_of(photo))[shadow])
    photo[shadow] = ((photo[shadow] + np.float32(1)) * factors - 1).clip(0, 255).round()
    return True


def _relight_soft(photo: Pixels, labels: Labels, shadow: Mask, extent: float) -> Mask:
    too_dark = np.zeros_like(shadow)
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
