"""What a file says about its picture, less anything that could still show the erased object.

Only what is named here is carried over. That leaves out thumbnails, maker notes, XMP, extra
frames, depth and gain maps, and motion clips, without having to know where each maker hides them.
"""

import struct
from dataclasses import dataclass, field
from typing import Any

from PIL import Image, JpegImagePlugin
from PIL.ExifTags import IFD, Base

_DESCRIPTIVE = (
    Base.ImageDescription, Base.Make, Base.Model, Base.Software, Base.DateTime, Base.Artist, Base.Copyright,
    Base.HostComputer, Base.XResolution, Base.YResolution, Base.ResolutionUnit, Base.Rating,
    Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords, Base.XPSubject,
)  # fmt: skip
_LONGEST_VALUE = 1024  # anything longer could be a picture


@dataclass
class Metadata:
    format: str = "PNG"
    lossless: bool = True
    profile: bytes | None = None
    exif: Image.Exif = field(default_factory=Image.Exif)
    dpi: tuple[float, float] | None = None
    options: dict[str, Any] = field(default_factory=dict)  # for writing the same format again
    png_chunks: list[tuple[bytes, bytes]] = field(default_factory=list)  # that say what colours mean

    def profile_for(self, mode: str) -> bytes | None:
        """The ICC profile, if it describes this kind of sample."""
        space = b"CMYK" if mode == "CMYK" else b"RGB " if mode.startswith(("RGB", "P")) else b"GRAY"
        return self.profile if self.profile and self.profile[16:20] == space else None


def read_metadata(image: Image.Image, content: bytes, size: tuple[int, int], *, location: bool) -> Metadata:
    """`size` is the upright size. Without `location`, GPS is dropped too."""
    format, info = "JPEG" if image.format == "MPO" else image.format or "PNG", image.info
    metadata = Metadata(
        format, True, info.get("icc_profile"), _safe_exif(image, size, location), info.get("dpi")
    )
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        metadata.lossless = False
        metadata.options = {
            "qtables": image.quantization,
            "subsampling": JpegImagePlugin.get_sampling(image),
            "progressive": "progressive" in info,
        }
    elif format == "WEBP":
        metadata.lossless = _webp_codec(content) == b"VP8L"
    elif format == "HEIF":
        colours = info.get("nclx_profile")
        metadata.lossless = (colours or {}).get("matrix_coefficients") == 0  # samples stored as RGB
        metadata.options = {"chroma": info.get("chroma"), "nclx_profile": colours}
    elif format == "AVIF":
        metadata.lossless = False
    elif format == "PNG":
        if "gamma" in info:
            metadata.png_chunks.append((b"gAMA", struct.pack(">I", round(info["gamma"] * 1e5))))
        if len(primaries := info.get("chromaticity", ())) == 8:
            metadata.png_chunks.append(
                (b"cHRM", struct.pack(">8I", *(round(value * 1e5) for value in primaries)))
            )
        if "srgb" in info:
            metadata.png_chunks.append((b"sRGB", bytes([info["srgb"]])))
    return metadata


def _safe_exif(image: Image.Image, size: tuple[int, int], location: bool) -> Image.Exif:
    source, safe = image.getexif(), Image.Exif()
    safe.update({tag: source[tag] for tag in _DESCRIPTIVE if _is_plain(source.get(tag))})
    camera = {tag: value for tag, value in source.get_ifd(IFD.Exif).items() if _is_plain(value)}
    for tag in (IFD.MakerNote, IFD.Interop):
        camera.pop(tag, None)
    if Base.ExifImageWidth in camera:
        camera[Base.ExifImageWidth], camera[Base.ExifImageHeight] = size
    if camera:
        safe[IFD.Exif] = camera
    if location and (position := source.get_ifd(IFD.GPSInfo)):
        safe[IFD.GPSInfo] = dict(position)
    return safe


def _is_plain(value: object) -> bool:
    return value is not None and not (isinstance(value, bytes | str | tuple) and len(value) > _LONGEST_VALUE)


def _webp_codec(content: bytes) -> bytes:
    """The name of the chunk that holds the picture; Pillow does not report it."""
    position = 12
    while (name := content[position : position + 4]) and name not in (b"VP8 ", b"VP8L"):
        length = int.from_bytes(content[position + 4 : position + 8], "little")
        position += 8 + length + length % 2
    return name
