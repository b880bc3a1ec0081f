"""The output is the user's own file again, and the erased object is nowhere in it."""

import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, JpegImagePlugin
from PIL.ExifTags import IFD, Base

from eraselora import EraseError, Result
from eraselora.formats.photos import deep
from eraselora.formats.photos.metadata import Metadata
from eraselora.formats.photos.read import read_photo
from eraselora.imaging.shapes import grow
from harness import drawn
from tests.formats.test_reading import STORED

SCENE = drawn.balls()
PHOTO, CHANGED = SCENE.photo.rgb, grow(SCENE.mask, 3)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SECRET = b"a preview of the ball " * 4


def erased(source):
    """A result that needs no model: the true meadow where the left ball was."""
    photo = read_photo(source)
    return Result(np.where(CHANGED[..., None], drawn.meadow(), photo.rgb), CHANGED, photo, {}, [])


def round_trip(source, name=None):
    erased(source).save(output := source.with_name(name or f"out{source.suffix}"))
    return Image.open(output)


def camera_exif(orientation=1, *, owner=False):
    exif = Image.Exif()
    exif.update({Base.Model: "Model 7", Base.Orientation: orientation})
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2020:01:02 03:04:05", Base.MakerNote: SECRET}
    if owner:
        exif.update({Base.Artist: "Owner", Base.Copyright: "Owner", Base.ImageDescription: "Owner's garden"})
        serials = dict.fromkeys(
            (Base.CameraOwnerName, Base.BodySerialNumber, Base.LensSerialNumber), "Owner 1"
        )
        exif[IFD.Exif] |= serials | {Base.UserComment: b"ASCII\0\0\0Owner"}
    exif[IFD.GPSInfo] = {1: "N", 2: (48.0, 51.0, 24.0)}
    return exif


def assert_camera_facts(image, *, location=True):
    exif = image.getexif()
    assert exif[Base.Model] == "Model 7"
    assert exif.get_ifd(IFD.Exif) == {Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    assert bool(exif.get_ifd(IFD.GPSInfo)) == location
    assert exif.get(Base.Orientation, 1) == 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".HEIC", ".avif"])
def test_format_size_profile_and_exif_are_kept_and_the_web_drops_gps(tmp_path, suffix):
    source = tmp_path / f"photo{suffix}"
    Image.fromarray(STORED[6](PHOTO)).save(source, exif=camera_exif(6).tobytes(), icc_profile=PROFILE)
    output = round_trip(source)
    assert (output.format, output.size, output.info["icc_profile"]) == (
        Image.open(source).format,
        (128, 96),
        PROFILE,
    )
    assert_camera_facts(output)
    assert drawn.is_red(np.asarray(output))[SCENE.mask].sum() == 0
    assert drawn.is_red(np.asarray(output))[SCENE.instances[0].mask].mean() > 0.95
    assert_camera_facts(Image.open(io.BytesIO(erased(source).for_the_web()[0])), location=False)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("a.png", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        *(("a.tif", mode) for mode in ("L", "RGBA", "CMYK")),
        ("a.webp", "RGB"),
        ("a.bmp", "RGB"),
        ("a.gif", "P"),
    ],
)
def test_lossless_files_keep_their_mode_and_every_other_sample(tmp_path, name, mode):
    Image.fromarray(PHOTO).convert(mode).save(tmp_path / name, lossless=True)
    source, output = Image.open(tmp_path / name), round_trip(tmp_path / name)
    assert output.mode == mode
    same = "RGB" if mode == "P" else mode
    before, after = np.asarray(source.convert(same)), np.asarray(output.convert(same))
    assert np.array_equal(before[~CHANGED], after[~CHANGED])
    assert not np.array_equal(before, after)


@pytest.mark.parametrize("subsampling", [0, 1, 2])
def test_a_jpeg_keeps_its_tables_and_subsampling(tmp_path, subsampling):
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg", quality=61, subsampling=subsampling)
    output = round_trip(tmp_path / "a.jpg")
    assert output.quantization == Image.open(tmp_path / "a.jpg").quantization
    assert JpegImagePlugin.get_sampling(output) == subsampling


@pytest.mark.parametrize(("name", "format"), [("out.JPEG", "JPEG"), ("out.webp", "WEBP"), ("out", "TIFF")])
def test_the_name_chooses_the_format(tmp_path, name, format):
    Image.fromarray(PHOTO).convert("RGBA").save(tmp_path / "a.tif")
    assert round_trip(tmp_path / "a.tif", name).format == format


@pytest.mark.parametrize("orientation", [1, 5, 6])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_16_bits_stay_16_bits(tmp_path, format, channels, orientation):
    samples = np.random.default_rng(0).integers(256, 65536, (96, 128, channels), np.uint16)
    source = tmp_path / f"deep.{format.lower()}"
    stored = np.ascontiguousarray(STORED[orientation](samples))
    source.write_bytes(
        deep.encode(stored, 16, format, Metadata(profile=PROFILE, exif=camera_exif(orientation)))
    )
    output = round_trip(source)
    assert_camera_facts(output)
    assert output.info.get("icc_profile") == (PROFILE if channels > 1 else None)
    written = np.atleast_3d(cv2.imread(output.filename, cv2.IMREAD_UNCHANGED))
    assert np.array_equal(
        written[..., [2, 1, 0, 3][:channels] if channels > 1 else [0]][~CHANGED], samples[~CHANGED]
    )


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_16_bit_tiff_without_exif_holds_its_samples(channels):
    samples = np.random.default_rng(0).integers(0, 65536, (5, 3, channels), np.uint16)
    written = tifffile.imread(io.BytesIO(deep.encode(samples, 16, "TIFF", Metadata())))
    assert np.array_equal(np.atleast_3d(written), samples)


@pytest.mark.parametrize(("format", "name"), [("AVIF", "a.avif"), ("HEIF", "a.heic")])
def test_10_bits_stay_10_bits(tmp_path, format, name):
    metadata = Metadata(profile=PROFILE, exif=camera_exif())
    (tmp_path / name).write_bytes(deep.encode(PHOTO.astype(np.uint16) * 257, 10, format, metadata))
    output = round_trip(tmp_path / name)
    assert deep.bit_depth(output, (tmp_path / f"out{name[1:]}").read_bytes()) == 10
    assert output.info["icc_profile"] == PROFILE
    assert_camera_facts(output)
    assert np.abs(np.asarray(output).astype(int) - erased(tmp_path / name).pixels).mean() < 3


def test_thumbnails_xmp_extra_frames_and_motion_clips_are_dropped(tmp_path):
    # A first directory with no entries, then a second that points at a thumbnail.
    thumbnail = struct.pack("<HHHIIHHIII", 2, 0x201, 4, 1, 44, 0x202, 4, 1, len(SECRET), 0) + SECRET
    exif = b"Exif\0\0II*\0" + struct.pack("<IHI", 8, 0, 14) + thumbnail
    picture = Image.fromarray(PHOTO)
    picture.save(
        tmp_path / "a.mpo", save_all=True, append_images=[picture], exif=exif, xmp=SECRET, comment=SECRET
    )
    with (tmp_path / "a.mpo").open("ab") as file:
        file.write(b"\0\0\0\x18ftypmp42" + SECRET)
    assert (tmp_path / "a.mpo").read_bytes().count(SECRET) >= 4
    round_trip(tmp_path / "a.mpo")
    written = (tmp_path / "out.mpo").read_bytes()
    assert SECRET not in written
    assert written.count(b"\xff\xd8\xff") == 1


def test_a_heic_loses_its_thumbnails_and_extra_images(tmp_path):
    picture = Image.fromarray(PHOTO)
    picture.info["thumbnails"] = [64]
    picture.save(tmp_path / "a.heic", save_all=True, append_images=[picture], xmp=SECRET)
    assert pillow_heif.open_heif(tmp_path / "a.heic").info["thumbnails"]
    round_trip(tmp_path / "a.heic")
    written = pillow_heif.open_heif(tmp_path / "out.heic")
    assert (len(written), written.info["thumbnails"], written.info.get("xmp")) == (1, [], None)


@pytest.mark.parametrize("palette", [False, True])
def test_a_cut_out_leaves_neither_its_shape_nor_hidden_colours(tmp_path, palette):
    kept = drawn.block(PHOTO.shape, 0, 0, 128, 20)
    image = Image.fromarray(np.dstack([PHOTO, 255 * (SCENE.mask | kept).astype(np.uint8)]))
    (image.quantize(64) if palette else image).save(tmp_path / "a.png")
    output = np.asarray(round_trip(tmp_path / "a.png").convert("RGBA"))
    assert np.array_equal(output[..., 3] > 0, kept)
    assert len(np.unique(output[~kept], axis=0)) == 1
    assert np.array_equal(np.asarray(erased(tmp_path / "a.png").image)[..., 3] > 0, kept)


def test_a_pil_image_keeps_its_profile_exif_and_alpha(tmp_path):
    Image.fromarray(STORED[8](PHOTO)).convert("RGBA").save(
        tmp_path / "a.png", exif=camera_exif(8), icc_profile=PROFILE
    )
    erased(Image.open(tmp_path / "a.png")).save(tmp_path / "out.png")
    output = Image.open(tmp_path / "out.png")
    assert (output.mode, ImageOps.exif_transpose(output).size, output.info["icc_profile"]) == (
        "RGBA",
        (128, 96),
        PROFILE,
    )
    assert_camera_facts(output)


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.png"])
def test_an_animation_is_pointed_to_the_video_command(tmp_path, name):
    Image.fromarray(PHOTO).save(tmp_path / name, save_all=True, append_images=[Image.fromarray(PHOTO[::-1])])
    with pytest.raises(EraseError, match="eraselora video"):
        read_photo(tmp_path / name)


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    Image.new("L", (1, 1)).save(content := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content.getvalue()[24:29]
    forged = (
        content.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + content.getvalue()[33:]
    )
    (tmp_path / "a.png").write_bytes(forged)
    with pytest.raises(EraseError, match="120 megapixels"):
        read_photo(tmp_path / "a.png")


def test_too_many_bytes_are_refused_unread(tmp_path):
    with (tmp_path / "a.png").open("wb") as file:
        file.truncate(200_000_001)
    with pytest.raises(EraseError, match="200 MB"):
        read_photo(tmp_path / "a.png")


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_uint16_array_is_saved_with_all_its_bits(tmp_path, channels):
    samples = np.random.default_rng(0).integers(1, 2**16, (96, 128, channels), np.uint16)
    erased(samples).save(tmp_path / "out.tif")
    assert np.array_equal(np.atleast_3d(tifffile.imread(tmp_path / "out.tif"))[~CHANGED], samples[~CHANGED])


def test_a_result_and_a_scene_show_themselves_in_a_notebook(scene):
    assert np.array_equal(Image.open(io.BytesIO(erased(PHOTO)._repr_png_())), erased(PHOTO).pixels)
    scene.background = ["<b>"]
    assert "background: &lt;b&gt;" in scene._repr_html_()
    assert 'src="data:image/jpeg' in scene._repr_html_()
