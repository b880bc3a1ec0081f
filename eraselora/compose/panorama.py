"""A 360° photo's left edge continues its right. It is filled turned, so that no hole lies on that seam."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter1d

from eraselora.values.scene import Instance, Mask, Pixels, Scene

FADE = 32  # pixels on each side of a seam over which a step is levelled


def best_turn(scene: Scene) -> int:
    """The columns to move the photo right by, so that the seam lies farthest from the thick of the mask."""
    marked = scene.mask.sum(axis=0)
    room = distance_transform_edt(np.tile(marked == marked.min(), 3)).reshape(3, -1)[1]
    return -int(room.argmax())


def rolled(array: np.ndarray, share: float) -> np.ndarray:
    """Moved right and around, by that share of its width."""
    return np.roll(array, round(share * array.shape[1]), axis=1)


def turned_scene(scene: Scene, columns: int) -> Scene:
    """All that a canvas reads of the scene, moved right and around."""
    if not columns:
        return scene

    turn = partial(rolled, share=columns / scene.mask.shape[1])

    def turn_any(array: np.ndarray | None) -> np.ndarray | None:
        return None if array is None else turn(array)

    return replace(
        scene,
        photo=replace(scene.photo, rgb=turn(scene.photo.rgb), alpha=turn_any(scene.photo.alpha)),
        mask=turn(scene.mask),
        completion=turn_any(scene.completion),
        shadow=turn_any(scene.shadow),
        spared=turn_any(scene.spared),
        instances=[Instance(each.tag, turn(each.mask)) for each in scene.instances],
        surfaces=[Instance(each.tag, turn(each.mask)) for each in scene.surfaces],
    )


def level_seam(pixels: Pixels, changed: Mask) -> None:
    """For a hole that goes all the way round, as a tripod's does: its two ends meet halfway."""
    rows = np.flatnonzero(changed[:, 0] & changed[:, -1])
    step = pixels[rows, -1].astype(np.float32) - pixels[rows, 0]
    tone = gaussian_filter1d(step, 4, axis=0)
    for distance in range(min(FADE, pixels.shape[1] // 2)):
        # Detail is evened out over two pixels only, since further it would be drawn as streaks.
        shift = (tone * (1 - distance / FADE) + (step - tone) * max(0, 1 - distance / 2) / 2) / 2
        for column, sign in ((distance, 1), (-1 - distance, -1)):
            levelled = pixels[rows, column] + sign * shift * changed[rows, column, None]
            pixels[rows, column] = levelled.round().clip(0, 255)
