import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from PIL import Image

from eraselora import EraseError, Eraser, load_scene, save_scene
from eraselora.cli import main
from eraselora.values.settings import ASSETS
from harness import drawn, offline


@pytest.fixture(autouse=True)
def folder(tmp_path, scene, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(scene.photo.rgb).save("photo.png")
    masks = {"mask": scene.mask, "empty": scene.mask & False, "full": scene.mask | True, "tall": scene.mask.T}
    for name, mask in masks.items():
        Image.fromarray(mask).save(f"{name}.png")
    Image.fromarray(scene.instances[0].mask).save("other.png")
    Path("text.png").write_text("no picture")
    Path("link.png").symlink_to("photo.png")
    save_scene(scene, "scene.json")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("erase photo.png empty.png -o out.png", "mask is empty"),
        ("erase photo.png full.png -o out.png", "covers the whole photo"),
        ("erase photo.png tall.png -o out.png", "96 x 128 but the upright photo is 128 x 96"),
        ("erase text.png mask.png -o out.png", "text.png is not an image"),
        ("erase photo.png gone.png -o out.png", "Cannot read gone.png"),
        ("erase photo.png mask.png -o nowhere/out.png", "Cannot write nowhere/out.png"),
        ("erase photo.png mask.png -o photo.png", "never overwritten"),
        ("erase photo.png mask.png -o link.png", "never overwritten"),
        ("analyse photo.png mask.png -o mask.png", "never overwritten"),
        ("erase photo.png mask.png -o out.xyz", "does not name an image format"),
        ("erase photo.png -o out.png", "Name a photo and its mask"),
        ("erase photo.png mask.png --remove ball -o out.png", "-o must name a folder"),
        ("erase *.tif --remove ball -o out", "no photos in *.tif"),
        ("erase *.png --remove ball -o .", "never overwritten"),
        ("erase photo.png --point 4 -o out.png", "'4' is not X,Y"),
        ("erase - - -o out.png", "holds one file"),
        ("erase photo.png mask.png -o out.png --save-mask mask.png", "never overwritten"),
        ("erase photo.png mask.png -o out.png --save-mask out.png", "cannot share one file"),
        ("erase photo.png mask.png", "required: -o"),
        ("erase photo.png mask.png -o out.png --steps -1", "steps must be a whole number from 0"),
        ("erase photo.png mask.png -o out.png --seed -1", "seed must be"),
        ("erase photo.png mask.png -o out.png --backbone ./absent", "./absent does not exist"),
        ("erase photo.png mask.png -o out.png --backbone .", "Cannot load ."),
        ("erase photo.png other.png -o out.png --scene scene.json", "another photo or mask"),
        ("erase -o out.png --scene scene.json --method magic", "no method 'magic'"),
        ("erase -o out.png --scene scene.json --profile miniature", "only its own small drawings"),
        ("app --profile miniature", "only its own small drawings"),
        ("erase -o out.png --scene photo.png", "not text in UTF-8"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(command, message, folder, capsys):
    before = contents(folder)
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert contents(folder) == before


def test_the_gpu_profile_without_a_gpu_names_the_way_out(monkeypatch, capsys):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert main(["erase", "photo.png", "mask.png", "-o", "out.png", "--profile", "gpu"]) == 2
    assert "--profile cpu" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("refusal", "message"),
    [(GatedRepoError, "accept its licence .* HF_TOKEN"), (RepositoryNotFoundError, "no model")],
)
def test_a_hub_refusal_is_explained(monkeypatch, refusal, message):
    def refuse(*args, **kwargs):
        raise refusal.__new__(refusal)

    monkeypatch.setattr("diffusers.configuration_utils.hf_hub_download", refuse)
    with pytest.raises(EraseError, match=message):
        Eraser("cpu", backbone="someone/model").load()


def test_a_failed_write_leaves_the_earlier_output_whole(folder, monkeypatch, capsys):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    Path("out.png").write_text("an earlier result")
    before = contents(folder)
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert main(["erase", "--scene", "scene.json", "-o", "out.png", *offline.FLAGS]) == 2
    assert "No space left" in capsys.readouterr().err
    assert contents(folder) == before


def test_the_library_will_not_save_over_its_input():
    Path("scene.json").rename("scene.png")
    with pytest.raises(EraseError, match="never overwritten"):
        offline.eraser().erase(load_scene("scene.png")).save("scene.png")


def test_a_saved_scene_is_erased_without_analysis(scene, capsys):
    command = "erase photo.png mask.png --scene scene.json -o OUT.PNG --profile cpu --background Lawn,sky"
    assert main([*command.split(), *offline.FLAGS]) == 0
    assert not drawn.is_red(np.asarray(Image.open("OUT.PNG")))[scene.mask].any()
    assert "background: lawn, sky" in capsys.readouterr().out


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "eraselora", "erase", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--profile" in done.stdout
    assert "eraselora.cli" in done.stderr
    assert "torch" not in done.stderr


@pytest.mark.models
def test_a_real_photo_is_analysed_adapted_and_sampled(tiny):
    example = [ASSETS / "examples/tower.jpg", ASSETS / "examples/tower.png"]
    options = ["-o", "out.png", "--profile", "cpu", "--backbone", tiny("sd3"), "--steps", "3"]
    options += ["--window", "128", "--sampling-steps", "2"]
    done = subprocess.run(
        [sys.executable, "-m", "eraselora", "erase", *example, *options], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "person" in done.stdout
    assert "adapted for 3 steps" in done.stdout
    assert Image.open("out.png").size == (512, 512)


@pytest.mark.parametrize("command", ["evaluate miniature -o report", "bench speed"])
def test_a_command_says_how_to_install_its_extra(command, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pycocotools", None)
    assert main(command.split()) == 2
    assert (
        "needs pycocotools; in the project's folder, run pip install '.[research]'" in capsys.readouterr().err
    )


@pytest.mark.models
def test_the_library_prints_nothing_and_needs_no_extra(real_eraser):
    script = """
import sys
sys.modules.update(dict.fromkeys(["lpips", "patchmatch", "pycocotools", "ultralytics"]))
import eraselora.ui.page
eraser = eraselora.Eraser("cpu")
eraser.erase(eraser.analyse("photo.png", "mask.png"))
"""
    quietened = ("_VERBOSITY", "_PROGRESS_BARS")  # by the commands that other tests ran
    variables = {name: value for name, value in os.environ.items() if not name.endswith(quietened)}
    real_eraser.load()  # a download does show its progress
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=variables)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
