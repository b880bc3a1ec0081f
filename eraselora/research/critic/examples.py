"""What the critic learns from: a random hole in a photo, filled in good and bad ways."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from eraselora.compose.canvas import Canvas
from eraselora.fill.draft.gaps import Gap, find_gaps
from eraselora.fill.draft.layout import VIEWS, LayoutModel
from eraselora.fill.draft.sharpeners import LARGE_PIECES, PATCHES, SMALL_PIECES, WITHOUT_A_LAYOUT
from eraselora.imaging.interpolate import blur
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import distance_to, ring
from eraselora.models.close_ups import CloseUp
from eraselora.research.blobs import blob, waves
from eraselora.values.scene import Pixels, Region
from eraselora.values.sizes import Size, size_of

HOLE_SHARES = 0.015, 0.5  # of the photo
BESIDE_AN_OBJECT = 0.3  # of the holes: part of their surroundings is excluded, as in a real erase
# How much each kind of example counts.
WEIGHTS = {"truth": 3, "distorted": 2, "blur": 1, "fill": 1, "clone": 0.5, "nonsense": 0.5}


@dataclass(frozen=True, eq=False)
class FilledHole:
    """`pictures` are close-ups, each with its kind. The first is the photo itself."""

    close_up: CloseUp
    kinds: list[str]
    pictures: list[Pixels]


def fill_random_hole(
    photo: Pixels, stranger: Pixels, layout: LayoutModel | None, random: Generator
) -> FilledHole:
    """`stranger` is another photo, to paste from."""
    canvas = Canvas(photo, _random_labels(size_of(photo), random), thin_marks=False)
    (gap,) = find_gaps(canvas)
    window, seed = gap.window, int(random.integers(2**31))
    truth = resize(photo[gap.box.slices], size := size_of(window.labels))
    guide = layout.lay_out(window, VIEWS) if layout else window.pixels
    nonsense = resize(stranger, size), random.integers(0, 256, truth.shape), random.integers(0, 256, 3)
    sharpeners = PATCHES, SMALL_PIECES, LARGE_PIECES, WITHOUT_A_LAYOUT
    shift = (random.uniform(0.2, 0.8, 2) * truth.shape[:2]).astype(int)
    finish = random.random() < 0.5  # the ranking sees fills without their grain, and `rate` with it
    with ThreadPoolExecutor() as pool:
        contents = [
            ("distorted", _distorted(truth, gap, random)),
            ("blur", guide),
            *(("fill", each) for each in pool.map(lambda sharpen: sharpen(window, guide, seed), sharpeners)),
            ("clone", np.roll(truth, shift, (0, 1))),
            ("nonsense", nonsense[random.integers(len(nonsense))]),
        ]
        fills = ([gap.fill(window.filled(content))] for _, content in contents)
        pasted = list(pool.map(partial(canvas.paste, finish=finish), fills))
    close_up = CloseUp.around(gap.hole.opacity > 0, gap.hole.box, canvas.size)
    return FilledHole(
        close_up, ["truth", *(kind for kind, _ in contents)], [close_up.of(each) for each in (photo, *pasted)]
    )


def _random_labels(size: Size, random: Generator) -> np.ndarray:
    share = math.exp(random.uniform(*np.log(HOLE_SHARES)))
    hole = blob(size, random.uniform(0.08, 0.92, 2) * size, share, random)
    labels = np.full(hole.shape, Region.BACKGROUND, np.uint8)
    if random.random() < BESIDE_AN_OBJECT:
        centre = np.flip(random.choice(np.argwhere(ring(hole, 4))))
        labels[blob(size, centre, random.uniform(0.03, 0.25), random)] = Region.NON_TARGET
    labels[hole] = Region.TARGET
    return labels


def _distorted(truth: Pixels, gap: Gap, random: Generator) -> np.ndarray:
    """Bent and blotched towards the hole's middle. It stands for a network's picture: flawed, but no copy."""
    size, depth = size_of(truth), distance_to(~gap.window.hole)
    depth, scale = np.sqrt(depth / depth.max()), max(gap.hole.box.size) * size[0] / gap.box.size[0]
    bend, count = random.uniform(0.01, 0.05) * scale * depth, int(random.integers(8, 24))
    rows, columns = (each + bend * waves(size, count, random) for each in np.indices(depth.shape, np.float32))
    bent = cv2.remap(
        truth, np.float32(columns), np.float32(rows), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    return (
        blur(bent, random.uniform(0.3, 1.3))
        + (random.uniform(0, 9) * depth * waves(size, 10, random))[..., None]
    )
