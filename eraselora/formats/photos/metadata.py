"""What a file says about its picture, less anything that could still show the erased object.

Only what is named here is carried over. That leaves out thumbnails, maker notes, extra
frames, depth maps and motion clips, without having to know where each maker hides them.
"""

import struct
from dataclasses import dataclass, field
from typing import Any

from PIL import Image, JpegImagePlugin
from PIL.ExifTags import IFD, Base

from eraselora.formats.photos.captions import Audience, safe_captions

_TECHNICAL = (
    Base.Make, Base.Model, Base.Software, Base.DateTime, Base.XResolution, Base.YResolution,
    Base.ResolutionUnit, Base.ExposureTime, Base.FNumber, Base.ExposureProgram, Base.ISOSpeedRatings,
    Base.ExifVersion, Base.DateTimeOriginal, Base.DateTimeDigitized, Base.OffsetTime, Base.OffsetTimeOriginal,
    Base.ShutterSpeedValue, Base.ApertureValue, Base.ExposureBiasValue, Base.MeteringMode, Base.Flash,
    Base.FocalLength, Base.FocalLengthIn35mmFilm, Base.WhiteBalance, Base.ColorSpace, Base.Gamma,
    Base.ExifImageWidth, Base.ExifImageHeight, Base.LensMake, Base.LensModel,
)  # fmt: skip
_PERSONAL = (
    Base.ImageDescription, Base.Artist, Base.Copyright, Base.HostComputer, Base.Rating,
    Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords, Base.XPSubject,
)  # fmt: skip
_LONGEST_VALUE = 1024  # anything longer could be a picture
_FULL_COLOUR, _HALF_ACROSS, _HALF_BOTH_WAYS = range(3)  # Pillow's numbers for 4:4:4, 4:2:2 and 4:2:0


@dataclass
class Metadata:
    format: str = "PNG"
    lossless: bool = True
    profile: bytes | None = None
    exif: Image.Exif = field(default_factory=Image.Exif)
    dpi: tuple[float, float] | None = None
    xmp: bytes = b""
    iptc: bytes = b""
    options: dict[str, Any] = field(default_factory=dict)  # for writing the same format again
    png_chunks: list[tuple[bytes, bytes]] = field(default_factory=list)  # that say what colours mean

    def profile_for(self, mode: str) -> bytes | None:
        """The ICC profile, if it describes this kind of sample."""
        space = b"CMYK" if mode == "CMYK" else b"RGB " if mode.startswith(("RGB", "P")) else b"GRAY"
        return self.profile if self.profile and self.profile[16:20] == space else None

    def exif_for(self, format: str) -> bytes | None:
        """A TIFF keeps its captions among these tags."""
        exif = Image.Exif()
        exif.update(self.exif)
        if format == "TIFF":
            captions = {Base.XMLPacket: self.xmp, Base.IPTCNAA: self.iptc}
            exif.update({tag: value for tag, value in captions.items() if value})
        return exif.tobytes() if exif else None


def read_metadata(image: Image.Image, content: bytes, size: tuple[int, int], audience: Audience) -> Metadata:
    """`size` is the upright size."""
    format, info = "JPEG" if image.format == "MPO" else image.format or "PNG", image.info
    exif, captions = safe_exif(image.getexif(), size, audience), safe_captions(image, audience)
    metadata = Metadata(format, True, info.get("icc_profile"), exif, info.get("dpi"), *captions)
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        # Once turned, 4:2:2 would halve the colour detail in the other direction too.
        turned, sampling = image.getexif().get(Base.Orientation, 1) > 4, JpegImagePlugin.get_sampling(image)
        repeatable = sampling == _HALF_BOTH_WAYS or (sampling == _HALF_ACROSS and not turned)
        metadata.lossless = False
        metadata.options = {
            "qtables": image.quantization,
            "subsampling": sampling if repeatable else _FULL_COLOUR,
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


def safe_exif(source: Image.Exif, size: tuple[int, int], audience: Audience) -> Image.Exif:
    safe, personal = Image.Exif(), audience > Audience.ANYONE
    safe.update({tag: source[tag] for tag in _TECHNICAL + _PERSONAL * personal if _is_plain(source.get(tag))})
    camera = {
        tag: value
        for tag, value in source.get_ifd(IFD.Exif).items()
        if _is_plain(value) and (personal or tag in _TECHNICAL)
    }
    for tag in (IFD.MakerNote, IFD.Interop):
        camera.pop(tag, None)
    if Base.ExifImageWidth in camera:
        camera[Base.ExifImageWidth], camera[Base.ExifImageHeight] = size
    if camera:
        safe[IFD.Exif] = camera
    if audience == Audience.OWNER and (position := source.get_ifd(IFD.GPSInfo)):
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
