"""eraselora sweep: its holes, its search, and its files."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eraselora import EraseError
from eraselora.cli import main
from eraselora.cli.arguments import build_parser
from eraselora.cli.commands.sweep import _outcome
from eraselora.imaging.shapes import grow
from eraselora.research.evaluation.cut_holes import open_photos, with_truth
from eraselora.research.evaluation.ledger import Entry
from eraselora.research.evaluation.plan import Plan, Run
from eraselora.research.evaluation.sweep import beats, sweep, swept
from eraselora.values.settings import resolve
from harness import drawn, offline, scripted_app


@pytest.mark.parametrize("has_mask", [True, False])
def test_holes_are_cut_clear_of_the_objects_and_show_nothing_of_their_truth(tmp_path, has_mask):
    scene, eraser = drawn.balls((200, 260)), offline.eraser()
    eraser.analyst, folder = scripted_app.light_analyst(), tmp_path / ("case" * has_mask)
    folder.mkdir(exist_ok=True)
    for name, picture in [("image", scene.photo.rgb), ("mask", scene.mask)][: 1 + has_mask]:
        Image.fromarray(picture).save(folder / f"{name}.png")
    cases = [read() for read in with_truth(open_photos(tmp_path, None), eraser).cases.values()]
    assert len({case.mask.tobytes() for case in cases}) == (1 if has_mask else 8)
    for case in cases:
        painted = (case.photo.rgb != scene.photo.rgb).any(axis=2)
        assert np.array_equal(case.truth, scene.photo.rgb)
        assert np.array_equal(grow(painted, 2), case.mask)
        assert not drawn.is_red(case.truth)[painted].any()


def test_the_search_takes_a_change_only_if_nothing_gets_worse():
    def scores(recipe):
        """More steps are better. A low start blurs, a high one grows ghosts, and a high rate fails."""
        lpips = 0.5 - recipe.steps / 1000 + 0.1 * (recipe.start < 0.8) - 0.1 * (recipe.start > 0.8)
        figures = {"lpips": lpips, "psnr": 20 + (recipe.start < 0.8), "ghost_rate": recipe.start > 0.8}
        return (
            Entry(error="No.", scores=figures | {"lpips": 0})
            if recipe.learning_rate > 2e-4
            else Entry(scores=figures)
        )

    plan = Plan("gpu", Run(*resolve("gpu", guidance=4.5)), {}, [], 0)
    plan, best = sweep(
        plan,
        lambda part: {name: dict.fromkeys("abcde", scores(row.recipe)) for name, row in part.rows.items()},
    )
    assert swept(plan.rows[best].recipe) == {
        "learning_rate": 1.5e-4,
        "steps": 300,
        "guidance": 4.5,
        "start": 0.8,
    }
    assert len(plan.rows) == 11


def test_a_gain_that_may_be_luck_beats_nothing():
    def row(*lpips):
        return {str(case): Entry(scores={"lpips": each}) for case, each in enumerate(lpips)}

    assert beats(row(0.4, 0.4, 0.4, 0.4, 0.45), row(*[0.5] * 5))
    assert not beats(row(0.1, 0.6, 0.6, 0.4, 0.6), row(*[0.5] * 5))
    assert not beats(row(0.1, 0.1), row(0.5, 0.5))
    entries = {"eraselora": row(*[0.5] * 5), "draft": row(*[0.4] * 5)}
    assert _outcome(entries, "eraselora").endswith("The draft alone does better still.")


def test_on_a_folder_of_photos_it_writes_a_report_a_sheet_and_flags_that_work(
    tiny, tmp_path, monkeypatch, capsys
):
    def no_weights(*_):
        raise EraseError("No weights today.")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("eraselora.analyse.catalogue.load_analyst", lambda *_: scripted_app.light_analyst())
    monkeypatch.setattr("eraselora.research.evaluation.fidelity.Lpips.__init__", no_weights)
    monkeypatch.setattr("eraselora.cli.commands.sweep.DINOV2", tiny("dinov3"))
    Path("photos").mkdir()
    Image.fromarray(drawn.meadow((200, 260))).save("photos/a.JPG")
    cpu = ["--profile", "cpu", *offline.FLAGS]
    assert main(["sweep", "photos", *cpu]) == 2
    assert "needs a diffusion model" in capsys.readouterr().err
    Path("photos/broken.jpg").write_text("junk")
    assert main(["sweep", "photos", *cpu, "--backbone", offline.TOY]) == 2
    assert "broken.jpg" in capsys.readouterr().err
    assert not Path("sweep").exists()

    assert (
        main(
            [
                "sweep",
                "photos/a.JPG",
                "--limit",
                "5",
                *cpu,
                "--backbone",
                offline.TOY,
                "--steps",
                "2",
                "--sampling-steps",
                "4",
            ]
        )
        == 0
    )
    report = json.loads(Path("sweep/report.json").read_text())
    rows, best = report["methods"], report["methods"][report["best"]["row"]]
    assert best["psnr"] >= rows["eraselora"]["psnr"]
    assert len({each["psnr"] for each in rows.values()}) > 6
    parsed = build_parser().parse_args(["app", *shlex.split(Path("sweep/flags.txt").read_text())])
    assert all(
        getattr(parsed, name) == best["settings"][name]
        for name in ("learning_rate", "steps", "guidance", "start")
    )
    assert (parsed.backbone, parsed.sampling_steps) == (offline.TOY, 4)
    assert report["best"]["outcome"] in capsys.readouterr().out
    assert Image.open("sweep/sheet.png").height > 256 * len(rows)
    assert report["best"]["flags"] in Path("sweep/report.html").read_text("utf-8")
