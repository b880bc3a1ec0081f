"""The second, smaller picture in a phone's photo, which says how much brighter an HDR screen shows each part.

It is read from Ultra HDR, ISO 21496-1 and Apple files, and written into JPEG, as the first two define.
"""

import io
import struct
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
import pillow_heif
from PIL import Image, JpegImagePlugin, TiffImagePlugin
from PIL.ExifTags import IFD, Base

from eraselora.formats.photos import deep, xmp
from eraselora.imaging.planes import filled_gain
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import grow
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import resize_mask, size_of

_ISO = b"urn:iso:std:iso:ts:21496:-1\0"
_APPLE = "urn:com:apple:photo:2020:aux:hdrgainmap"
_INDEX_BYTES = 90  # of the segment that lists a JPEG's two pictures
_UNWRITTEN_INDEX = b"\xff\xe2" + struct.pack(">H", _INDEX_BYTES - 2) + b"MPF\0".ljust(_INDEX_BYTES - 4)
HALO = 2  # pixels of the map: it is blurred and compressed, so an object shows beyond its outline


@dataclass(frozen=True, eq=False)
class GainMap:
    samples: np.ndarray  # upright uint8 (H, W, channels)
    # What the samples mean, in either standard or in both.
    xmp: bytes = b""
    iso: bytes = b""
    profile: bytes | None = None

    def filled(self, pixels: Pixels, changed: Mask) -> Self:
        size = size_of(self.samples)
        brightness = cv2.cvtColor(resize(pixels, size), cv2.COLOR_RGB2GRAY)
        hole = grow(resize_mask(changed, size), HALO)
        return replace(self, samples=filled_gain(self.samples, brightness, hole))


def has_gain_map(image: Image.Image, content: bytes) -> bool:
    """Also one that cannot be read here, as in a HEIC or an AVIF with the brand "tmap"."""
    brands = content[8 : int.from_bytes(content[:4])] if content[4:8] == b"ftyp" else b""
    return b"tmap" in brands or _stored(image, content) is not None


def read_gain_map(image: Image.Image, content: bytes) -> GainMap | None:
    if (stored := _stored(image, content)) is None:
        return None
    try:
        samples = np.atleast_3d(np.asarray(stored))
    except OSError:  # a broken map is no reason to refuse the photo
        return None
    samples = deep.upright(samples, image.getexif().get(Base.Orientation, 1))
    fields = xmp.read_fields(stored)
    packet, iso = xmp.packet_with(xmp.only(fields, ["hdrgm:"])), _iso_record(stored)
    if packet or iso:
        return GainMap(samples, packet, iso, stored.info.get("icc_profile"))
    stops = _apple_stops(xmp.value_of(fields, "HDRGainMap:HDRGainMapHeadroom"), image.getexif())
    return _from_apple(samples[..., :1], stops) if stops > 0 else None


def save_jpeg(image: Image.Image, gain_map: GainMap, **options: Any) -> bytes:
    """`image` with the map after it. The options are Pillow's."""
    samples = gain_map.samples
    Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples).save(
        second := io.BytesIO(),
        "JPEG",
        quality=95,
        subsampling=0,
        xmp=gain_map.xmp,
        icc_profile=gain_map.profile,
        extra=_iso_segment(gain_map.iso),
    )
    if gain_map.xmp:
        options["xmp"] = xmp.packet_with(_directory(second.tell()), options.get("xmp", b""))
    version = _iso_segment(gain_map.iso[:4])
    options["extra"] = options.get("extra", b"") + version + _UNWRITTEN_INDEX
    image.save(first := io.BytesIO(), "JPEG", **options)
    before, _, after = first.getvalue().partition(_UNWRITTEN_INDEX)
    return before + _index(len(before), first.tell(), second.tell()) + after + second.getvalue()


def _stored(image: Image.Image, content: bytes) -> Image.Image | None:
    if numbers := image.info.get("aux", {}).get(_APPLE):
        return pillow_heif.open_heif(content).get_aux_image(numbers[0]).to_pillow()
    if "mp" not in image.info:
        return None
    # Pillow opens an Ultra HDR file as a plain JPEG, so the further pictures are found from their index.
    index = content.find(image.info["mp"])
    for size, offset in _listed(image.info["mp"])[1:]:
        try:
            picture = JpegImagePlugin.JpegImageFile(io.BytesIO(content[index + offset :][:size]))
        except (SyntaxError, OSError):
            continue
        packet = picture.info.get("xmp", b"")
        is_map = _iso_record(picture) or _APPLE.encode() in packet or xmp.SPACES["hdrgm"].encode() in packet
        if is_map and picture.mode != "CMYK" and picture.width * picture.height <= image.width * image.height:
            return picture
    return None


def _listed(index: bytes) -> list[tuple[int, int]]:
    """Each picture's length and offset."""
    order = ">" if index.startswith(b"MM") else "<"
    try:
        entries = deep.tiff_tags(index).get(0xB002, b"")
        return [entry[1:3] for entry in struct.iter_unpack(f"{order}3I2H", entries)]
    except (struct.error, TypeError):
        return []


def _index(position: int, first: int, second: int) -> bytes:
    """The segment, at that position, for two pictures of those lengths."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"MM")
    primary = struct.pack(">3I2H", 0x030000, first, 0, 0, 0)
    tags[0xB000], tags[0xB001] = b"0100", 2
    tags[0xB002] = primary + struct.pack(">3I2H", 0, second, first - position - 8, 0, 0)
    return _UNWRITTEN_INDEX[:8] + b"MM\0*\0\0\0\x08" + tags.tobytes(8)


def _directory(length: int) -> xmp.Element:
    items = (
        xmp.element("Container:Item", {"Item:Mime": "image/jpeg"} | each)
        for each in ({"Item:Semantic": "Primary"}, {"Item:Semantic": "GainMap", "Item:Length": str(length)})
    )
    listed = (xmp.element("rdf:li", {"rdf:parseType": "Resource"}, item) for item in items)
    directory = xmp.element("Container:Directory", {}, xmp.element("rdf:Seq", {}, *listed))
    return xmp.element("rdf:Description", {"hdrgm:Version": "1.0"}, directory)


def _iso_record(picture: Image.Image) -> bytes:
    segments = (body for _, body in getattr(picture, "applist", ()))
    return next((body.removeprefix(_ISO) for body in segments if body.startswith(_ISO)), b"")


def _iso_segment(record: bytes) -> bytes:
    return b"\xff\xe2" + struct.pack(">H", 2 + len(_ISO + record)) + _ISO + record if record else b""


def _apple_stops(headroom: str, exif: Image.Exif) -> float:
    """By "Applying Apple HDR effect to your photos". Older files say it only in two maker notes."""
    try:
        if headroom:
            return float(np.log2(max(1, float(headroom))))
        notes = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"MM")
        (file := io.BytesIO(exif.get_ifd(IFD.Exif)[Base.MakerNote])).seek(14)
        notes.load(file)
        level, gain = float(notes[33]), float(notes[48])
    except (KeyError, TypeError, ValueError):
        return 0
    if level < 1:
        return 1.8 - 20 * gain if gain <= 0.01 else 1.601 - 0.101 * gain
    return 3 - 70 * gain if gain <= 0.01 else 2.303 - 0.303 * gain


def _from_apple(samples: np.ndarray, stops: float) -> GainMap:
    """Apple's map holds the added light, by Rec. 709's curve. The standard one holds stops."""
    coded = np.arange(256) / 255
    light = np.where(coded < 0.081, coded / 4.5, ((coded + 0.099) / 1.099) ** (1 / 0.45))
    table = (255 * np.log2(1 + (2**stops - 1) * light) / stops).round().astype(np.uint8)
    fields = {"Version": "1.0", "OffsetSDR": "0", "OffsetHDR": "0"}
    fields |= dict.fromkeys(("GainMapMax", "HDRCapacityMax"), f"{stops:.6f}")
    description = xmp.element("rdf:Description", {f"hdrgm:{name}": value for name, value in fields.items()})
    return GainMap(table[samples], xmp.packet_with(description))
