"""A phone's HDR photo stays HDR, and the object is gone from its gain map too."""

import io
import shutil
import struct
import subprocess

import numpy as np
import pytest
from PIL import Image, MpoImagePlugin
from PIL.ExifTags import IFD, Base

from eraselora.formats.photos import gain_maps
from eraselora.values.sizes import resize_mask
from harness import drawn
from tests.formats.test_reading import STORED
from tests.formats.test_writing import PHOTO, SCENE, erased

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not installed")
ISO = b"urn:iso:std:iso:ts:21496:-1\0" + bytes(4) + b"the map's ranges"


def packet(fields):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
    <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
    xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
    xmlns:apdi="http://ns.apple.com/pixeldatainfo/1.0/" xmlns:HDRGainMap="http://ns.apple.com/HDRGainMap/1.0/"
    xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"
    xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"
    {fields}/></rdf:RDF></x:xmpmeta>""".encode()


APPLE = 'apdi:AuxiliaryImageType="urn:com:apple:photo:2020:aux:hdrgainmap"'
KINDS = {
    "ultra": {"xmp": packet('hdrgm:Version="1.0" hdrgm:GainMapMax="2.5" exif:GPSLatitude="Bergen"')},
    "iso": {"extra": b"\xff\xe2" + struct.pack(">H", len(ISO) + 2) + ISO},
    "apple": {"xmp": packet(f'{APPLE} HDRGainMap:HDRGainMapHeadroom="4"')},
    "older apple": {"xmp": packet(APPLE)},
}


def gain_of(pixels):
    """The sky is brightened somewhat, the grass not at all, and the balls most."""
    return np.select([drawn.is_red(pixels), pixels[..., 2] > 150], [255, 150], 0).astype(np.uint8)[::2, ::2]


def hdr_file(path, kind, orientation=1):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    # Apple's notes 33 and 48, as the fractions 3/2 and 1/1000.
    notes = struct.pack(">H" + "HHII" * 2 + "I4i", 2, 33, 10, 1, 44, 48, 10, 1, 52, 0, 3, 2, 1, 1000)
    exif[IFD.Exif] = {Base.MakerNote: b"Apple iOS\0\0\x01MM" + notes}
    first, second = (Image.fromarray(STORED[orientation](each)) for each in (PHOTO, gain_of(PHOTO)))
    second.encoderinfo = {"quality": 98, "exif": b""} | KINDS[kind]
    first.save(path, "MPO", save_all=True, append_images=[second], exif=exif, quality=95)
    return path


def second_picture(content):
    image = Image.open(io.BytesIO(content))
    image = image if image.format == "MPO" else MpoImagePlugin.MpoImageFile.adopt(image)
    image.seek(1)
    return image


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("kind", KINDS)
def test_the_map_is_kept_upright_and_follows_the_fill(tmp_path, kind, orientation):
    result = erased(hdr_file(tmp_path / "a.jpg", kind, orientation))
    content = result.for_the_web()[0]
    gain = np.asarray(second_picture(content))
    assert gain.shape == (48, 64)
    assert gain[resize_mask(SCENE.mask, (64, 48))].max() < 16
    assert np.median(gain[resize_mask(SCENE.instances[0].mask, (64, 48))]) > 250
    assert (ISO in content, b"Bergen" in content, result.left_out()) == (kind == "iso", False, [])


@pytest.mark.parametrize(("kind", "stops"), [("apple", 2), ("older apple", 2.93)])
def test_apples_map_gives_the_same_light_in_the_standard_form(tmp_path, kind, stops):
    written = second_picture(erased(hdr_file(tmp_path / "a.jpg", kind)).for_the_web()[0])
    assert f'hdrgm:GainMapMax="{stops:.6f}"'.encode() in written.info["xmp"]
    light = ((150 / 255 + 0.099) / 1.099) ** (1 / 0.45)
    assert 2 ** (stops / 255 * written.getpixel((4, 4))) == pytest.approx(1 + (2**stops - 1) * light, 0.02)


def test_an_edge_that_the_fill_draws_is_in_the_map_too():
    hole, pixels = drawn.disc(PHOTO.shape, 64, 32, 20), drawn.meadow()
    spoilt = np.where(hole[::2, ::2], 255, gain_of(pixels))[..., None]
    filled = gain_maps.GainMap(spoilt).filled(pixels, hole).samples[..., 0]
    assert np.abs(filled.astype(int) - gain_of(pixels)).max() < 16


def test_a_format_that_cannot_hold_it_says_so(tmp_path):
    result = erased(hdr_file(tmp_path / "a.jpg", "ultra"))
    result.save(tmp_path / "out.jpg")
    assert result.notes == []
    result.save(tmp_path / "out.heic")
    assert result.notes == ["The .heic file is written without the HDR gain map; .jpg keeps that."]


def test_a_map_that_is_cut_off_is_left_out_with_a_word(tmp_path):
    path = hdr_file(tmp_path / "a.jpg", "ultra")
    path.write_bytes(path.read_bytes()[:-200])
    (result := erased(path)).save(tmp_path / "out.jpg")
    assert "could not be read" in result.notes[0]


@needs_exiftool
def test_exiftool_finds_the_map_and_its_length(tmp_path):
    erased(hdr_file(tmp_path / "a.jpg", "ultra")).save(output := tmp_path / "out.jpg")
    stored = subprocess.check_output(["exiftool", "-b", "-MPImage2", output])
    assert subprocess.check_output(["exiftool", "-s3", "-GainMapMax", "-"], input=stored) == b"2.5\n"
    assert int(subprocess.check_output(["exiftool", "-s3", "-DirectoryItemLength", output])) == len(stored)
