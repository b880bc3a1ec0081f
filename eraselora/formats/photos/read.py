"""The one reader: any photo becomes upright 8-bit RGB."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import Base
from pillow_heif import register_heif_opener

from eraselora.formats import files
from eraselora.formats.photos import deep, raw, xmp
from eraselora.formats.photos.captions import Audience
from eraselora.formats.photos.limits import MAX_BYTES, check_size, too_large
from eraselora.formats.photos.metadata import Metadata, safe_exif
from eraselora.values.errors import EraseError, first_line
from eraselora.values.scene import Photo, Pixels

register_heif_opener()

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
    check_size(image.size, "The image")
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
    return pictures_among(folder.glob("*"))


def pictures_among(paths: Iterable[Path]) -> list[Path]:
    """By their names, with frame2 before frame10. Hidden files are not pictures."""
    known = Image.registered_extensions()
    suffixes = {*raw.SUFFIXES, *(suffix for suffix in known if known[suffix] in (*FORMATS, "MPO"))}
    pictures = (path for path in paths if path.suffix.lower() in suffixes and not path.name.startswith("."))
    return sorted(
        pictures, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path)
    )


def decode_photo(content: bytes, name: str) -> Photo:
    content = raw.developed(content, name) or content
    with open_image(content, name) as image:
        if image.format in _CAN_MOVE and getattr(image, "is_animated", False):
            raise EraseError(f"{name} is an animation; save one frame of it.", "use `eraselora video` for it")
        if image.format == "TIFF" and (pages := _pages(content)) > 1:
            raise EraseError(
                f"{name} has {pages} pages and only one could come back; save that page on its own."
            )
        ImageOps.exif_transpose(image, in_place=True)
        alpha = np.array(image.convert("RGBA").getchannel("A")) if image.has_transparency_data else None
        fields = xmp.read_fields(image)
        wraps, source_type = xmp.is_full_circle(fields), xmp.read_source_type(fields)
        return Photo(to_rgb(image), content, alpha, wraps=wraps, source_type=source_type)


def _pages(content: bytes) -> int:
    """Not counting those marked as a reduced copy or a mask of another."""
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        return sum(not page.subfiletype & 0b101 for page in tiff.pages)


@contextmanager
def open_image(content: bytes, name: str) -> Iterator[Image.Image]:
    """Open a file within the limits. Whatever fails to decode in the block becomes one sentence."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            if deep.has_no_scale(tags := deep.tiff_tags(content)):
                image = _scaled_tiff(content, tags, name)
            else:
                image = Image.open(io.BytesIO(content), formats=FORMATS)
        check_size(image.size, name)
        yield image
    except Image.DecompressionBombError as error:
        raise too_large(name) from error
    except Image.UnidentifiedImageError as error:
        raise EraseError(
            f"{name} is not an image; use JPEG, PNG, WebP, TIFF, HEIC, AVIF, BMP, GIF or a raw file."
        ) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise EraseError(f"{name} is damaged ({first_line(error)}); export or copy it again.") from error


def _scaled_tiff(content: bytes, tags: Image.Exif, name: str) -> Image.Image:
    """Upright and at 8 bits. Pillow opens few such files, and does not scale them."""
    check_size((tags.get(Base.ImageWidth, 0), tags.get(Base.ImageLength, 0)), name)
    image = _from_array(deep.converted(deep.decode_as_stored(content), np.uint8))
    image.format = "TIFF"
    image.info = {
        "bit_depth": 32,
        "exif": safe_exif(tags, image.size, Audience.OWNER).tobytes(),
        "icc_profile": tags.get(Base.InterColorProfile),
        "xmp": tags.get(Base.XMLPacket, b""),
    }
    return image


def to_rgb(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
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
        array = deep.converted(array, np.uint8)
    elif array.dtype != np.uint8:
        raise EraseError(
            f"An image array must be uint8, uint16 or floats from 0 to 1; this is {array.dtype}."
        )
    return Image.fromarray(array)
