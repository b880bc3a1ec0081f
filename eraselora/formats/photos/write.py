"""The one writer: the user's own file again, with the object gone."""

import base64
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin
from PIL.ExifTags import GPS, IFD

from eraselora.formats.files import PathLike
from eraselora.formats.photos import deep, gain_maps, xmp
from eraselora.formats.photos.captions import Audience, photoshop_segment
from eraselora.formats.photos.metadata import Metadata, read_metadata
from eraselora.formats.photos.read import FORMATS, open_image
from eraselora.formats.photos.samples import merged_image, merged_samples
from eraselora.imaging.resize import proxy
from eraselora.values.errors import EraseError, first_line
from eraselora.values.scene import Mask, Photo, Pixels
from eraselora.values.sizes import size_of

SUFFIXES = {"JPEG": ".jpg", "TIFF": ".tif", "HEIF": ".heic"} | {
    name: f".{name.lower()}" for name in ("PNG", "WEBP", "AVIF", "BMP", "GIF")
}
# Beside RGB. Any other mode is widened to RGB or RGBA.
_MODES = {
    "JPEG": ("L", "CMYK"),
    "PNG": ("1", "L", "LA", "P", "RGBA"),
    "TIFF": ("1", "L", "LA", "P", "RGBA", "CMYK"),
    "WEBP": ("RGBA",),
    "HEIF": ("L", "RGBA"),
    "AVIF": ("L", "RGBA"),
    "BMP": ("1", "L", "P"),
    "GIF": ("1", "L", "P", "RGBA"),
}


def format_of(path: PathLike) -> str | None:
    """The format that a file name asks for. A name without an extension asks for none."""
    suffix = Path(path).suffix.lower()
    name = "JPEG" if suffix == ".mpo" else Image.registered_extensions().get(suffix)
    if suffix and name not in FORMATS:
        raise EraseError(
            f"{path} does not name an image format; end it in one of {', '.join(SUFFIXES.values())}."
        )
    return name


def own_format(photo: Photo) -> str:
    if photo.format or not photo.file:
        return photo.format or "PNG"
    with open_image(photo.file, "The photo") as image:
        return "JPEG" if image.format == "MPO" else str(image.format)


def own_compression(photo: Photo) -> dict[str, Any]:
    """How the user's own file was compressed: whether it is `lossless`, and the encoder's options."""
    if not photo.file:
        return photo.compression
    with open_image(photo.file, "The photo") as image:
        return _compression(photo, read_metadata(image, photo.file, image.size, Audience.ANYONE))


def _compression(photo: Photo, metadata: Metadata) -> dict[str, Any]:
    """`metadata` is that of `photo.file`."""
    if photo.compression:
        return dict(photo.compression)
    if photo.format not in (None, metadata.format):  # a copy from a scene of version 3, which did not note it
        return {"lossless": photo.format not in ("JPEG", "HEIF", "AVIF")}
    return {"lossless": metadata.lossless} | metadata.options


def encode(photo: Photo, pixels: Pixels, changed: Mask, format: str | None, audience: Audience) -> bytes:
    """`photo` with `pixels` where they changed, upright, and by default in its own format."""
    if not photo.file:
        return _encode_image(Image.fromarray(pixels), format or "PNG", _labelled(Metadata(), photo))
    with open_image(photo.file, "The photo") as image:
        metadata = _labelled(read_metadata(image, photo.file, size_of(pixels), audience), photo)
        format, bits = format or own_format(photo), deep.bit_depth(image, photo.file)
        options = _compression(photo, metadata)
        metadata.lossless = options.pop("lossless")
        metadata.options = options if format == own_format(photo) else {}
        if bits > 8 and format in deep.FORMATS:
            samples = merged_samples(deep.decode(image, photo.file, bits), pixels, changed)
            return _with_chunks(deep.encode(samples, bits, format, metadata), format, metadata)
        gain_map = gain_maps.read_gain_map(image, photo.file) if format == "JPEG" else None
        if image.mode == "RGB" and not image.has_transparency_data:
            merged = Image.fromarray(pixels)  # no need to decode it again
        elif image.mode == "CMYK" and "CMYK" not in _MODES[format]:
            merged = Image.fromarray(pixels)
        else:
            merged = merged_image(ImageOps.exif_transpose(image), pixels, changed)
    return _encode_image(merged, format, metadata, gain_map and gain_map.filled(pixels, changed))


def left_out(photo: Photo, format: str | None) -> list[str]:
    """A sentence for each thing that the photo has, and loses when it is written in that format."""
    format, lost = format or own_format(photo), {}
    if photo.source_type and format in ("BMP", "GIF"):
        lost["the label that says it was edited"] = ".png"
    if photo.alpha is not None and photo.alpha.min() < 255 and "RGBA" not in _MODES[format]:
        lost["transparency"] = ".png"
    if photo.file:
        with open_image(photo.file, "The photo") as image:
            if deep.bit_depth(image, photo.file) > 8 and format not in deep.FORMATS:
                lost["the samples' full depth"] = ".tif"
            if gain_maps.read_gain_map(image, photo.file):
                lost |= {} if format == "JPEG" else {"the HDR gain map": ".jpg"}
            elif gain_maps.has_gain_map(image, photo.file):
                lost["the HDR gain map, which could not be read"] = ""
    return [
        f"The {SUFFIXES[format]} file is written without {thing}"
        + (f"; {other} keeps that." if other else ".")
        for thing, other in lost.items()
    ]


def has_location(photo: Photo) -> bool:
    if not photo.file:
        return False
    with open_image(photo.file, "The photo") as image:
        return GPS.GPSLatitude in image.getexif().get_ifd(IFD.GPSInfo)


def bare_file(photo: Photo, longest: int, format: str = "PNG") -> bytes:
    """The picture, reduced, with its colour profile and source type, and nothing else that the file held."""
    samples = proxy(photo.rgb, longest)
    if photo.alpha is not None:
        alpha = proxy(photo.alpha, longest)
        samples = np.dstack([samples * (alpha > 0)[..., None], alpha])
    metadata = _labelled(Metadata(profile=colour_profile(photo)), photo)
    return _encode_image(Image.fromarray(samples), format, metadata)


def colour_profile(photo: Photo) -> bytes | None:
    """The ICC profile that `photo.rgb` is in, if the file has one."""
    if not photo.file:
        return None
    with open_image(photo.file, "The photo") as image:
        return Metadata(profile=image.info.get("icc_profile")).profile_for("RGB")


def data_url(picture: Image.Image, format: str) -> str:
    picture.save(content := io.BytesIO(), format, quality=90)
    return f"data:{Image.MIME[format]};base64,{base64.b64encode(content.getvalue()).decode()}"


def _labelled(metadata: Metadata, photo: Photo) -> Metadata:
    return replace(metadata, xmp=xmp.packet_with(xmp.source_type_field(photo.source_type), metadata.xmp))


def _encode_image(
    image: Image.Image, format: str, metadata: Metadata, gain_map: gain_maps.GainMap | None = None
) -> bytes:
    modes = _MODES[format]
    if image.has_transparency_data and not (
        image.mode in modes and (image.mode != "P" or format == metadata.format)
    ):
        image = image.convert("RGBA")
        if "RGBA" not in modes:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if image.mode not in modes:
        image = image.convert("RGB")

    options = metadata.options or _quality(format, metadata.lossless)
    if format == "HEIF":
        options = _quality(format, metadata.lossless) | options
        image.info["nclx_profile"] = options.pop("nclx_profile", None)
    extras = {"icc_profile": metadata.profile_for(image.mode), "dpi": metadata.dpi}
    extras |= {"exif": metadata.exif_for(format), "xmp": metadata.xmp}
    if format == "JPEG" and metadata.iptc:
        extras["extra"] = photoshop_segment(metadata.iptc)
    if format == "TIFF" and {IFD.Exif, IFD.GPSInfo} & metadata.exif.keys():
        options = {}  # the compressing encoder cannot write EXIF's sub-directories
    options = options | {name: value for name, value in extras.items() if value}
    try:
        if gain_map:
            return gain_maps.save_jpeg(image, gain_map, **options)
        image.save(content := io.BytesIO(), format, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise EraseError(
            f"{format} cannot hold this photo ({first_line(error)}); save it as .png or .tif."
        ) from error
    return _with_chunks(content.getvalue(), format, metadata)


def _quality(format: str, lossless: bool) -> dict[str, Any]:
    match format:
        case "JPEG":
            return {"quality": 95}
        case "PNG":
            return {"compress_level": 3}
        case "TIFF":
            return {"compression": "tiff_adobe_deflate"}
        case "WEBP":
            return {"lossless": True} if lossless else {"quality": 95}
        case "HEIF" if lossless:
            return {"quality": -1, "chroma": 444, "matrix_coefficients": 0}
        case "HEIF":
            return {"quality": 70, "enc_params": {"preset": "ultrafast"}}  # above what phones use
        case "AVIF":
            return {"quality": 100, "subsampling": "4:4:4"} if lossless else {"quality": 92, "speed": 8}
    return {}


def _with_chunks(content: bytes, format: str, metadata: Metadata) -> bytes:
    if format != "PNG":
        return content
    header_end, chunks = 33, io.BytesIO()
    captions = [(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + metadata.xmp)] if metadata.xmp else []
    for chunk in metadata.png_chunks + captions:
        PngImagePlugin.putchunk(chunks, *chunk)
    return content[:header_end] + chunks.getvalue() + content[header_end:]
