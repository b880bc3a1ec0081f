"""Splitting the clean background into its few surfaces, such as sky, grass and a wall."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from eraselora.imaging.interpolate import blur, spread
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import Box, area, distance_to, innermost
from eraselora.values.scene import Instance, Mask, Pixels
from eraselora.values.sizes import size_of

MOST_SURFACES = 3
GRID = 32
COLOUR_WEIGHT = 1 / 40  # of a step in Lab, beside features of length 1
DISTINCT = 0.45  # Ward's distance between two surfaces, for each cell of the background
LEAST_SHARE = 0.06  # of the background
_HUES = {15: "red", 45: "brown", 70: "yellow", 170: "green", 260: "blue", 330: "purple", 360: "red"}  # up to


def find_surfaces(photo: Pixels, features: np.ndarray, clean: Mask) -> list[Mask]:
    """They cover the whole photo, and run on behind what is not `clean`. `features` is a (H, W, C) grid."""
    cells = resize(clean.astype(np.float32), (GRID, GRID)) > 0.8
    if area(cells) < 2:
        return []
    rows, columns = ((np.arange(GRID) + 0.5) * side / GRID for side in features.shape[:2])
    looks = features[np.ix_(rows.astype(int), columns.astype(int))][cells]
    looks -= looks.mean(axis=0)
    colours = cv2.cvtColor(resize(photo, (GRID, GRID)) / np.float32(255), cv2.COLOR_RGB2Lab)[cells]
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-9
    tree = linkage(np.hstack([looks, COLOUR_WEIGHT * colours]), "ward")
    count = min(MOST_SURFACES, 1 + area(tree[:, 2] > DISTINCT * np.sqrt(area(cells))))

    votes = np.zeros((GRID, GRID, MOST_SURFACES), np.float32)
    votes[cells, fcluster(tree, count, "maxclust") - 1] = 1
    numbers = cv2.resize(blur(spread(votes, cells), 0.7), size_of(photo)).argmax(axis=2)
    return [each for number in range(count) if (clean & (each := numbers == number)).any()]


def around(hole: Mask, surfaces: Sequence[Instance], clean: Mask) -> list[Instance]:
    """The large ones' clean parts. Those that most of the hole's surroundings belong to come first."""
    parts, nearness = (
        (Instance(each.tag, each.mask & clean) for each in surfaces),
        1 / (1 + distance_to(hole)),
    )
    large = [each for each in parts if area(each.mask) > LEAST_SHARE * area(clean)]
    return sorted(large, key=lambda each: -nearness[each.mask].sum())


def crop_of(photo: Pixels, surface: Mask) -> Pixels:
    """A square around its roomiest place, with enough beyond it to tell a floor from a wall."""
    x, y, depth = innermost(surface)
    side = max(round(3 * depth), min(surface.shape) // 3, 1)
    return photo[Box(x, y, x + 1, y + 1).squared(side, size_of(photo)).slices]


def by_colour(photo: Pixels, surface: Mask) -> str:
    """A name that cannot be wrong, for a surface that the reasoner is unsure of."""
    hue, saturation, value = colorsys.rgb_to_hsv(*np.median(photo[surface], axis=0) / 255)
    if saturation * value < 0.1:
        return f"{('dark', 'grey', 'pale')[min(2, int(3 * value))]} surface"
    return f"{next(name for end, name in _HUES.items() if 360 * hue <= end)} surface"
