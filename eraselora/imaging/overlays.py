"""The three labels, drawn over the photo."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.imaging.shapes import innermost, ring
from eraselora.values.scene import Mask, Pixels, Scene

# From Okabe and Ito's palette, which stays distinct under every common colour blindness.
COLOURS = {
    "target": "#D55E00",
    "non-target": "#0072B2",
    "background": "#F0E442",
    "shadow": "#009E73",
    "completion": "#CC79A7",
}


def tinted(pixels: Pixels, mask: Mask, colour: str, strength: float = 0.5) -> Pixels:
    tint = np.array(ImageColor.getrgb(colour))
    painted = pixels.copy()
    painted[mask] = pixels[mask] * (1 - strength) + tint * strength
    return painted


def outlined(pixels: Pixels, mask: Mask, colour: str) -> Pixels:
    """A tint with a white edge, so that regions can be told apart without colour too."""
    mask = resize_mask(mask, size_of(pixels))
    return tinted(tinted(pixels, mask, colour), ring(mask, max(1, max(mask.shape) / 500)), "white", 0.9)


def additions(scene: Scene) -> list[tuple[Mask, str]]:
    """What will be changed beyond the user's own mask."""
    both = ((scene.shadow, "shadow"), (scene.completion, "completion"))
    return [(mask, group) for mask, group in both if mask is not None and mask.any()]


def breakdown(scene: Scene, zoom: int = 1) -> Image.Image:
    plain = proxy(scene.photo.rgb).repeat(zoom, axis=0).repeat(zoom, axis=1)
    pixels = tinted(plain, np.ones(plain.shape[:2], bool), COLOURS["background"], 0.18)
    regions = [(each.mask, "non-target") for each in scene.excluded]
    for mask, group in [*regions, *additions(scene), (scene.mask, "target")]:
        mask = resize_mask(mask, size_of(plain))
        pixels = outlined(np.where(mask[..., None], plain, pixels), mask, COLOURS[group])
    return Image.fromarray(pixels)


def numbered_breakdown(scene: Scene) -> Image.Image:
    """With each non-target's number at its thickest point."""
    picture = breakdown(scene)
    pen, size = ImageDraw.Draw(picture), max(11, max(picture.size) // 40)
    for number, instance in enumerate(scene.excluded, 1):
        x, y, _ = innermost(resize_mask(instance.mask, picture.size))
        pen.text(
            (x, y), str(number), "white", anchor="mm", font_size=size, stroke_width=2, stroke_fill="black"
        )
    return picture
