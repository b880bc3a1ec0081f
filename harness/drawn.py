"""Pictures with known answers."""

import io

import numpy as np
from PIL import Image

from eraselora.values.scene import Instance, Photo, Scene

RED, TIE = (230, 20, 20), (120, 10, 60)


def disc(shape, x, y, radius):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return (columns - x) ** 2 + (rows - y) ** 2 <= radius**2


def block(shape, left, top, right, bottom):
    mask = np.zeros(shape[:2], bool)
    mask[top:bottom, left:right] = True
    return mask


def meadow(shape=(96, 128), seed=0):
    """Grainy grass under a grainy sky; nothing in it is red."""
    pixels = np.full((*shape, 3), (60, 150, 70))
    pixels[: shape[0] // 3] = (110, 170, 230)
    return (pixels + np.random.default_rng(seed).integers(-8, 9, (*shape, 1))).astype(np.uint8)


def balls(shape=(96, 128)):
    """A scene with two red balls on the meadow, the left one masked."""
    height, width = shape
    left, right = (disc(shape, width * x, height * 0.62, height / 7) for x in (0.3, 0.72))
    pixels = meadow(shape)
    pixels[left | right] = RED
    return Scene(Photo(pixels), left, ["ball"], ["ball"], ["grass", "blue sky"], [Instance("ball", right)])


def up_to_the_sky(mask):
    """The mask, with a strip from it into the meadow's sky, so that both surfaces adjoin it."""
    rows, columns = (each.mean().round().astype(int) for each in np.nonzero(mask))
    return mask | block(
        mask.shape, columns - len(mask) // 24, len(mask) // 8, columns + len(mask) // 24, rows
    )


def is_red(pixels):
    return pixels[..., 0].astype(int) - pixels[..., 1] > 40


def encoded(pixels, format="PNG", **options):
    Image.fromarray(pixels).save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def decoded(content):
    return np.asarray(Image.open(io.BytesIO(content)))
