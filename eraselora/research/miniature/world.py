"""A drawn world with known truth: a herd of look-alikes in front of named surfaces.

Animals stand in rows with few gaps, so a model of this world expects one more in any hole.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

SIZE = 64
SUPERSAMPLING = 4
HERD_SHARE = 0.85  # of the training scenes; the rest are empty land
OCCUPANCY = 0.9  # of the places in a herd

Colour = tuple[int, int, int]
Box = tuple[float, float, float, float]

SKIES = {"blue sky": (120, 180, 235), "golden sky": (235, 190, 105), "violet sky": (135, 115, 195)}
DISTANCES = {"deep sea": (35, 95, 170), "dark forest": (35, 105, 70), "grey hills": (110, 125, 145)}
GROUNDS = {
    "green grass": (90, 165, 70),
    "dry grass": (160, 165, 75),
    "yellow sand": (205, 175, 110),
    "brown field": (140, 105, 65),
}


@dataclass(frozen=True)
class Species:
    """Ellipses (left, top, right, bottom) around the point between the feet, facing right."""

    coat: Colour
    trim: Colour
    coat_parts: tuple[Box, ...]
    trim_parts: tuple[Box, ...]


_LEGS = ((-4.2, -4.5, -2.4, 0), (0.8, -4.5, 2.6, 0))
SPECIES = {
    "sheep": Species(
        (248, 248, 244),
        (35, 30, 35),
        ((-6.5, -9, -1, -3), (-4, -10, 2, -2.5), (-1, -9.2, 4, -3)),
        (*_LEGS, (2.5, -10, 6.8, -5.8)),
    ),
    "pig": Species(
        (255, 170, 200),
        (215, 90, 140),
        ((-6.5, -9.5, 4, -2.2), (1, -9, 6, -3.5)),
        (*_LEGS, (4.6, -7.2, 7, -4.4), (1.5, -10.5, 3.8, -7.5)),
    ),
    "hen": Species(
        (220, 40, 35),
        (255, 235, 60),
        ((-5, -8, 4, -1.8), (1, -11, 5, -5), (-6.5, -10.5, -3, -4.5)),
        ((-1.8, -3, 0.2, 0), (4.2, -9.6, 7, -7.6)),
    ),
}


@dataclass(frozen=True)
class Drawing:
    """`image` and `empty` are uint8 (SIZE, SIZE, 3); `animals` holds one bool outline each."""

    image: NDArray[np.uint8]
    empty: NDArray[np.uint8]
    animals: list[NDArray[np.bool_]]
    species: str
    surfaces: list[str]


def draw(rng: np.random.Generator, *, herd: bool = True) -> Drawing:
    """One random scene, with and without its animals."""
    empty, surfaces, ground_line = _landscape(rng)
    name = str(rng.choice(list(SPECIES), p=[0.5, 0.25, 0.25]))
    facing = int(rng.choice([-1, 1]))
    image: np.ndarray = empty.astype(np.float32)
    animals = []
    for x, y in _places(rng, ground_line) if herd else []:
        sprite = _sprite(SPECIES[name], x, y, facing)
        cover = sprite[..., 3:] / 255
        image = image * (1 - cover) + sprite[..., :3] * cover
        animals.append(cover[..., 0] > 0.1)
    return Drawing(image.round().astype(np.uint8), empty, animals, name, surfaces)


def _landscape(rng: np.random.Generator) -> tuple[NDArray[np.uint8], list[str], float]:
    y, x = np.mgrid[:SIZE, :SIZE].astype(np.float32)

    def wave(along: NDArray[np.float32], period: float) -> NDArray[np.float32]:
        return np.sin(2 * np.pi * (along / period + rng.random()))

    def surface(palette: dict[str, Colour], shading: NDArray[np.float32]) -> NDArray[np.float64]:
        surfaces.append(str(rng.choice(list(palette))))
        return np.add(palette[surfaces[-1]], rng.uniform(-14, 14, 3)) + shading[..., None]

    def cover(below: NDArray[np.float32] | float, paint: NDArray[np.float64]) -> NDArray[np.float64]:
        share = np.clip(y - below + 0.5, 0, 1)[..., None]
        return land * (1 - share) + paint * share

    surfaces: list[str] = []
    ground_line = rng.uniform(22, 32)
    land = surface(SKIES, (y - 12) * 0.9)
    if rng.random() < 0.6:
        paint = surface(DISTANCES, 4 * wave(y, 7))
        relief = 0 if surfaces[-1] == "deep sea" else 2.2 * wave(x, rng.uniform(22, 44))
        land = cover(ground_line - rng.uniform(8, 12) + relief, paint)
    furrows = 6 * wave(y + rng.uniform(-0.2, 0.2) * x, rng.uniform(9, 13))
    land = cover(ground_line, surface(GROUNDS, furrows - (y - 44) * 0.5))
    return land.clip(0, 255).round().astype(np.uint8), surfaces, ground_line


def _places(rng: np.random.Generator, ground_line: float) -> list[tuple[float, float]]:
    """Rows start anywhere, so that no place is safe from animals, as in real photos."""
    gap, back = rng.uniform(18, 23), ground_line + rng.uniform(2, 14)
    return [
        (x + rng.uniform(-1, 1), feet + rng.uniform(-2, 2))
        for feet in np.arange(back, SIZE + 4, rng.uniform(15, 21))
        for x in np.arange(rng.uniform(-3, gap - 3), SIZE + 3, gap)
        if rng.random() < OCCUPANCY
    ]


def _sprite(species: Species, x: float, y: float, facing: int) -> NDArray[np.float32]:
    """RGBA (SIZE, SIZE, 4) with one animal standing at (x, y)."""
    layer = Image.new("RGBA", (SIZE * SUPERSAMPLING,) * 2)
    pen = ImageDraw.Draw(layer)
    for colour, parts in ((species.coat, species.coat_parts), (species.trim, species.trim_parts)):
        for left, top, right, bottom in parts:
            left, right = sorted((facing * left, facing * right))
            box = (x + left, y + top, x + right, y + bottom)
            pen.ellipse([edge * SUPERSAMPLING for edge in box], fill=colour)
    return np.asarray(layer.reduce(SUPERSAMPLING), dtype=np.float32)
