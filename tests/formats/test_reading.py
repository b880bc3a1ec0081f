"""Photos and masks as people save them."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from eraselora import EraseError
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import read_photo
from harness import drawn

PHOTO = drawn.balls().photo.rgb
MASK = drawn.balls().mask
# How an upright picture is stored under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def oriented(pixels, orientation, path, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation](pixels)).save(path, exif=exif, **options)
    return path


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["photo.PNG", "photo.tif", "photo.webp"])
def test_every_orientation_comes_out_upright(tmp_path, orientation, name):
    path = oriented(PHOTO, orientation, tmp_path / name, lossless=True)
    assert np.array_equal(read_photo(path).rgb, PHOTO)
    with Image.open(path) as image:
        assert np.array_equal(read_photo(image).rgb, PHOTO)


def test_cmyk_and_16_bit_grey_read_like_clean_files(tmp_path):
    Image.fromarray(PHOTO).convert("CMYK").save(tmp_path / "cmyk.tif")
    Image.fromarray(PHOTO[..., 0].astype(np.uint16) * 257).save(tmp_path / "grey.png")
    assert np.array_equal(read_photo(tmp_path / "cmyk.tif").rgb, PHOTO)
    assert np.array_equal(read_photo(tmp_path / "grey.png").rgb, PHOTO[..., [0, 0, 0]])


@pytest.mark.parametrize(
    "array", [PHOTO, PHOTO / 255, PHOTO.astype(np.uint16) * 257], ids=lambda a: str(a.dtype)
)
def test_arrays_of_any_usual_type(array):
    assert np.array_equal(read_photo(array).rgb, PHOTO)


@pytest.mark.parametrize(
    "array", [PHOTO.transpose(2, 0, 1), PHOTO.astype(float), np.zeros((0, 0, 3), np.uint8)]
)
def test_ambiguous_arrays_are_refused(array):
    with pytest.raises(EraseError, match="array must be"):
        read_photo(array)


def test_a_cut_off_file_is_named_as_damaged(tmp_path):
    path = oriented(PHOTO, 1, tmp_path / "cut.jpg")
    path.write_bytes(path.read_bytes()[:1200])
    with pytest.raises(EraseError, match=r"cut\.jpg is damaged"):
        read_photo(path)


GREY = MASK.astype(np.uint8) * 255
MASKS = {
    "bilevel.png": MASK,
    "ones.png": MASK.astype(np.uint8),
    "deep.png": MASK.astype(np.uint16) * 65535,
    "red.png": np.dstack([GREY, 0 * GREY, 0 * GREY]),
    "opaque.png": np.dstack([GREY, GREY, GREY, GREY | 255]),
    "black-strokes.png": np.dstack([0 * GREY] * 3 + [GREY // 3]),
    "lossy.jpg": GREY,
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_as_people_make_them(tmp_path, name):
    Image.fromarray(MASKS[name]).save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name, PHOTO), MASK)


def test_a_smaller_copy_of_the_mask_is_enlarged():
    assert (read_mask(Image.fromarray(GREY).reduce(2), PHOTO) != MASK).sum() < 0.06 * MASK.sum()


@pytest.mark.parametrize("values", [(1, 2, 3), (1, 1, 255), (60, 128, 255), (7, 300, 40_000)])
def test_every_object_of_a_numbered_mask_is_marked(values):
    discs = [drawn.disc(PHOTO.shape, x, 50, 12) for x in (20, 44, 100)]
    numbered = np.select(discs, values).astype(np.uint8 if max(values) < 256 else np.uint16)
    assert np.array_equal(read_mask(Image.fromarray(numbered), PHOTO), numbered > 0)


@pytest.mark.parametrize("light", [0.2, 1])
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_painted_copy_of_the_photo_marks_the_paint_and_not_the_highlights(tmp_path, light, suffix):
    photo = (drawn.meadow() * light).astype(np.uint8)
    photo[5:15, 90:120] = 255
    Image.fromarray(np.where(MASK[..., None], np.uint8([255, 0, 0]), photo)).save(
        path := tmp_path / f"a{suffix}"
    )
    assert (read_mask(path, photo) != MASK).sum() <= 0.25 * MASK.sum() * (suffix == ".jpg")


def test_a_dark_photo_is_no_mask_for_another():
    with pytest.raises(EraseError, match="looks like a photo"):
        read_mask(np.where(MASK[..., None], 255, drawn.meadow(seed=1) // 7).astype(np.uint8), PHOTO)


def test_a_tiff_of_several_pages_is_refused_but_one_with_a_preview_is_not(tmp_path):
    for kind, name in enumerate(["pages.tif", "preview.tif"]):
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            tiff.write(PHOTO)
            tiff.write(PHOTO[::2, ::2], subfiletype=kind)
    assert np.array_equal(read_photo(tmp_path / "preview.tif").rgb, PHOTO)
    with pytest.raises(EraseError, match="has 2 pages"):
        read_photo(tmp_path / "pages.tif")
