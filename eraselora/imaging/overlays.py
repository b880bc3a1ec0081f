"""The three labels, drawn over the photo."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageColor

from eraselora.imaging.resize import proxy, resize
from eraselora.imaging.shapes import area, grow, innermost, ring
from eraselora.values.scene import Mask, Pixels, Scene
from eraselora.values.sizes import Size, fitted, resize_mask, size_of

# From Okabe and Ito's palette, which stays distinct under every common colour blindness.
COLOURS = {
    "target": "#D55E00",
    "non-target": "#0072B2",
    "background": "#F0E442",
    "shadow": "#009E73",
    "completion": "#CC79A7",
    "doubtful shadow": "#56B4E9",
}
# For the background tags, in their order. None is near the target's colour or the non-targets'.
TAG_COLOURS = ("#F0E442", "#B07CF5", "#5FE0C0", "#FF8FC7", "#FFFFFF", "#9BD13B", "#A9E4FF", "#B08968")
EDGE = "#ffffffe0"  # so that regions can be told apart without colour too
STRIPE = "#ff5a1f99"
LABELLED_KINDS = 3  # of the non-targets, the largest
LABEL_SIZE = 0.24, 0.09  # about, in shares of a photo on a phone


class Label(NamedTuple):
    """`x` and `y` are shares of the photo's width and height."""

    text: str
    colour: str
    x: float
    y: float


def tints(size: Size, regions: Iterable[tuple[Mask, str]], width: float = 1) -> Image.Image:
    """A see-through layer with each region in its colour, the last on top. The masks may have any size."""
    layer = Image.new("RGBA", size)
    for mask, colour in regions:
        mask = resize_mask(np.ascontiguousarray(mask), size)
        layer.paste(EDGE, mask=Image.fromarray(ring(mask, width * max(1, max(size) / 600))))
        layer.paste(colour, mask=Image.fromarray(mask))
    return layer


def striped(size: Size, mask: Mask, between: str, stripes: int) -> Image.Image:
    """What is to be erased. A plain tint would pass for the thing's own colour, or be lost in warm light."""
    layer = tints(size, [(mask := resize_mask(np.ascontiguousarray(mask), size), between)], width=2)
    layer.paste(STRIPE, mask=Image.fromarray(mask & _stripes(size, stripes)))
    return layer


def dashed(mask: Mask, colour: str) -> Image.Image:
    """A line that keeps clear of the mask's own edge, and cannot be taken for a part of the photo."""
    layer, unit = Image.new("RGBA", size := size_of(mask)), max(1, max(size) / 220)
    line, stripes = ring(grow(mask, unit), unit), _stripes(size, 60)
    layer.paste("#000000c0", mask=Image.fromarray(line))
    layer.paste(colour, mask=Image.fromarray(line & (stripes ^ stripes[::-1])))
    return layer


@lru_cache(8)  # every stroke asks again
def _stripes(size: Size, count: int) -> Mask:
    across, down = (np.arange(side, dtype=np.int32) for side in size)
    return np.add.outer(down, across) // max(2, max(size) // count) % 2 == 0


def covered(pixels: Pixels, layer: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.fromarray(pixels).convert("RGBA"), layer).convert("RGB")


def tinted(pixels: Pixels, mask: Mask, colour: str, strength: float = 0.5) -> Pixels:
    tint = np.array(ImageColor.getrgb(colour))
    painted = pixels.copy()
    painted[mask] = pixels[mask] * (1 - strength) + tint * strength
    return painted


def outlined(pixels: Pixels, mask: Mask, colour: str) -> Pixels:
    return np.array(covered(pixels, tints(size_of(pixels), [(mask, f"{colour}80")])))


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


def tag_colours(scene: Scene) -> dict[str, str]:
    """Of every background tag, also one that is switched off."""
    return dict(
        zip(dict.fromkeys([*(each.tag for each in scene.surfaces), *scene.background]), cycle(TAG_COLOURS))
    )


def breakdown_layer(scene: Scene, size: Size | None = None) -> Image.Image:
    colours, off = tag_colours(scene), scene.switched_off
    surfaces = [
        (each.mask, "#000000a0" if each in off else f"{colours[each.tag]}66") for each in scene.surfaces
    ]
    groups = [
        *((each.mask, "non-target") for each in scene.excluded),
        *additions(scene),
        (scene.mask, "target"),
    ]
    regions = surfaces + [(mask, f"{COLOURS[group]}90") for mask, group in groups]
    return tints(size or fitted(size_of(scene.mask)), regions)


def breakdown(scene: Scene, zoom: int = 1) -> Image.Image:
    plain = proxy(scene.photo.rgb).repeat(zoom, axis=0).repeat(zoom, axis=1)
    return covered(plain, breakdown_layer(scene, size_of(plain)))


def labels(scene: Scene) -> list[Label]:
    """Each tag at its roomiest point. A non-target's is left out where it would hide another."""

    def label(tag: str, colour: str, mask: Mask) -> Label:
        x, y, room = innermost(mask)
        if room < LABEL_SIZE[1] / 2 * len(mask):  # it would hide so small a thing
            y = max(0, int(mask[:, x].argmax() - LABEL_SIZE[1] * len(mask)))
        return Label(tag, colour, x / mask.shape[1], y / mask.shape[0])

    colours, target = tag_colours(scene), resize_mask(scene.mask, fitted(size_of(scene.mask)))
    shown = [label(each.tag, colours[each.tag], each.mask) for each in scene.surfaces if each.mask.any()]
    largest = {each.tag: each.mask for each in sorted(scene.excluded, key=lambda each: area(each.mask))}
    others = sorted(largest, key=lambda tag: -area(largest[tag]))[:LABELLED_KINDS]
    shown += [label(tag, COLOURS["target"], target) for tag in scene.target[:1]]
    for new in (label(tag, COLOURS["non-target"], largest[tag]) for tag in others):
        if all(abs(new.x - old.x) > LABEL_SIZE[0] or abs(new.y - old.y) > LABEL_SIZE[1] for old in shown):
            shown.append(new)
    return shown
