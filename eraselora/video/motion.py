"""How the camera, and each pixel, moved between two frames."""

import cv2
import numpy as np

from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import grow
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import fitted, resize_mask, size_of

SIDE = 960
FLOW_SIDE = 384
STILL = 0.2  # pixels; less than this is noise, and following it would make a fill tremble
CUT = 16  # median difference in grey levels between aligned frames


def camera_motion(previous: Pixels, current: Pixels, ignored: Mask) -> np.ndarray | None:
    """The homography from `current` to `previous`, or None across a cut."""
    size = fitted(size_of(current), SIDE)
    before, after = (cv2.cvtColor(resize(each, size), cv2.COLOR_RGB2GRAY) for each in (previous, current))
    usable = ~grow(resize_mask(ignored, size), 8)
    motion = np.eye(3)
    corners = cv2.goodFeaturesToTrack(after, 600, 0.005, 6, mask=usable.view(np.uint8))
    if corners is not None:
        moved, found, _ = cv2.calcOpticalFlowPyrLK(after, before, corners, None, maxLevel=4)
        corners, moved = (each.reshape(-1, 2)[found.ravel() > 0] for each in (corners, moved))
        if len(corners) >= 12 and np.median(np.linalg.norm(moved - corners, axis=1)) > STILL:
            fit, agreeing = cv2.findHomography(corners, moved, cv2.RANSAC, 1.0)
            motion = fit if fit is not None and agreeing.mean() > 0.3 else motion

    aligned = cv2.warpPerspective(
        before, motion, size, flags=cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
    )
    if usable.any() and np.median(cv2.absdiff(aligned, after)[usable]) > CUT:
        return None
    scale = np.diag([size[0] / current.shape[1], size[1] / current.shape[0], 1])
    return np.linalg.inv(scale) @ motion @ scale


def small_grey(pixels: Pixels) -> np.ndarray:
    width, height = (max(32, side * FLOW_SIDE // max(pixels.shape)) for side in size_of(pixels))
    return cv2.cvtColor(resize(pixels, (width, height)), cv2.COLOR_RGB2GRAY)


def carried(mask: Mask, frames: tuple[np.ndarray, np.ndarray]) -> Mask:
    """A mask of any size, moved as the pixels move from the first `small_grey` frame to the second."""
    source, target = frames
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(target, source, None)
    flow = cv2.resize(flow, size_of(mask)) * np.divide(size_of(mask), size_of(target), dtype=np.float32)
    rows, columns = np.indices(mask.shape, np.float32)
    places = columns + flow[..., 0], rows + flow[..., 1]
    return cv2.remap(mask.view(np.uint8), *places, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) > 0
