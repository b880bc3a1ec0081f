"""Erasing tasks in the drawn world, and judging the results against its truth."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eraselora.imaging.shapes import area, grow
from eraselora.research.miniature import world
from eraselora.values.scene import Instance, Mask, Photo, Pixels, Scene

CASE_STREAM = 1  # training draws from another stream of random numbers, so no case was trained on
LEAST_ANIMALS = 4
FOREIGN_DISTANCE = 25  # in RGB, from every colour of the true background at about that height
SLACK = 3  # rows that a horizon may be misplaced by
GHOST_AREA = 0.2  # of the erased animal's


@dataclass(frozen=True, eq=False)
class DrawnCase:
    """A scene with its true tags and labels. `truth` is the photo without the target."""

    scene: Scene
    truth: Pixels
    empty: Pixels
    target: Mask

    def has_ghost(self, pixels: Pixels) -> bool:
        """Whether the hole holds a fair part of an animal: a faded or misshapen one, or a mere silhouette."""
        # With a blurred copy, a soft edge between two surfaces counts as background too.
        backgrounds = np.stack([self.empty, cv2.GaussianBlur(self.empty, (0, 0), 2)])
        # A colour belongs only at its own height: the sky's, in the middle of the grass, is a ghost.
        nearby = sliding_window_view(
            np.pad(backgrounds, [(0, 0), (SLACK, SLACK), (0, 0), (0, 0)], "edge"), 2 * SLACK + 1, 1
        )
        rows, _ = np.nonzero(self.scene.mask)
        distances = np.linalg.norm(
            nearby[:, rows] - pixels[self.scene.mask].astype(np.float32)[:, None, :, None], axis=3
        )
        return area(distances.min(axis=(0, 2, 3)) > FOREIGN_DISTANCE) >= GHOST_AREA * area(self.target)

    def panned(self, pixels: int) -> "DrawnCase":
        """A later frame of the same scene, after the camera has turned to the right."""

        def moved(array: np.ndarray) -> np.ndarray:
            return np.concatenate([array[:, pixels:], array[:, : -pixels - 1 : -1]], axis=1)

        instances = [Instance(each.tag, moved(each.mask)) for each in self.scene.instances]
        scene = replace(
            self.scene,
            photo=Photo(moved(self.scene.photo.rgb)),
            mask=moved(self.scene.mask),
            instances=instances,
        )
        return DrawnCase(scene, moved(self.truth), moved(self.empty), moved(self.target))


def draw_case(number: int) -> DrawnCase:
    rng = np.random.default_rng([CASE_STREAM, number])
    while len((drawing := world.draw(rng)).animals) < LEAST_ANIMALS:
        pass
    others = list(drawing.animals)
    whole = [index for index, animal in enumerate(others) if area(animal) > 0.9 * max(map(area, others))]
    target = others.pop(rng.choice(whole))
    mask = grow(target, 1.5)
    scene = Scene(
        Photo(drawing.image),
        mask,
        target=[drawing.species],
        non_targets=[drawing.species],
        background=drawing.surfaces,
        instances=[Instance(drawing.species, animal) for animal in others],
        models={"labels": "the drawing's own"},
    )
    return DrawnCase(scene, np.where(mask[..., None], drawing.empty, drawing.image), drawing.empty, target)
