"""XMP and IPTC, cut down to the fields that cannot show the erased object or say who was in the picture."""

import struct
from enum import IntEnum
from xml.etree import ElementTree

from PIL import IptcImagePlugin
from PIL.ImageFile import ImageFile


class Audience(IntEnum):
    """Who a file is for. Each is told all that those before it are."""

    ANYONE = 0  # how the picture was taken, and how to show it
    FRIENDS = 1  # also whose it is, with their words and their camera's serial number
    OWNER = 2  # also where it was taken


_SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "x": "adobe:ns:meta/",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
}
# "prefix:" stands for every field of that space.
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
_RDF = f"{{{_SPACES['rdf']}}}"

for _prefix, _address in _SPACES.items():
    ElementTree.register_namespace(_prefix, _address)


def safe_captions(image: ImageFile, audience: Audience) -> tuple[bytes, bytes]:
    """An XMP packet and an IPTC record; either may be empty."""
    try:
        xmp = ElementTree.fromstring((image.info.get("xmp") or b"").rstrip(b"\0"))
    except ElementTree.ParseError:
        xmp = ElementTree.Element("none")
    people = _people(xmp)
    return _xmp(xmp, audience, people), _iptc(image, audience, people)


def photoshop_segment(iptc: bytes) -> bytes:
    """The APP13 segment in which a JPEG holds an IPTC record."""
    body = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(iptc)) + iptc + bytes(len(iptc) % 2)
    return b"\xff\xed" + struct.pack(">H", len(body) + 2) + body


def _people(xmp: ElementTree.Element) -> set[str]:
    """Photo managers repeat a tagged person's name among the keywords."""
    names = set()
    for element in xmp.iter():
        names |= {value for name, value in element.items() if name.endswith(_NAMES_A_PERSON)}
        names |= set(element.itertext()) if element.tag.endswith(_NAMES_A_PERSON) else set()
    return {name.strip() for name in names} - {""}


def _xmp(xmp: ElementTree.Element, audience: Audience, people: set[str]) -> bytes:
    fields = (
        field.split(":") for level, names in _XMP.items() if level <= audience for field in names.split()
    )
    allowed = {f"{{{_SPACES[prefix]}}}{name}" for prefix, name in fields}

    def is_allowed(name: str) -> bool:
        return name in allowed or name[: name.find("}") + 1] in allowed

    packet = ElementTree.Element(f"{{{_SPACES['x']}}}xmpmeta")
    kept = ElementTree.SubElement(ElementTree.SubElement(packet, f"{_RDF}RDF"), f"{_RDF}Description")
    for description in (each for rdf in xmp.iter(f"{_RDF}RDF") for each in rdf):
        kept.attrib |= {name: value for name, value in description.items() if is_allowed(name)}
        kept.extend(field for field in description if is_allowed(field.tag))
    for keywords in kept.iter(f"{_RDF}Bag"):
        keywords[:] = [each for each in keywords if (each.text or "").rpartition("|")[2] not in people]
    if not (len(kept) or kept.attrib):
        return b""
    kept.set(f"{_RDF}about", "")
    return ElementTree.tostring(packet, "utf-8")


def _iptc(image: ImageFile, audience: Audience, people: set[str]) -> bytes:
    allowed = {(2, number) for level, numbers in _IPTC.items() if level <= audience for number in numbers}
    try:
        fields = IptcImagePlugin.getiptcinfo(image) or {} if allowed else {}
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
