"""Guides for the sharp fills, other than the first layout: pictures of where things lie in the hole."""

import math

import numpy as np

from eraselora.compose.canvas import Canvas, Fill
from eraselora.compose.holes import Hole
from eraselora.compose.windows import Window
from eraselora.fill.draft.gaps import MOST_SIDE
from eraselora.imaging.interpolate import blur_within, membrane, spread
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import area, grow, ring
from eraselora.models.inpainters import Inpainter
from eraselora.values.scene import Pixels
from eraselora.values.sizes import fitted, size_of

WIDER = 0.08  # of the root of the hole's area
SQUEEZE = 8  # how much further a colour runs sideways than up or down
NETWORK_SIDE = 512  # what MI-GAN and LaMa work at
EDGE = 3  # pixels
LARGEST_STEP, STEP_ALLOWANCE = 2, 2  # times the photo's own, and grey levels


def widened(window: Window) -> Window:
    """With a ring around the hole hidden too. A shadow or a sliver there makes a layout expect an object."""
    return window.with_hole(grow(window.hole, WIDER * math.sqrt(area(window.hole))))


def in_rows(window: Window) -> Pixels:
    """The hole, painted over from its left and right. Sky, walls, roads and tables lie in level bands."""
    width, height = size_of(window.labels)
    narrow = math.ceil(width / SQUEEZE), height
    known = resize(window.visible.astype(np.float32), narrow) > 0.99
    if not known.any():
        return window.pixels
    colours = resize(blur_within(window.pixels, window.visible, 2), narrow)
    return window.filled(resize(spread(colours, known), (width, height)))


def drawn_by(network: Inpainter, canvas: Canvas, hole: Hole) -> Fill | None:
    """None if its picture does not continue the photo.

    The excluded objects are hole to the network too. They are painted over as well as masked, since
    MI-GAN blends its input back in along the mask's edge.
    """
    box = canvas.window(hole, NETWORK_SIDE)
    window = canvas.cut(hole, box, fitted(box.size, MOST_SIDE))
    picture = window.filled(network(window.pixels, ~window.visible))
    return Fill(hole, box, picture, f"drawn by {network.name}") if _continues(window, picture) else None


def _continues(window: Window, picture: Pixels) -> bool:
    """Whether it changes about as little across the hole's edge as the photo does just outside."""
    inside, outside = ring(window.visible, EDGE) & window.hole, ring(window.hole, EDGE) & window.visible
    if not (inside.any() and outside.any()):
        return True
    step = np.abs(picture[inside] - window.pixels[inside].astype(np.float32)).mean()
    expected = membrane(window.pixels, window.visible & ~outside)
    usual = np.abs(window.pixels[outside] - expected[outside].astype(np.float32)).mean()
    return bool(step <= LARGEST_STEP * usual + STEP_ALLOWANCE)
