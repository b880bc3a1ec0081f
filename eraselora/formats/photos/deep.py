"""Samples of more than 8 bits, which Pillow reduces on reading and cannot write in colour.

They are (H, W, channels): grey, grey and alpha, RGB or RGBA. Nearly all are uint16, on the full 16-bit
scale. A TIFF may also hold floats or other integers, and then does not say which value is white.
"""

import io
import struct

import cv2
import numpy as np
import pillow_heif
import tifffile
import tifftools
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base

from eraselora.formats.photos.metadata import Metadata

FORMATS = ("PNG", "TIFF", "HEIF", "AVIF")


def tiff_tags(content: bytes) -> Image.Exif:
    """Those of a TIFF's first picture, even if Pillow cannot decode it. Any other file has none."""
    tags = Image.Exif()
    try:
        tags.load_from_fp(io.BytesIO(content))
    except (SyntaxError, struct.error):
        return Image.Exif()
    return tags


def has_no_scale(tags: Image.Exif) -> bool:
    """Whether a TIFF's samples are floats, signed or of 32 bits."""
    return bool(np.max(tags.get(Base.SampleFormat, 1)) > 1 or np.max(tags.get(Base.BitsPerSample, 1)) > 16)


def white_of(samples: np.ndarray) -> float:
    """Without a stated scale, it is the usual one that the samples fit. Highlights may lie above white."""
    if samples.dtype in (np.uint8, np.uint16):
        return np.iinfo(samples.dtype).max
    brightest = float(np.max(samples, initial=0, where=np.isfinite(samples)))
    return 1 if brightest <= 16 else 255 if brightest <= 300 else max(65535, brightest)


def converted(samples: np.ndarray, kind: type[np.uint8 | np.uint16]) -> np.ndarray:
    if samples.dtype == kind:
        return samples
    white = np.iinfo(kind).max
    return np.nan_to_num(samples * np.float32(white / white_of(samples))).clip(0, white).round().astype(kind)


def bit_depth(image: Image.Image, content: bytes) -> int:
    if image.format == "PNG":
        return content[24]
    if isinstance(image, TiffImagePlugin.TiffImageFile) and image.mode != "CMYK":
        return max(image.tag_v2.get(Base.BitsPerSample, (8,)))
    if image.format == "AVIF":
        flags = content[content.find(b"av1C") + 6]  # high_bitdepth and twelve_bit
        return 8 + 2 * bool(flags & 0x40) + 2 * bool(flags & 0x20)
    return image.info.get("bit_depth", 8)


def decode(image: Image.Image, content: bytes, bits: int) -> np.ndarray:
    """Upright samples."""
    if image.format == "HEIF":
        return np.atleast_3d(np.array(pillow_heif.open_heif(content, convert_hdr_to_8bit=False)))
    samples = decode_as_stored(content)
    if image.format == "AVIF":
        samples = samples << (16 - bits) | samples >> (2 * bits - 16)
    if image.format == "PNG" and content[25] == 4:  # OpenCV widens grey with alpha to four channels
        samples = samples[..., [0, 3]]
    # OpenCV has turned a TIFF already.
    return upright(samples, 1 if image.format == "TIFF" else image.getexif().get(Base.Orientation, 1))


def decode_as_stored(content: bytes) -> np.ndarray:
    if (samples := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError("its samples cannot be decoded")
    return _swap_red_and_blue(np.atleast_3d(samples))


def upright(samples: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}
    return np.ascontiguousarray(np.flip(samples, flips.get(orientation, ())))


def encode(samples: np.ndarray, bits: int, format: str, metadata: Metadata) -> bytes:
    if format == "TIFF":
        return _tiff(samples, metadata)
    samples = converted(samples, np.uint16)
    if samples.shape[2] == 2:
        samples = samples[..., [0, 0, 0, 1]]
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[samples.shape[2]]
    profile, exif = metadata.profile_for(mode), metadata.exif_for(format)
    if format == "HEIF":
        heif = pillow_heif.from_bytes(f"{mode};16", samples.shape[1::-1], samples.tobytes())
        heif.info["icc_profile"] = profile
        heif.save(
            content := io.BytesIO(), quality=92, exif=exif, xmp=metadata.xmp or None, **metadata.options
        )
        return content.getvalue()

    settings = []
    if format == "AVIF":
        bits = min(bits, 12)
        samples, settings = (
            samples >> (16 - bits),
            [cv2.IMWRITE_AVIF_DEPTH, bits, cv2.IMWRITE_AVIF_QUALITY, 92],
        )
    extras = {
        cv2.IMAGE_METADATA_ICCP: profile,
        cv2.IMAGE_METADATA_EXIF: exif and exif.removeprefix(b"Exif\0\0"),
        cv2.IMAGE_METADATA_XMP: metadata.xmp if format == "AVIF" else None,  # a PNG's is added as a chunk
    }
    blocks = {kind: np.frombuffer(block, np.uint8) for kind, block in extras.items() if block}
    pixels = _swap_red_and_blue(samples)
    return cv2.imencodeWithMetadata(
        f".{format.lower()}", pixels, list(blocks), list(blocks.values()), settings
    )[1].tobytes()


def _tiff(samples: np.ndarray, metadata: Metadata) -> bytes:
    channels = samples.shape[2]
    tifffile.imwrite(
        plain := io.BytesIO(),
        samples if channels > 1 else samples[..., 0],
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] * (1 - channels % 2),
        iccprofile=metadata.profile_for("RGB" if channels > 2 else "L"),
        compression="zlib",
        compressionargs={"level": 1},
        byteorder=">",
        software=False,
        metadata=None,
    )
    # tifffile writes no EXIF. But EXIF is a TIFF directory, whose tags can join the picture's.
    picture = tifftools.read_tiff(plain)
    if exif := metadata.exif_for("TIFF"):
        (directory,) = tifftools.read_tiff(io.BytesIO(exif.removeprefix(b"Exif\0\0")))["ifds"]
        picture["ifds"][0]["tags"] |= directory["tags"]
    tifftools.write_tiff(picture, content := io.BytesIO())
    return content.getvalue()


def _swap_red_and_blue(samples: np.ndarray) -> np.ndarray:
    return samples[..., [2, 1, 0, 3][: samples.shape[2]]] if samples.shape[2] > 2 else samples
