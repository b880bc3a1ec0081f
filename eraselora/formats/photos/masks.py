"""Masks as people make them become one bool array on the upright photo."""

import cv2
import numpy as np
from PIL import Image, ImageOps

from eraselora.formats import files
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.formats.photos.read import Picture, open_image
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import area
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import Size, resize_mask, size_of

PAINT = 40  # grey levels that paint differs from the photo under it by, at least
SAME = 12  # and that a copy saved again does, at most


def read_mask(source: Picture, photo: Pixels, *, invert: bool = False, may_be_empty: bool = False) -> Mask:
    """True where the photo is to be erased."""
    mask = marked_in(source, photo) ^ invert
    if mask.any() or not may_be_empty:
        check_mask(mask)
    if not invert and looks_inverted(mask):
        raise EraseError(
            "The mask looks inverted, since it marks most of the photo and its border; "
            "make the object white.",
            "pass --invert-mask",
        )
    return mask


def marked_in(source: Picture, photo: Pixels) -> Mask:
    """What a picture marks of the photo, however much or little that is."""
    samples = _samples(source)
    (height, width), (photo_height, photo_width) = samples.shape[:2], photo.shape[:2]
    # A resized copy may be off by a pixel of rounding on either side.
    fits = abs(height * photo_width - width * photo_height) <= max(photo_height, photo_width)
    painted = _paint_on(samples, photo) if fits else None
    strength = _strength(samples) if painted is None else painted
    if _has_many_shades(strength):
        raise EraseError("The mask looks like a photo; give the photo first, then a black and white mask.")
    if not fits:
        raise EraseError(
            f"The mask is {width} x {height} but the upright photo is {photo_width} x {photo_height}; "
            "draw the mask on this photo."
        )
    return _marked(strength, (photo_width, photo_height))


def looks_inverted(mask: Mask) -> bool:
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool(border.mean() > 0.6 and area(mask) > 0.6 * mask.size)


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
        with open_image(files.read_bytes(source, MAX_BYTES), str(source)) as opened:
            return _samples(opened)
    image = ImageOps.exif_transpose(source)
    if image.mode in ("1", "L", "RGB", "F") or image.mode.startswith("I"):
        return np.asarray(image)
    return np.asarray(image.convert("RGBA"))


def _paint_on(samples: np.ndarray, photo: Pixels) -> Mask | None:
    """If the mask is a copy of the photo with the object painted over, that paint."""
    if samples.dtype != np.uint8:
        return None
    copy = np.asarray(
        Image.fromarray(samples.squeeze(2) if samples.shape[2:] == (1,) else samples).convert("RGB")
    )
    under = resize(photo, size_of(copy))
    difference, shade = (np.maximum.reduce(cv2.split(each)) for each in (cv2.absdiff(copy, under), under))
    # Black matches a dark photo by chance, and white a bright one. The shades between them do not.
    telling = (shade > 2 * SAME) & (shade < 255 - 2 * SAME) & (difference <= SAME)
    if np.mean(difference <= SAME) < 0.5 or area(telling) < max(
        0.01 * shade.size, area(difference > SAME) / 4
    ):
        return None
    if not (paint := difference > PAINT).any():
        raise EraseError("The mask is the photo itself, with nothing painted on it; paint the object over.")
    return paint


def _has_many_shades(strength: np.ndarray) -> bool:
    """A mask is flat but for its edges, however many values it has. A photo is not, however dark."""
    rows = strength[:: 1 + len(strength) // 256].astype(np.float32)
    between = (rows > 0.04 * rows.max()) & (rows < 0.85 * rows.max())
    return bool(between.mean() > 0.5 and np.mean(np.diff(rows, append=0)[between] != 0) > 0.15)


def _marked(strength: np.ndarray, size: Size) -> Mask:
    """The edge is at half the strength of the faintest object, as where objects are numbered 1, 2 and 3."""
    if strength.dtype == bool:
        return resize_mask(strength, size)
    values = strength.astype(np.float32)
    values -= values.min() if values.min() < values.max() else 0
    faint, full = (values > 0) & (values <= values.max() / 2), values.max()
    if faint.any():
        # An object is flat. A soft edge, and the noise that JPEG leaves, are not.
        flat = faint & (cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) == 0)
        full = values[flat].min() if area(flat) > 0.6 * area(faint) else full
    return resize(np.minimum(values, full), size) > full / 2


def _strength(samples: np.ndarray) -> np.ndarray:
    """How strongly each pixel is marked, on any scale."""
    if samples.ndim == 2:
        return samples
    planes = np.moveaxis(samples, 2, 0)
    if len(planes) in (1, 3):
        return np.maximum.reduce(list(planes))
    colour, alpha = np.maximum.reduce(list(planes[:-1])), planes[-1]
    return alpha if alpha.min() < alpha.max() / 2 else colour
