"""The one reader: any photo becomes upright 8-bit RGB."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, ImageSequence
from PIL.ExifTags import Base
from PIL.ImageFile import ImageFile
from pillow_heif import register_heif_opener

from eraselora.formats import files
from eraselora.formats.photos import deep
from eraselora.formats.photos.metadata import Metadata
from eraselora.values.errors import EraseError, first_line
from eraselora.values.scene import Photo, Pixels

register_heif_opener()

MAX_PIXELS = 120_000_000
MAX_BYTES = 200_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "GIF")  # an MPO opens as a JPEG

_CAN_MOVE = ("GIF", "PNG", "WEBP", "AVIF")  # in the others, further frames are views or previews

Picture = files.PathLike | Image.Image | np.ndarray


def read_photo(source: Picture | Photo) -> Photo:
    """A photo from a path, a PIL image or an array."""
    if isinstance(source, Photo):
        return source
    if not isinstance(source, Image.Image | np.ndarray):
        return decode_photo(files.read_bytes(source, MAX_BYTES), str(source))
    image = source if isinstance(source, Image.Image) else _from_array(source)
    _check_size(image, "The image")
    if isinstance(source, np.ndarray) and source.dtype == np.uint16:
        return decode_photo(deep.encode(np.atleast_3d(source), 16, "PNG", Metadata()), "The image")
    if image.mode == "RGB" and not image.info and not image.getexif():
        return Photo(np.array(image))
    # As a file, so that its profile, EXIF and kind of sample reach the writer the usual way.
    image = ImageOps.exif_transpose(image)
    extras = {"icc_profile": image.info.get("icc_profile"), "exif": image.getexif()}
    format = "PNG" if image.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16") else "TIFF"
    if image.mode not in ("CMYK", "F", "I") and format == "TIFF":
        image, format = Image.fromarray(to_rgb(image)), "PNG"
    image.save(content := io.BytesIO(), format, compress_level=1, **extras)
    return decode_photo(content.getvalue(), "The image")


def pictures_in(folder: Path) -> list[Path]:
    """The image files in a folder, with frame2 before frame10. Hidden files are not pictures."""
    suffixes = {
        suffix for suffix, format in Image.registered_extensions().items() if format in (*FORMATS, "MPO")
    }
    paths = [path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes]
    return sorted(
        paths, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name)
    )


def decode_photo(content: bytes, name: str) -> Photo:
    with open_image(content, name) as image:
        if image.format in _CAN_MOVE and getattr(image, "is_animated", False):
            raise EraseError(f"{name} is an animation; use `eraselora video` for it.")
        if image.format == "TIFF" and (pages := _pages(image)) > 1:
            raise EraseError(
                f"{name} has {pages} pages and only one could come back; save that page on its own."
            )
        ImageOps.exif_transpose(image, in_place=True)
        alpha = np.array(image.convert("RGBA").getchannel("A")) if image.has_transparency_data else None
        return Photo(to_rgb(image), content, alpha)


def _pages(image: Image.Image) -> int:
    """Not counting those marked as a reduced copy or a mask of another."""
    kinds = [page.getexif().get(Base.NewSubfileType, 0) for page in ImageSequence.Iterator(image)]
    image.seek(0)
    return sum(not kind & 0b101 for kind in kinds)


@contextmanager
def open_image(content: bytes, name: str) -> Iterator[ImageFile]:
    """Open a file within the limits. Whatever fails to decode in the block becomes one sentence."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(content), formats=FORMATS)
        _check_size(image, name)
        yield image
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except Image.UnidentifiedImageError as error:
        raise EraseError(
            f"{name} is not an image; use JPEG, PNG, WebP, TIFF, HEIC, AVIF, BMP or GIF."
        ) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise EraseError(f"{name} is damaged ({first_line(error)}); export or copy it again.") from error


def to_rgb(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        image = Image.fromarray(_bytes_from_unit(np.asarray(image)))
    elif image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    elif image.mode == "P":
        image = image.convert("RGBA")
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise EraseError(f"An image array must be (H, W), (H, W, 3) or (H, W, 4), not {array.shape}.")
    if array.dtype == np.uint16:
        array = (array >> 8).astype(np.uint8)
    elif array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = _bytes_from_unit(array)
    elif array.dtype != np.uint8:
        raise EraseError(
            f"An image array must be uint8, uint16 or floats from 0 to 1; this is {array.dtype}."
        )
    return Image.fromarray(array)


def _bytes_from_unit(values: np.ndarray) -> Pixels:
    return (values.clip(0, 1) * 255).round().astype(np.uint8)


def _check_size(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)


def _too_large(name: str) -> EraseError:
    return EraseError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels; use a smaller copy.")
