"""The draft: a patch fill that copies from clean background only. It needs no GPU."""

import os
import threading

import patchmatch

from eraselora.compose.canvas import Canvas, Fill
from eraselora.errors import EraseError
from eraselora.fill.draft.lines import carry_lines
from eraselora.fill.draft.repeats import repeated
from eraselora.fill.draft.surfaces import continuing_surfaces, plain_surface
from eraselora.imaging.resize import fitted, resize, resize_labels
from eraselora.scene import Labels, Pixels, Region

LEAST_SIDE = 400  # of a window, so that a small hole has enough to copy from
MOST_SIDE = 768  # a larger window is filled at this size
PATCH_RADIUS = 3

_seeded = threading.Lock()  # the library keeps one seed for the whole process
if hasattr(os, "register_at_fork"):  # a ZeroGPU worker must not inherit the lock held
    os.register_at_fork(
        before=_seeded.acquire, after_in_parent=_seeded.release, after_in_child=_seeded.release
    )


def draft(canvas: Canvas, seed: int, most_side: int = MOST_SIDE) -> list[Fill]:
    fills = []
    for hole in canvas.holes:
        window = canvas.window(hole, LEAST_SIDE)
        size = fitted(window.size, most_side)
        pixels, labels = (
            resize(canvas.photo[window.slices], size),
            resize_labels(canvas.labels[window.slices], size),
        )
        fills.append(Fill(hole, window, _filled(pixels, labels, seed)))
    return fills


def _filled(pixels: Pixels, labels: Labels, seed: int) -> Pixels:
    if (smooth := plain_surface(pixels, labels)) is not None:
        return smooth
    if (pattern := repeated(pixels, labels)) is not None:
        return pattern
    pixels, labels = carry_lines(pixels, labels)
    return patch_fill(pixels, continuing_surfaces(pixels, labels), seed)


def patch_fill(pixels: Pixels, labels: Labels, seed: int) -> Pixels:
    """Fill label 0 from label 2. Label 1 is neither read nor changed."""
    if labels.max() < Region.BACKGROUND:
        raise EraseError("No clean background is left; shrink the mask or exclude fewer objects.")
    hole, others = labels == Region.TARGET, labels == Region.NON_TARGET
    with _seeded:
        patchmatch.set_random_seed(seed)
        return patchmatch.inpaint(pixels, hole, global_mask=others, patch_size=PATCH_RADIUS)
