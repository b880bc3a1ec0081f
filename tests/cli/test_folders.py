import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eraselora.cli import main
from harness import drawn, offline, scripted_app
from harness.servers import under_accelerate
from tests.formats.test_writing import assert_camera_facts, camera_exif

COMMAND = ["erase", "photos", "masks", "--profile", "cpu", *offline.FLAGS, "-o"]


@pytest.fixture(autouse=True)
def loads(tmp_path, monkeypatch, scene):
    """Three good photos and a broken one. Returns a list that grows when models load."""
    monkeypatch.chdir(tmp_path)
    for folder in ("photos", "masks"):
        Path(folder).mkdir()
    for name in ("a.JPG", "b.png", "c.png", "d.webp"):
        Image.fromarray(scene.photo.rgb).save(f"photos/{name}")
        Image.fromarray(scene.mask).save(f"masks/{name[0]}.png")
    Path("photos/b.png").write_text("broken")
    Path("photos/notes.txt").write_text("no photo")
    loads = []
    monkeypatch.setattr(
        "eraselora.analyse.catalogue.load_analyst", lambda *_: loads.append(1) or scripted_app.light_analyst()
    )
    return loads


def written(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def test_one_bad_file_does_not_stop_the_rest_and_a_rerun_skips_what_is_done(loads, capsys, scene):
    assert main([*COMMAND, "out"]) == 2
    printed = capsys.readouterr()
    assert "3 erased, 0 already done, 1 failed" in printed.out
    assert "These failed: b.png;" in printed.err
    assert [Image.open(f"out/{name}").format for name in sorted(written("out"))] == ["JPEG", "PNG", "WEBP"]
    assert not drawn.is_red(np.asarray(Image.open("out/c.png")))[scene.mask].any()
    assert loads == [1]

    Image.fromarray(scene.photo.rgb).save("photos/b.png")
    Image.fromarray(scene.photo.rgb[::-1]).save("photos/c.png")
    os.utime("photos/c.png", (0, 0))  # replaced by an older file
    os.utime("photos/a.JPG")  # touched, but the same
    assert main([*COMMAND, "out"]) == 0
    assert "2 erased, 2 already done, 0 failed" in capsys.readouterr().out
    for change in (["--seed", "1"], ["--no-shadows"], ["--no-gps"]):
        assert main([*COMMAND, "out", *change]) == 0
        assert "4 erased, 0 already done" in capsys.readouterr().out


def test_a_folder_needs_no_masks_with_remove_and_json_has_a_line_for_each_photo(capsys):
    Image.open("photos/a.JPG").save("photos/a.JPG", exif=camera_exif(), quality=95)
    assert main(["erase", "photos", "--remove", "balls", "--json", *COMMAND[3:], "out"]) == 2
    first, broken, third, _ = map(json.loads, capsys.readouterr().out.splitlines())
    assert (first["output"], first["tags"]["target"], first["models"]["reasoner"]) == (
        "out/a.JPG",
        ["ball"],
        "light",
    )
    assert (first["gps_kept"], third["gps_kept"], "is not an image" in broken["error"]) == (True, False, True)
    assert not drawn.is_red(np.asarray(Image.open("out/c.png"))).any()


def test_the_summary_says_what_else_changed_that_gps_was_kept_and_which_tags_do_nothing(capsys):
    Image.open("photos/a.JPG").save("photos/a.JPG", exif=camera_exif(), quality=95)
    command = ["erase", "photos/a.JPG", "masks/a.png", *COMMAND[3:], "out.jpg"]
    assert main([*command, "--background", "lawn, moon"]) == 0
    printed = capsys.readouterr().out
    assert [
        text in printed for text in ("also changed: ", "a margin (", "gps: kept", "(lawn, sky); not moon")
    ] == [True] * 4
    assert main([*command, "--no-gps"]) == 0
    assert "gps:" not in capsys.readouterr().out
    assert_camera_facts(Image.open("out.jpg"), location=False)


def test_a_missing_or_doubled_mask_is_named(capsys):
    Path("masks/a.png").rename("masks/c.bmp")
    assert main([*COMMAND, "out"]) == 2
    errors = capsys.readouterr().err
    assert "a.JPG: masks has 0 masks" in errors
    assert "c.png: masks has 2 masks" in errors


def test_the_input_folder_is_never_the_output(capsys):
    before = written("photos")
    assert main([*COMMAND, "photos"]) == 2
    assert written("photos") == before


def test_an_inverted_mask_is_named_and_the_flag_gives_the_same_result(scene, capsys):
    Image.fromarray(~scene.mask).save("inverted.png")
    single = ["erase", "photos/c.png", "--profile", "cpu", *offline.FLAGS]
    assert main([*single[:2], "inverted.png", *single[2:], "-o", "refused.png"]) == 2
    assert "looks inverted" in capsys.readouterr().err
    assert main([*single[:2], "inverted.png", *single[2:], "-o", "flag.png", "--invert-mask"]) == 0
    assert main([*single[:2], "masks/c.png", *single[2:], "-o", "plain.png"]) == 0
    assert Path("flag.png").read_bytes() == Path("plain.png").read_bytes()


def test_two_processes_under_accelerate_write_the_same_files_as_one():
    done = under_accelerate("-m", "tests.scripted_cli", *COMMAND, "two")
    assert done.stdout.count("already done") == 2, done.stderr
    assert done.returncode != 0  # one of them met the broken photo, and the other still finished
    main([*COMMAND, "one"])
    assert written("two") == written("one")
