"""Outlining the surfaces around the target, such as sky, grass and a wall."""

import colorsys
import math

import cv2
import numpy as np

from eraselora.analyse.appearance import Appearance
from eraselora.analyse.locators.sam2 import Segmenter
from eraselora.imaging.interpolate import blur
from eraselora.imaging.shapes import area, distance_to, innermost, share, without_specks
from eraselora.values.scene import Mask, Pixels

MOST_SURFACES, MOST_PROMPTS = 3, 12
NEAR = 0.08  # of the photo, at least: the clean part that is nearest to the target
LEAST_NEAR, LEAST_SIZE = 0.08, 0.025  # a surface's share of that, and of the photo
NARROWEST = 0.015  # of the photo's side: no surface is looked for in a narrower gap
SAME_LOOK, SAME_COLOUR = 0.45, 20  # two pieces of one surface: their likeness, and their distance in Lab
_HUES = {15: "red", 45: "brown", 70: "yellow", 170: "green", 260: "blue", 330: "purple", 360: "red"}  # up to


def find_surfaces(photo: Pixels, hole: Mask, clean: Mask, known: Mask, segmenter: Segmenter) -> list[Mask]:
    """Parts of `clean` outside `known`. The one with most of the hole's surroundings comes first."""
    if not clean.any():
        return []
    distance, wanted = distance_to(hole), max(area(hole), NEAR * hole.size)
    near = clean & (distance <= np.quantile(distance[clean], min(1, wanted / area(clean))))
    pieces = _pieces(photo, clean & ~known, near, segmenter)
    surfaces = _joined(photo, pieces, Appearance(segmenter.grid(photo)))
    surfaces.sort(key=lambda each: -area(each & near))
    large = [each for each in surfaces if share(near, each) > LEAST_NEAR and each.mean() > LEAST_SIZE]
    # Clutter, such as fallen leaves, has no outline.
    return large[:MOST_SURFACES] if large or (clean & known).any() else [near]


def _pieces(photo: Pixels, clean: Mask, near: Mask, segmenter: Segmenter) -> list[Mask]:
    """What the segmenter outlines at the roomiest free places: those near the hole first, then any."""
    pieces, free, untried, side = [], clean.copy(), clean.copy(), math.sqrt(clean.size)
    for _ in range(MOST_PROMPTS):
        x, y, depth = innermost(untried & near if share(near, untried) > 2 * LEAST_NEAR else untried)
        if depth < NARROWEST * side:
            x, y, depth = innermost(untried)
        if depth < NARROWEST * side:
            break
        cv2.circle(untried.view(np.uint8), (x, y), round(1.5 * depth), 0, cv2.FILLED)
        if options := [each for each in segmenter.candidates(photo, x, y) if share(each, free) > 0.6]:
            smooth = blur(max(options, key=area).astype(np.float32), side / 200) > 0.5
            pieces.append(without_specks(smooth, (side / 25) ** 2) & free)
            free &= ~pieces[-1]
            untried &= free
    return [each for each in pieces if each.any()]


def _joined(photo: Pixels, pieces: list[Mask], appearance: Appearance) -> list[Mask]:
    """A shadow, a corner or something in front of it cuts one surface into several pieces."""
    surfaces: list[Mask] = []
    for piece in sorted(pieces, key=area, reverse=True):
        for surface in surfaces:
            apart = np.linalg.norm(_colour(photo, piece) - _colour(photo, surface))
            if apart < SAME_COLOUR and appearance.of(piece) @ appearance.of(surface) > SAME_LOOK:
                surface |= piece
                break
        else:
            surfaces.append(piece)
    return surfaces


def _colour(photo: Pixels, surface: Mask) -> np.ndarray:
    """In Lab, with lightness at half weight."""
    mean = np.array([[cv2.mean(photo, surface.view(np.uint8))[:3]]], np.float32) / 255
    return cv2.cvtColor(mean, cv2.COLOR_RGB2Lab)[0, 0] * (0.5, 1, 1)


def colour_name(photo: Pixels, surface: Mask) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*np.median(photo[surface], axis=0) / 255)
    if saturation * value < 0.1:
        return ("dark", "grey", "pale")[min(2, int(3 * value))]
    return next(name for end, name in _HUES.items() if 360 * hue <= end)
