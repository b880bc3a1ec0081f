"""Raw files, floats, fine bits, cut-outs and panoramas, through a real erase and back into a file."""

import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from eraselora import EraseError, Scene, load_scene, save_scene
from eraselora.formats.photos.read import read_photo
from eraselora.imaging.planes import filled_alpha
from eraselora.values.scene import Instance, SourceType
from harness import drawn, offline
from tests.formats.test_gain_maps import needs_exiftool, packet
from tests.formats.test_reading import STORED
from tests.formats.test_writing import CHANGED, PHOTO, SCENE, erased

PANORAMA = 'GPano:ProjectionType="equirectangular" GPano:FullPanoWidthPixels="256"'


def erase(source, mask, **settings):
    return offline.eraser(**settings).erase(Scene(read_photo(source), mask))


def dng(path, orientation=1, compression=1):
    """A small preview first, and then the sensor's mosaic, with 4 px around the frame."""
    light = (np.pad(STORED[orientation](PHOTO), [(4, 4), (4, 4), (0, 0)], "edge") / 255) ** 2.2
    rows, columns = np.indices(light.shape[:2])
    mosaic = (4095 * light[rows, columns, rows % 2 + columns % 2]).astype(np.uint16)
    camera = [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "Model 7"), (272, "s", 0, "Model 7")]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 4095)]
    sensor += [(50719, "H", 2, (4, 4)), (50720, "H", 2, np.subtract(mosaic.shape[::-1], 8))]
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(PHOTO[::4, ::4], subfiletype=1, subifds=1, extratags=[*camera, (274, "H", 1, orientation)])
        tiff.write(mosaic, photometric="cfa", extratags=sensor)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].pages[0].tags["Compression"].overwrite(compression)
    return path


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_a_raw_file_comes_back_upright_in_its_own_frame_with_16_bits(tmp_path, orientation):
    photo = read_photo(dng(tmp_path / "a.DNG", orientation))
    assert (drawn.is_red(photo.rgb) != drawn.is_red(PHOTO)).mean() < 0.01
    save_scene(replace(SCENE, photo=photo), tmp_path / "scene.json")
    offline.eraser().erase(load_scene(tmp_path / "scene.json")).save(tmp_path / "out")
    written = tifffile.imread(tmp_path / "out")
    assert (written.shape, written.dtype) == (PHOTO.shape, np.uint16)
    assert Image.open(tmp_path / "out").getexif()[272] == "Model 7"


def test_a_raw_file_that_cannot_be_developed_never_gives_its_preview(tmp_path):
    with pytest.raises(EraseError, match="is a raw file"):
        read_photo(dng(tmp_path / "a.dng", compression=52546))  # JPEG XL


def test_a_grey_tiff_that_names_a_camera_is_not_raw(tmp_path):
    grey = PHOTO[..., 1].astype(np.uint16) * 257
    tifffile.imwrite(tmp_path / "a.tif", grey, extratags=[(271, "s", 0, "Canon"), (272, "s", 0, "EOS 5D")])
    assert np.array_equal(read_photo(tmp_path / "a.tif").rgb, PHOTO[..., [1, 1, 1]])


@pytest.mark.parametrize("grey", [True, False])
@pytest.mark.parametrize(
    ("kind", "white"), [("f4", 1), ("f4", 255), ("f4", 65535), ("f8", 255), ("i4", 255), ("i2", 255)]
)
def test_a_tiff_without_a_scale_keeps_its_look_and_its_samples(tmp_path, kind, white, grey):
    shown = PHOTO[..., [0, 0, 0]] if grey else PHOTO
    samples = ((PHOTO[..., 0] if grey else PHOTO) * (white / 255)).astype(kind)
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="minisblack" if grey else "rgb")
    assert np.array_equal(read_photo(tmp_path / "a.tif").rgb, shown)
    result = erase(tmp_path / "a.tif", SCENE.mask)
    for name in ("out.tif", "out.png", "out.jpg"):
        result.save(tmp_path / name)
        assert np.abs(read_photo(tmp_path / name).rgb.astype(int) - result.pixels).mean() < 4
    written = tifffile.imread(tmp_path / "out.tif")
    assert written.dtype == samples.dtype
    assert np.array_equal(written[~result.changed], samples[~result.changed])


@pytest.mark.parametrize(("kind", "unit"), [("u2", 1), ("f4", 1 / 65535)])
@pytest.mark.parametrize(("level", "noise"), [(600, 12), (1900, 55), (9000, 150)])
def test_a_fill_in_a_faint_sky_has_its_level_and_its_noise(tmp_path, level, noise, kind, unit):
    sky = level * np.array([1, 0.85, 0.95]) + 2 * np.indices((240, 320))[1][..., None]
    noisy = sky + np.random.default_rng(1).normal(0, noise, sky.shape)
    stars = [drawn.disc(sky.shape, x, y, 11) for x, y in ((40, 60), (150, 170), (280, 90))]
    noisy[np.any(stars, axis=0) | drawn.disc(sky.shape, 168, 170, 2)] = 50_000  # the last one stays
    tifffile.imwrite(tmp_path / "a.tif", (noisy * unit).astype(kind), photometric="rgb")
    erase(tmp_path / "a.tif", np.any(stars, axis=0)).save(tmp_path / "out.tif")
    error = tifffile.imread(tmp_path / "out.tif") / unit - sky
    for star in stars:
        assert np.abs(error[star].mean(axis=0)).max() < noise
        assert error[star].std() == pytest.approx(noise, rel=0.25)


@pytest.mark.parametrize("softness", [0.5, 4])
@pytest.mark.parametrize("slope", [0, 0.7, -1.2])
def test_an_outline_goes_straight_through_a_hole_and_stays_as_soft(slope, softness):
    rows, columns = np.indices((120, 200))
    alpha = cv2.GaussianBlur(255 * (columns < 90 + slope * (rows - 60)).astype(np.uint8), (0, 0), softness)
    hole = drawn.block(alpha.shape, 40, 45, 170, 75)
    error = np.abs(filled_alpha(np.where(hole, 255, alpha), hole).astype(int) - alpha)[hole]
    assert np.mean(error > 64) < 0.03
    assert np.mean(error > 4) < 0.04 + 0.04 * softness


def test_a_cut_out_is_mended_from_itself_and_not_from_what_is_transparent():
    shape = drawn.disc((160, 240), 100, 80, 60)
    bar = drawn.block(shape.shape, 120, 70, 220, 95)
    picture = np.zeros((160, 240, 4), np.uint8)
    picture[shape], picture[bar] = (200, 180, 40, 255), (*drawn.RED, 255)
    scene = Scene(read_photo(picture), bar, ["text"], ["plate"], instances=[Instance("plate", shape & ~bar)])
    output = np.asarray(offline.eraser().erase(scene).image)
    assert np.mean((output[..., 3] > 127)[bar] != shape[bar]) < 0.03
    assert np.abs(output[output[..., 3] > 0][:, :3].astype(int) - (200, 180, 40)).max() <= 2


def panorama(path, mask, fields=f'{PANORAMA} GPano:CroppedAreaImageWidthPixels="256"'):
    """Its light changes fastest at the seam, so that the two sides of a hole there differ."""
    light = 60 * np.sin(2 * np.pi * np.arange(256) / 256)[:, None]
    pixels = (120 + light + np.random.default_rng(0).normal(0, 2, (128, 256, 3))).astype(np.uint8)
    pixels[mask] = drawn.RED
    Image.fromarray(pixels).save(path, xmp=packet(fields), lossless=True)
    return path


@pytest.mark.parametrize("all_round", [False, True])
def test_a_hole_across_a_panoramas_seam_leaves_no_step(tmp_path, all_round):
    mask = np.roll(
        drawn.block((128, 256), 0, 100 if all_round else 40, 256 if all_round else 50, 128), -25, 1
    )
    result = erase(panorama(tmp_path / "a.webp", mask), mask)
    rows = result.pixels[mask[:, 0]].astype(int)
    assert abs((rows[:, 0] - rows[:, -1]).mean()) < 3
    assert not drawn.is_red(result.pixels).any()
    assert np.array_equal(result.pixels[~result.changed], result.original.rgb[~result.changed])
    assert all(np.array_equal(each.pixels[:30], result.pixels[:30]) for each in result.variants)


def test_a_part_of_a_panorama_has_no_seam(tmp_path):
    path = panorama(tmp_path / "a.webp", slice(0), f'{PANORAMA} GPano:CroppedAreaImageWidthPixels="200"')
    assert not read_photo(path).wraps


def test_the_source_type_is_that_of_what_ran_and_one_switch_leaves_it_out():
    def network(image, mask):
        return cv2.inpaint(image, mask.view(np.uint8), 3, cv2.INPAINT_TELEA)

    for settings, term in [({}, b"/humanEdits"), ({"inpainter": network}, b"/compositeWithTrained")]:
        assert term in erase(PHOTO, SCENE.mask, **settings).for_the_web()[0]
    assert b"SourceType" not in erase(PHOTO, SCENE.mask, source_type=False).for_the_web()[0]


@pytest.mark.parametrize(
    ("before", "after"), [("digitalCapture", "humanEdits"), ("trainedAlgorithmicMedia",) * 2]
)
def test_an_edit_never_hides_that_a_picture_was_generated(tmp_path, before, after):
    field = f'Iptc4xmpExt:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/{before}"'
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg", xmp=packet(field))
    content = erase(tmp_path / "a.jpg", CHANGED).for_the_web()[0]
    assert (content.count(b"DigitalSourceType"), f"/{after}".encode() in content) == (1, True)


@needs_exiftool
@pytest.mark.parametrize("source", [PHOTO, PHOTO.astype(np.uint16) * 257], ids=["8", "16"])
def test_exiftool_reads_the_source_type_in_every_format_that_can_hold_it(tmp_path, source):
    result = replace(erased(source), source_type=SourceType.EDITED)
    paths = [tmp_path / f"out.{suffix}" for suffix in ("jpg", "png", "webp", "tif", "heic", "avif")]
    for path in [*paths, tmp_path / "out.bmp"]:
        result.save(path)
    printed = subprocess.check_output(["exiftool", "-T", "-XMP-iptcExt:DigitalSourceType", *paths], text=True)
    assert printed.split() == ["http://cv.iptc.org/newscodes/digitalsourcetype/humanEdits"] * len(paths)
    assert any(".bmp file is written without the label" in note for note in result.notes)
