"""Masks as people make them become one bool array on the upright photo."""

import numpy as np
from PIL import Image, ImageOps

from eraselora.formats import files
from eraselora.formats.photos.read import MAX_BYTES, Picture, open_image
from eraselora.imaging.resize import resize
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask


def read_mask(
    source: Picture, shape: tuple[int, ...], *, invert: bool = False, may_be_empty: bool = False
) -> Mask:
    """True where the photo of `shape` (H, W) is to be erased."""
    strength = _strength(_samples(source))
    sparse = strength[:: 1 + len(strength) // 256] / max(float(strength.max()), 1e-9)
    if ((sparse > 0.15) & (sparse < 0.85)).mean() > 0.5:
        raise EraseError("The mask looks like a photo; give the photo first, then a black and white mask.")
    (height, width), (photo_height, photo_width) = strength.shape, shape[:2]
    # A resized copy may be off by a pixel of rounding on either side.
    if abs(height * photo_width - width * photo_height) > max(photo_height, photo_width):
        raise EraseError(
            f"The mask is {width} x {height} but the upright photo is {photo_width} x {photo_height}; "
            "draw the mask on this photo."
        )
    if strength.shape != shape[:2]:
        strength = resize(strength.astype(np.float32), (photo_width, photo_height)).clip(0, strength.max())
    mask = (strength > strength.max() / 2) ^ invert
    if mask.any() or not may_be_empty:
        check_mask(mask)
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if not invert and border.mean() > 0.6 and np.count_nonzero(mask) > 0.6 * mask.size:
        raise EraseError(
            "The mask looks inverted, since it marks most of the photo and its border; "
            "make the object white, or pass --invert-mask."
        )
    return mask


def check_mask(mask: Mask) -> None:
    share = np.count_nonzero(mask) / mask.size
    if not share:
        raise EraseError("The mask is empty; mark the object to erase in white.")
    if share > 0.98:
        raise EraseError("The mask covers the whole photo; leave some background to fill it from.")


def _samples(source: Picture) -> np.ndarray:
    if isinstance(source, np.ndarray):
        if not source.size or not (source.ndim == 2 or (source.ndim == 3 and source.shape[2] <= 4)):
            raise EraseError(f"A mask array must be (H, W) or (H, W, channels), not {source.shape}.")
        return source
    if not isinstance(source, Image.Image):
        with open_image(files.read_bytes(source, MAX_BYTES), str(source)) as image:
            return _samples(image)
    image = ImageOps.exif_transpose(source)
    if image.mode in ("1", "L", "RGB", "F") or image.mode.startswith("I"):
        return np.asarray(image)
    return np.asarray(image.convert("RGBA"))


def _strength(samples: np.ndarray) -> np.ndarray:
    """How strongly each pixel is marked, on any scale."""
    if samples.ndim == 2:
        return samples
    planes = np.moveaxis(samples, 2, 0)
    if len(planes) in (1, 3):
        return np.maximum.reduce(list(planes))
    colour, alpha = np.maximum.reduce(list(planes[:-1])), planes[-1]
    return alpha if alpha.min() < alpha.max() / 2 else colour
