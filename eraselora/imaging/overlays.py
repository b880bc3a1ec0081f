"""The three labels, drawn over the photo."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageColor

from eraselora.imaging.resize import proxy, resize
from eraselora.imaging.shapes import innermost, ring
from eraselora.values.scene import Mask, Pixels, Scene
from eraselora.values.sizes import resize_mask, size_of

# From Okabe and Ito's palette, which stays distinct under every common colour blindness.
COLOURS = {
    "target": "#D55E00",
    "non-target": "#0072B2",
    "background": "#F0E442",
    "shadow": "#009E73",
    "completion": "#CC79A7",
    "doubtful shadow": "#56B4E9",
}
# For the background tags, in their order. Paul Tol's bright and light schemes, which are as safe.
TAG_COLOURS = ("#4477AA", "#CCBB44", "#228833", "#EE6677", "#66CCEE", "#AA3377", "#EE8866", "#BBBBBB")


def tinted(pixels: Pixels, mask: Mask, colour: str, strength: float = 0.5) -> Pixels:
    tint = np.array(ImageColor.getrgb(colour))
    painted = pixels.copy()
    painted[mask] = pixels[mask] * (1 - strength) + tint * strength
    return painted


def outlined(pixels: Pixels, mask: Mask, colour: str) -> Pixels:
    """A tint with a white edge, so that regions can be told apart without colour too."""
    mask = resize_mask(mask, size_of(pixels))
    return tinted(tinted(pixels, mask, colour), ring(mask, max(1, max(mask.shape) / 500)), "white", 0.9)


def puzzle(photo: Pixels, maps: Sequence[np.ndarray], non_targets: Mask) -> Image.Image:
    """Each place in the colour of the tag whose map leads there. Where none does, the photo, faded."""
    picture = tinted(photo, np.ones(photo.shape[:2], bool), "white", 0.7)
    leader, covered = np.argmax(maps, axis=0), np.any(maps, axis=0)
    colours = np.array([ImageColor.getrgb(each) for each in TAG_COLOURS], np.uint8)
    picture[covered] = colours[leader[covered] % len(colours)]
    picture[covered & non_targets] = 0
    return Image.fromarray(picture)


def heat_map(photo: Pixels, values: np.ndarray) -> Image.Image:
    """Values from 0 to 1, from violet to yellow, over the photo at their size."""
    heat = cv2.applyColorMap((255 * values).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[..., ::-1]
    return Image.blend(Image.fromarray(resize(photo, size_of(values))), Image.fromarray(heat), 0.75)


def additions(scene: Scene) -> list[tuple[Mask, str]]:
    """What will be changed beyond the user's own mask, and what is offered."""
    every = (
        (scene.doubtful_shadow, "doubtful shadow"),
        (scene.shadow, "shadow"),
        (scene.completion, "completion"),
    )
    return [(mask, group) for mask, group in every if mask is not None and mask.any()]


def breakdown(scene: Scene, zoom: int = 1) -> Image.Image:
    plain = proxy(scene.photo.rgb).repeat(zoom, axis=0).repeat(zoom, axis=1)
    pixels, off = (
        tinted(plain, np.ones(plain.shape[:2], bool), COLOURS["background"], 0.18),
        scene.switched_off,
    )
    for surface in scene.surfaces:
        mask = resize_mask(surface.mask, size_of(plain))
        pixels = tinted(tinted(pixels, mask & (surface in off), "black", 0.6), ring(mask, 1), "white", 0.7)
    regions = [(each.mask, "non-target") for each in scene.excluded]
    for mask, group in [*regions, *additions(scene), (scene.mask, "target")]:
        mask = resize_mask(mask, size_of(plain))
        pixels = outlined(np.where(mask[..., None], plain, pixels), mask, COLOURS[group])
    return Image.fromarray(pixels)


def places(scene: Scene) -> list[tuple[str, float, float]]:
    """Each surface's tag and roomiest point, in shares of the photo's width and height."""
    points = ((each, innermost(each.mask)) for each in scene.surfaces if each.mask.any())
    return [(each.tag, x / each.mask.shape[1], y / each.mask.shape[0]) for each, (x, y, _) in points]
