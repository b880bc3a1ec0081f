"""Reading and writing XMP packets, and the fields that change how a photo is treated."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from PIL import Image

from eraselora.values.scene import SourceType

SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "hdrgm": "http://ns.adobe.com/hdr-gain-map/1.0/",
    "HDRGainMap": "http://ns.apple.com/HDRGainMap/1.0/",
    "Container": "http://ns.google.com/photos/1.0/container/",
    "Item": "http://ns.google.com/photos/1.0/container/item/",
}
_OPENING = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{SPACES["rdf"]}">'.encode()
_CLOSING = b"</rdf:RDF></x:xmpmeta>"
_SOURCE_TYPE = "Iptc4xmpExt:DigitalSourceType"
_VOCABULARY = "http://cv.iptc.org/newscodes/digitalsourcetype/"
_TERMS = {
    SourceType.EDITED: "humanEdits",
    SourceType.PARTLY_GENERATED: "compositeWithTrainedAlgorithmicMedia",
    SourceType.GENERATED: "trainedAlgorithmicMedia",
}

for _prefix, _address in SPACES.items():
    ElementTree.register_namespace(_prefix, _address)


def full(name: str) -> str:
    """From "dc:title" to ElementTree's name for it."""
    prefix, _, local = name.partition(":")
    return f"{{{SPACES[prefix]}}}{local}"


def element(name: str, attributes: dict[str, str], *children: Element) -> Element:
    made = Element(full(name), {full(key): value for key, value in attributes.items()})
    made.extend(children)
    return made


def read_fields(image: Image.Image) -> Element:
    """All the picture's fields, in one description. A broken packet has none."""
    fields = element("rdf:Description", {})
    try:
        packet = ElementTree.fromstring((image.info.get("xmp") or b"").rstrip(b"\0"))
    except ElementTree.ParseError:
        return fields
    for description in (each for rdf in packet.iter(full("rdf:RDF")) for each in rdf):
        fields.attrib |= description.attrib
        fields.extend(description)
    return fields


def value_of(fields: Element, name: str) -> str:
    """A plain field may be written as an attribute or as an element."""
    return (fields.get(full(name)) or fields.findtext(full(name)) or "").strip()


def only(fields: Element, names: list[str]) -> Element:
    """The fields of those names, where "prefix:" stands for all of that space."""
    allowed = set(map(full, names))

    def is_allowed(name: str) -> bool:
        return name in allowed or name[: name.find("}") + 1] in allowed

    kept = element("rdf:Description", {}, *(field for field in fields if is_allowed(field.tag)))
    kept.attrib = {name: value for name, value in fields.items() if is_allowed(name)}
    return kept


def packet_with(fields: Element, packet: bytes = b"") -> bytes:
    """A new packet, or one from this function, with these fields too."""
    if not (len(fields) or fields.attrib):
        return packet
    fields.set(full("rdf:about"), "")
    # Written on its own, a description declares its namespaces, which is where browsers look for them.
    return (packet.removesuffix(_CLOSING) or _OPENING) + ElementTree.tostring(fields, "utf-8") + _CLOSING


def read_source_type(fields: Element) -> SourceType:
    term = value_of(fields, _SOURCE_TYPE).rpartition("/")[2]
    return next((kind for kind, each in _TERMS.items() if each == term), SourceType.UNSTATED)


def source_type_field(source_type: SourceType) -> Element:
    return element(
        "rdf:Description", {_SOURCE_TYPE: _VOCABULARY + _TERMS[source_type]} if source_type else {}
    )


def is_full_circle(fields: Element) -> bool:
    """Whether it is a panorama whose left edge continues its right."""
    shown, whole = (value_of(fields, f"GPano:{each}WidthPixels") for each in ("CroppedAreaImage", "FullPano"))
    return bool(value_of(fields, "GPano:ProjectionType")) and shown in ("", whole)
