"""Photos and masks as people save them."""

import numpy as np
import pytest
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
