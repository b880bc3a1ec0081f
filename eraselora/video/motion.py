"""How the camera moved between two frames."""

import cv2
import numpy as np

from eraselora.imaging.resize import fitted, resize, resize_mask, size_of
from eraselora.imaging.shapes import grow
from eraselora.values.scene import Mask, Pixels

SIDE = 960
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
