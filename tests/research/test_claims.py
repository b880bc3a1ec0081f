"""Verdicts are computed, and a run's evidence repeats it."""

import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eraselora.cli import main
from eraselora.fill.draft import painted_over
from eraselora.imaging.shapes import grow
from eraselora.models.loading import CPU
from eraselora.research.evaluation.claims import judge_claims
from eraselora.research.evaluation.ghosts import Ghosts
from eraselora.research.evaluation.ledger import Entry
from eraselora.values.examples import example_files
from eraselora.values.settings import DETR
from tests.formats.test_writing import camera_exif


def verdicts(gains, metric="bg_sim", methods=("eraselora", "plain")):
    """The first half of the cases hold a look-alike."""
    entries = {
        method: {
            str(n): Entry(scores={metric: share * gain}, look_alike=n < len(gains) / 2)
            for n, gain in enumerate(gains)
        }
        for method, share in zip(methods, (1, 0), strict=True)
    }
    return {each["claim"]: each for each in judge_claims(entries, "a toy")}


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([0.1, 0.2] * 5, "holds"),
        ([-0.1, -0.2] * 5, "fails"),
        ([-0.1, 0.12] * 5, "cannot tell"),
        ([0.3] * 2, "cannot tell"),
    ],
)
def test_the_data_decides_the_verdict(gains, verdict):
    claims = verdicts(gains)
    adapting = claims["Adaptation beats the plain model"]
    assert (adapting["verdict"], adapting["ran_on"], adapting["paper"]) == (
        verdict,
        "a toy",
        pytest.approx(0.141),
    )
    assert adapting["interval"][0] <= np.mean(gains) <= adapting["interval"][1]
    assert (claims["The puzzle loss helps"]["verdict"], claims["The puzzle loss helps"]["interval"]) == (
        "not run",
        None,
    )


def test_fewer_ghosts_is_a_gain_and_look_alikes_have_their_own_row():
    claims = verdicts([-1] * 8 + [1] * 8, "ghost_rate", ("draft", "draft-no-bfe"))
    everywhere, beside = (
        claims["Exclusion leaves fewer ghosts" + end] for end in ("", ", beside a look-alike")
    )
    assert (everywhere["verdict"], beside["verdict"], beside["cases"]) == ("cannot tell", "holds", 8)
    assert beside["ran_on"] == "the layout model on photos"


@pytest.mark.models
def test_the_detector_finds_a_ghost_in_the_untouched_photo_and_none_in_the_result():
    before, mask = (np.asarray(Image.open(each)) for each in example_files("stairs"))
    after, ghosts = painted_over(before, grow(mask, 4), 0), Ghosts(DETR, CPU)
    assert [ghosts(each, mask, "person") for each in (before, after)] == [
        {"ghost_rate": 1},
        {"ghost_rate": 0},
    ]
    assert ghosts(before, mask, "staircase") == {}


def repeats(content, folder):
    """Run the bundle's own command in a new process, and return its facts."""
    zipfile.ZipFile(io.BytesIO(content)).extractall(folder)
    facts = json.loads((folder / "run.json").read_text("utf-8"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(facts["command"], shell=True, cwd=folder, env=os.environ | {"PATH": path}, check=True)
    assert np.array_equal(Image.open(folder / "again.png"), Image.open(folder / "result.png"))
    assert not np.array_equal(Image.open(folder / "again.png"), Image.open(folder / "input.png"))
    return facts


@pytest.mark.models
def test_a_bundle_from_the_command_line_repeats_its_result_and_holds_no_gps_or_key(tmp_path, monkeypatch):
    monkeypatch.setenv("ERASELORA_API_KEY", "a-made-up-key")
    photo, mask = example_files("tower")
    Image.open(photo).save(photo := tmp_path / "photo.jpg", exif=camera_exif(owner=True))
    arguments = [photo, mask, "-o", tmp_path / "out.jpg", "--evidence", tmp_path / "run.zip", "--seed", 5]
    assert main(["erase", *map(str, arguments), "--profile", "cpu"]) == 0
    facts = repeats((tmp_path / "run.zip").read_bytes(), tmp_path / "run")
    assert (facts["seed"], "torch" in facts["versions"], "noun" in facts["reasoner"][0]["prompt"]) == (
        5,
        True,
        True,
    )
    assert 0x8825 not in Image.open(tmp_path / "run/input.png").getexif()
    everything = b"".join(path.read_bytes() for path in (tmp_path / "run").iterdir())
    assert (b"a-made-up-key" in everything, b"Owner" in everything) == (False, False)
