"""A hard shadow, found by its shape: the target's own outline, slanted and flattened onto the ground.

Only the step in brightness across that outline counts, so the ground may be as varied as it likes.
"""

import math

import cv2
import numpy as np

from eraselora.imaging.interpolate import blur, sampled, spread
from eraselora.imaging.light import Field, logarithm, same_texture
from eraselora.imaging.shapes import Box, area, distance_to, grow, pieces, ring, share
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import size_of

# Where the top of the target lands, in its heights: to the side, and up the photo.
SLANTS = np.linspace(-1.8, 1.8, 49)
DEPTHS = np.array([-1, 1])[:, None] * np.geomspace(0.1, 1, 20)
UPRIGHT = 0.3  # a shape that rises with less slant than this is a thing that stands there
POINTS = 96  # on the outline
REACH = 3  # pixels beyond the outline, where the ground must be lit
CLEAR_STEP = 0.2  # in logarithms
MATCHES = 0.84  # the mean step along the outline, with each at most a clear one
TINTED, UNEVEN = 0.75, 1.0  # of the step: how far it may differ between channels, and along the outline


def cast_shadow(pixels: Pixels, target: Mask, usable: Mask) -> Mask:
    light, nothing = blur(logarithm(pixels), 0.8), np.zeros_like(target)
    body = ~grow(~target, 1)  # a mask has a margin, which casts nothing
    if area(body) < POINTS:
        return nothing
    casts, grey = _casts(Box.around(body)), light.mean(axis=2)
    inner, outer = _samples(body, casts)
    seen = (sampled(usable, inner) > 0) & (sampled(usable, outer) > 0)
    steps = np.clip((sampled(grey, outer) - sampled(grey, inner)) / CLEAR_STEP, -1, 1) * seen
    # What is hidden says nothing, but a little of the outline cannot speak for all of it.
    scores = steps.sum(axis=1) / np.maximum(seen.sum(axis=1), 0.6 * POINTS)
    best = np.argmax(scores + 0.04 * np.hypot(*casts[:, :, 1].T))  # a short one also fits within a long one
    if scores[best] < MATCHES:
        return nothing
    by_channel = np.array(
        [sampled(each, outer[best]) - sampled(each, inner[best]) for each in light.transpose(2, 0, 1)]
    )
    by_channel = by_channel[:, seen[best]]
    low, step, high = np.quantile(by_channel.mean(axis=0), [0.25, 0.5, 0.75])
    shape = cv2.warpAffine(body.view(np.uint8), casts[best], size_of(body), flags=cv2.INTER_NEAREST) > 0
    shadow = _darker_around(shape, grey, step, usable)
    is_shade = np.ptp(np.median(by_channel, axis=1)) < TINTED * step and high - low < UNEVEN * step
    return grow(shadow, 2) if is_shade and same_texture(pixels, shadow, usable) else nothing


def _casts(box: Box) -> Field:
    """(casts, 2, 3): affine maps that leave one row near the target's foot where it is."""
    rows = box.bottom - np.array([0, 0.02, 0.05, 0.1]) * box.size[1]
    slant, depth, row = (each.ravel() for each in np.meshgrid(SLANTS, DEPTHS, rows, indexing="ij"))
    casts = np.array(
        [[np.ones_like(row), -slant, slant * row], [np.zeros_like(row), depth, (1 - depth) * row]]
    )
    return casts.transpose(2, 0, 1)[(depth < 0) | (abs(slant) > UPRIGHT)].astype(np.float32)


def _samples(body: Mask, casts: Field) -> tuple[Field, Field]:
    """(casts, points, 2) twice: places just within each cast outline, and just beyond it."""
    outlines, _ = cv2.findContours(body.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(outlines)[:, 0]
    points = points[np.linspace(0, len(points) - 1, POINTS).astype(int)]
    depth = distance_to(~body)
    outward = -np.dstack(np.gradient(blur(body.astype(np.float32), 2))[::-1])[points[:, 1], points[:, 0]]
    inward = points - np.arange(1, 9)[:, None, None] * _unit(outward)
    deepest = inward[sampled(depth, inward).argmax(axis=0), np.arange(POINTS)]
    inner, edge = (
        np.tensordot(casts, np.vstack([each.T, np.ones(POINTS)], dtype=np.float32), 1)
        for each in (deepest, points)
    )
    normals = np.tensordot(np.linalg.inv(casts[:, :, :2]), outward.T, (1, 0))
    beyond = REACH * _unit(normals)
    return inner.transpose(0, 2, 1), (edge + beyond).transpose(0, 2, 1)


def _darker_around(shape: Mask, grey: Field, step: float, usable: Mask) -> Mask:
    """The shape, and what is as dark right beside it: a real shadow is no exact copy."""
    near = grow(shape, REACH + 0.1 * math.sqrt(area(shape)))
    dark = near & usable & (spread(grey, ring(near, 3) & usable) - grey > step / 2)
    touching = (each for each in pieces(dark, 12) if share(each, shape) > 0.2)
    return np.logical_or.reduce([shape & usable, *touching])


def _unit(vectors: np.ndarray) -> np.ndarray:
    """The second axis holds x and y."""
    return vectors / (np.hypot(vectors[:, :1], vectors[:, 1:]) + 1e-9)
