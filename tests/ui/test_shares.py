import os
import secrets
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eraselora import EraseError
from eraselora.formats.photos.read import decode_photo
from eraselora.formats.share_record import Share
from eraselora.ui.sharing.store import LIFETIME_DAYS, ShareStore, id_of
from harness import drawn

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def store(tmp_path):
    return ShareStore(tmp_path / "shares")


def create(store):
    """A link's id and key."""
    store.create(key := secrets.token_hex(16), Share(drawn.balls().photo, {}))
    return id_of(key), key


def test_by_default_only_the_result_is_stored(store, new_tab, scene):
    (tab := new_tab(scene)).erase(method="draft")
    share = store.open(share_id := tab.share()["id"])
    assert np.array_equal(share.result.rgb, drawn.decoded(tab.download().content))
    assert (share.original, share.scene) == (None, None)
    assert zipfile.ZipFile(store.folder / f"{share_id}.zip").namelist() == ["record.json", "result.png"]


def test_a_full_share_can_be_rerun_and_holds_no_exif(store, new_tab, scene):
    exif = Image.Exif()
    exif[0x0110] = "Secret camera"
    exif.get_ifd(0x8825)[2] = (48.0, 51.0, 24.0)
    tab = new_tab(
        replace(scene, photo=decode_photo(drawn.encoded(scene.photo.rgb, "JPEG", exif=exif), "photo"))
    )
    tab.erase(rank=4, seed=3)
    share = store.open(share_id := tab.share(everything=True)["id"])
    assert not any(
        b"Secret" in photo.file or b"eXIf" in photo.file for photo in (share.result, share.original)
    )
    (other := new_tab()).act("open", share=share_id)
    assert other.shown["result"]["verdict"] == tab.shown["result"]["verdict"]
    other.act("undo")
    assert other.erase()["settings"] | {"learning_rate": None} == tab.shown["settings"]
    assert np.array_equal(drawn.decoded(other.download().content), share.result.rgb)


def test_a_links_settings_end_with_its_photo(new_tab, scene):
    (tab := new_tab(scene)).erase(method="draft", exclusion=False)
    own = (other := new_tab(scene)).act("settings", settings={"shadows": False})["settings"]
    assert not other.act("open", share=tab.share(everything=True)["id"])["settings"]["exclusion"]
    assert other.send("photo", drawn.encoded(scene.photo.rgb))["settings"] == own


def test_after_two_erases_the_original_is_the_photo_that_was_opened(store, new_tab, scene):
    (tab := new_tab(scene)).erase(method="draft")
    tab.act("name", name="ball")
    tab.erase()
    share_id = tab.share(everything=True)["id"]
    assert np.array_equal(store.open(share_id).original.rgb, scene.photo.rgb)
    view = (other := new_tab()).act("open", share=share_id)
    for answer in (
        tab.http.get(f"/shared/{share_id}/original.jpg"),
        other.get(f"photo/{view['photo']['original']}"),
    ):
        assert drawn.is_red(drawn.decoded(answer.content))[scene.mask].mean() > 0.95
    assert np.array_equal(drawn.decoded(other.download().content), drawn.decoded(tab.download().content))


def test_a_link_to_a_phones_screenshot_can_be_corrected(new_tab):
    """Reduced once, it has 590 rows. Reduced for the link first, it has 591."""
    (tab := new_tab(drawn.balls((1179, 2556)))).erase(method="draft")
    (other := new_tab()).act("open", share=tab.share(everything=True)["id"])
    other.act("non-target", radius=0.01, points=[[0.5, 0.1], [0.6, 0.1]])
    other.act("shadow", radius=0.01, points=[[0.3, 0.4], [0.35, 0.4]])
    assert other.erase()["breakdown"]["non_targets"] == [["ball", 1], ["marked object", 1]]
    assert other.shown["result"]


def test_a_stored_share_of_version_1_opens(scene):
    share = ShareStore(STORED).open("1" * 32)
    assert share.scene.seed == 3
    assert share.scene.settings == {"rank": 4, "steps": 9, "puzzle_weight": 0.5, "exclusion": True}
    assert np.array_equal(share.scene.labels, scene.labels)
    assert np.array_equal(share.original.rgb, scene.photo.rgb)
    assert share.result.rgb.shape == scene.photo.rgb.shape


def test_a_stored_share_of_version_2_opens(scene):
    share = ShareStore(STORED).open("2" * 32)
    assert (share.scene.seed, share.scene.settings["shadows"]) == (3, False)
    assert share.verdict.confidence == 0.25
    assert np.array_equal(share.original.rgb, scene.photo.rgb)
    balls = [drawn.is_red(each.rgb).sum() / scene.mask.sum() for each in (share.scene.photo, share.result)]
    assert balls == pytest.approx([1, 0], abs=0.1)


def test_a_key_makes_one_link_and_only_that_key_deletes_it(store):
    share_id, key = create(store)
    store.create(key, Share(decode_photo(drawn.encoded(drawn.meadow((8, 8))), "another"), {}))
    assert store.open(share_id).result.rgb.shape == (96, 128, 3)
    assert key.encode() not in (store.folder / f"{share_id}.zip").read_bytes()
    with pytest.raises(EraseError, match="Only the maker"):
        store.delete(share_id, share_id)
    store.delete(share_id, key)
    assert list(store.folder.iterdir()) == []


@pytest.mark.parametrize("share_id", ["", "0" * 32, "../shares/{}", "{}\n", "{}.zip", "<b>"])
def test_an_unknown_or_malformed_id_gets_a_plain_message(store, share_id):
    real, _ = create(store)
    with pytest.raises(EraseError, match="unknown, has expired or was deleted"):
        store.open(share_id.format(real))


def test_expired_links_do_not_open_and_are_swept(store, monkeypatch):
    opened, _ = create(store)
    create(store)
    later = time.time() + LIFETIME_DAYS * 86_400 + 60
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(EraseError, match="expired"):
        store.open(opened)
    assert store.sweep() == 0
    assert list(store.folder.iterdir()) == []


def test_a_full_store_refuses_new_links_and_keeps_the_old(store, monkeypatch):
    first, _ = create(store)
    monkeypatch.setattr("eraselora.ui.sharing.store.CAPACITY", 1.5 * store.sweep())
    with pytest.raises(EraseError, match="full"):
        create(store)
    assert [path.stem for path in store.folder.iterdir()] == [first]


def test_on_a_space_links_last_only_on_a_mounted_bucket(tmp_path, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/eraselora")
    monkeypatch.setenv("ERASELORA_SHARE_DIR", str(tmp_path / "shares"))
    for mount, lasting in ((Path("/"), False), (tmp_path, True)):
        monkeypatch.setattr(os.path, "ismount", lambda path, mount=mount: Path(path) == mount)
        assert ShareStore.from_environment().lasting is lasting
