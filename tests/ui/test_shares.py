import io
import os
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eraselora import EraseError
from eraselora.formats.photos.read import decode_photo
from eraselora.ui.choices import Choices
from eraselora.ui.shares import LIFETIME_DAYS, ShareStore
from harness import offline

CHOICES = Choices(rank=4, steps=9, puzzle_weight=0.5, seed=3)


@pytest.fixture
def store(tmp_path):
    return ShareStore(tmp_path / "shares")


@pytest.fixture
def result(scene):
    return offline.eraser().erase(scene)


def test_by_default_only_the_result_is_stored(store, result):
    share_id, _ = store.create(result)
    share = ShareStore(store.folder).open(share_id)
    assert np.array_equal(share.result.rgb, result.pixels)
    assert (share.scene, share.choices) == (None, None)
    assert zipfile.ZipFile(store.folder / f"{share_id}.zip").namelist() == ["record.json", "result.png"]


def test_a_full_share_can_be_rerun_and_holds_no_exif(store, scene):
    exif = Image.Exif()
    exif[0x0110] = "Secret camera"
    exif.get_ifd(0x8825)[2] = (48.0, 51.0, 24.0)
    Image.fromarray(scene.photo.rgb).save(content := io.BytesIO(), "JPEG", exif=exif)
    scene = replace(scene, photo=decode_photo(content.getvalue(), "photo"))
    share = store.open(store.create(offline.eraser().erase(scene), scene, CHOICES)[0])
    assert share.choices == CHOICES
    assert np.array_equal(offline.eraser().erase(share.scene).pixels, share.result.rgb)
    assert not any(
        Image.open(io.BytesIO(photo.file)).getexif() for photo in (share.result, share.scene.photo)
    )


def test_a_stored_share_of_version_1_opens(scene):
    share = ShareStore(Path(__file__).parents[1] / "stored").open("1" * 32)
    assert share.choices == CHOICES
    assert np.array_equal(share.scene.labels, scene.labels)
    assert share.result.rgb.shape == scene.photo.rgb.shape


def test_only_the_key_deletes_a_link(store, result):
    share_id, key = store.create(result)
    assert key.encode() not in (store.folder / f"{share_id}.zip").read_bytes()
    with pytest.raises(EraseError, match="Only the maker"):
        store.delete(share_id, share_id)
    store.delete(share_id, key)
    assert list(store.folder.iterdir()) == []


@pytest.mark.parametrize("share_id", ["", "0" * 32, "../shares/{}", "{}\n", "{}.zip", "<b>"])
def test_an_unknown_or_malformed_id_gets_a_plain_message(store, result, share_id):
    real, _ = store.create(result)
    with pytest.raises(EraseError, match="unknown, has expired or was deleted"):
        store.open(share_id.format(real))


def test_expired_links_do_not_open_and_are_swept(store, result, monkeypatch):
    opened, _ = store.create(result)
    store.create(result)
    later = time.time() + LIFETIME_DAYS * 86_400 + 60
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(EraseError, match="expired"):
        store.open(opened)
    assert store.sweep() == 0
    assert list(store.folder.iterdir()) == []


def test_a_full_store_refuses_new_links_and_keeps_the_old(store, result):
    first, _ = store.create(result)
    store.capacity = int(1.5 * store.sweep())
    with pytest.raises(EraseError, match="full"):
        store.create(result)
    assert [path.stem for path in store.folder.iterdir()] == [first]


def test_on_a_space_links_last_only_on_a_mounted_bucket(tmp_path, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/eraselora")
    monkeypatch.setenv("ERASELORA_SHARE_DIR", str(tmp_path / "shares"))
    for mount, lasting in ((Path("/"), False), (tmp_path, True)):
        monkeypatch.setattr(os.path, "ismount", lambda path, mount=mount: Path(path) == mount)
        assert ShareStore.from_environment().lasting is lasting
