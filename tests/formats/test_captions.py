"""XMP, IPTC and EXIF: what each audience is told."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, IptcImagePlugin, JpegImagePlugin, PngImagePlugin
from PIL.ExifTags import Base

from eraselora.formats.photos.captions import photoshop_segment
from tests.formats.test_reading import STORED
from tests.formats.test_writing import PHOTO, assert_camera_facts, camera_exif, erased, round_trip

XMP = b"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about=""
  xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
  xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:GImage="http://ns.google.com/photos/1.0/image/"
  xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
  xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
  GPano:ProjectionType="equirectangular" xmp:Rating="4" GImage:Data="PREVIEW" photoshop:City="Bergen">
<GPano:FullPanoWidthPixels>4096</GPano:FullPanoWidthPixels>
<xmp:Thumbnails>PREVIEW</xmp:Thumbnails>
<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">Owner</rdf:li></rdf:Alt></dc:rights>
<dc:subject><rdf:Bag><rdf:li>meadow</rdf:li><rdf:li>Passer-by</rdf:li></rdf:Bag></dc:subject>
<mwg-rs:Regions><rdf:Description mwg-rs:Name="Passer-by" mwg-rs:Type="Face"/></mwg-rs:Regions>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""
WORDS = [b"equirectangular", b"4096", b'Rating="4"', b"meadow", b"Owner", b"Bergen", b"PREVIEW", b"Passer-by"]


def told(image):
    return sum(2**place for place, word in enumerate(WORDS) if word in image.info.get("xmp", b""))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".heic", ".avif"])
def test_xmp_keeps_the_projection_rating_keywords_and_rights_but_no_preview_or_person(tmp_path, suffix):
    (chunks := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", XMP.decode())
    options = {"xmp": XMP, "pnginfo": chunks, "tiffinfo": {Base.XMLPacket: XMP}}
    Image.fromarray(PHOTO).save(source := tmp_path / f"photo{suffix}", **options)
    assert told(Image.open(source)) == 0b11111111
    assert told(round_trip(source)) == 0b111111
    erased(source).save(output := tmp_path / f"friends{suffix}", gps=False)
    assert told(Image.open(output)) == 0b11111
    assert told(Image.open(io.BytesIO(erased(source).for_the_web()[0]))) == 0b11


def test_iptc_keeps_keywords_and_rights_but_no_preview_or_person(tmp_path):
    fields = [(25, b"meadow"), (25, b"Passer-by"), (25, b"ball"), (116, b"Owner"), (202, b"PREVIEW")]
    record = b"".join(struct.pack(">3BH", 0x1C, 2, number, len(value)) + value for number, value in fields)
    Image.fromarray(PHOTO).save(source := tmp_path / "photo.jpg", xmp=XMP, extra=photoshop_segment(record))
    assert IptcImagePlugin.getiptcinfo(round_trip(source)) == {
        (2, 25): [b"meadow", b"ball"],
        (2, 116): b"Owner",
    }
    assert b"Owner" not in erased(source).for_the_web()[0]


def test_an_archive_keeps_the_owner_and_gps_unless_told_and_the_web_gets_neither(tmp_path):
    Image.fromarray(PHOTO).save(source := tmp_path / "photo.jpg", exif=camera_exif(owner=True))
    for gps in (True, False):
        erased(source).save(output := tmp_path / "out.jpg", gps=gps)
        exif = Image.open(output).getexif()
        assert (exif[Base.Artist], Base.GPSInfo in exif) == ("Owner", gps)
    content, _ = erased(source).for_the_web()
    assert_camera_facts(Image.open(io.BytesIO(content)), location=False)
    assert b"Owner" not in content


def test_a_turned_422_jpeg_keeps_its_colour_detail(tmp_path):
    stripes = np.tile(np.uint8([[200, 60, 60], [60, 130, 130]]), (96, 64, 1))
    source = tmp_path / "photo.jpg"
    Image.fromarray(STORED[6](stripes)).save(source, quality=98, subsampling="4:2:2", exif=camera_exif(6))
    assert np.abs(np.asarray(round_trip(source), int) - stripes)[:24].mean() < 3
    Image.fromarray(stripes).save(source, subsampling="4:2:2")
    assert JpegImagePlugin.get_sampling(round_trip(source)) == 1
