"""XMP and IPTC, cut down to the fields that cannot show the erased object or say who was in the picture."""

import struct
from enum import IntEnum
from xml.etree.ElementTree import Element

from PIL import Image, IptcImagePlugin
from PIL.ImageFile import ImageFile

from eraselora.formats.photos import xmp


class Audience(IntEnum):
    """Who a file is for. Each is told all that those before it are."""

    ANYONE = 0  # how the picture was taken, and how to show it
    FRIENDS = 1  # also whose it is, with their words and their camera's serial number
    OWNER = 2  # also where it was taken


_XMP = {
    Audience.ANYONE: "GPano:",
    Audience.FRIENDS: "dc: xmpRights: xmp:Rating xmp:Label xmp:CreateDate xmp:CreatorTool "
    "lr:hierarchicalSubject photoshop:Credit photoshop:Source photoshop:Headline photoshop:DateCreated "
    "photoshop:Instructions photoshop:AuthorsPosition Iptc4xmpCore:CreatorContactInfo",
    Audience.OWNER: "photoshop:City photoshop:State photoshop:Country Iptc4xmpCore:Location "
    "Iptc4xmpCore:CountryCode",
}
_ENCODING, _KEYWORDS = (1, 90), (2, 25)
_IPTC = {
    Audience.FRIENDS: (0, 5, 10, 15, 20, 25, 40, 55, 60, 80, 85, 105, 110, 115, 116, 120),
    Audience.OWNER: (90, 92, 95, 100, 101),
}
_NAMES_A_PERSON = ("}PersonInImage", "/regions/}Name", "}PersonDisplayName", "}PersonName")


def safe_captions(image: Image.Image, audience: Audience) -> tuple[bytes, bytes]:
    """An XMP packet and an IPTC record; either may be empty."""
    people = _people(fields := xmp.read_fields(image))
    return _xmp(fields, audience, people), _iptc(image, audience, people)


def photoshop_segment(iptc: bytes) -> bytes:
    """The APP13 segment in which a JPEG holds an IPTC record."""
    body = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(iptc)) + iptc + bytes(len(iptc) % 2)
    return b"\xff\xed" + struct.pack(">H", len(body) + 2) + body


def _people(fields: Element) -> set[str]:
    """Photo managers repeat a tagged person's name among the keywords."""
    names = set()
    for element in fields.iter():
        names |= {value for name, value in element.items() if name.endswith(_NAMES_A_PERSON)}
        names |= set(element.itertext()) if element.tag.endswith(_NAMES_A_PERSON) else set()
    return {name.strip() for name in names} - {""}


def _xmp(fields: Element, audience: Audience, people: set[str]) -> bytes:
    kept = xmp.only(fields, [name for level in _XMP if level <= audience for name in _XMP[level].split()])
    for keywords in kept.iter(xmp.full("rdf:Bag")):
        keywords[:] = [each for each in keywords if (each.text or "").rpartition("|")[2] not in people]
    return xmp.packet_with(kept)


def _iptc(image: Image.Image, audience: Audience, people: set[str]) -> bytes:
    allowed = {(2, number) for level, numbers in _IPTC.items() if level <= audience for number in numbers}
    if not (allowed and isinstance(image, ImageFile)):
        return b""
    try:
        fields = IptcImagePlugin.getiptcinfo(image) or {}
    except (OSError, SyntaxError, struct.error):  # a broken caption is no reason to refuse the photo
        return b""
    names = {name.encode() for name in people}
    return b"".join(
        struct.pack(">3BH", 0x1C, *field, len(value)) + value
        for field, values in sorted(fields.items())
        for value in (values if isinstance(values, list) else [values])
        if value and len(value) < 2**15 and field in allowed | {_ENCODING}
        if field != _KEYWORDS or value not in names
    )
