"""eraselora evaluate, with a random DINOv3 and scripted BFE models."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eraselora import EraseError, Eraser
from eraselora.cli import main
from eraselora.research.evaluation.plan import Run, choose_rows
from eraselora.research.evaluation.presets import AS_PUBLISHED, PRESETS
from eraselora.values.settings import resolve
from harness import drawn, offline, scripted_app
from harness.servers import ChatServer, under_accelerate

ODD_NAME = "=1+1 <img src=x>"
NAMES = [ODD_NAME, "b", "c"]


@pytest.fixture(autouse=True)
def erased(tmp_path, monkeypatch):
    """Three cases, the last without labels, and a perfect tool's results. Returns the methods that ran."""
    monkeypatch.chdir(tmp_path)
    Path("perfect").mkdir()
    for number, name in enumerate(NAMES):
        scene, folder = drawn.balls(shape := (96 + 8 * number, 128)), Path("cases", name)
        truth = np.where(scene.mask[..., None], drawn.meadow(shape), scene.photo.rgb)
        folder.mkdir(parents=True)
        pictures = {"image": scene.photo.rgb, "mask": scene.mask, "truth": truth, "labels": scene.labels}
        for stem, array in list(pictures.items())[: 3 if name == "c" else 4]:
            Image.fromarray(array).save(folder / f"{stem}.png")
        Image.fromarray(truth).save(f"perfect/{name}.png")

    def no_lpips(self, device):
        raise EraseError("No weights today.")

    stream, ran = Eraser.stream, []
    monkeypatch.setattr(
        Eraser, "stream", lambda *given, **named: ran.append(named["method"]) or stream(*given, **named)
    )
    monkeypatch.setattr("eraselora.analyse.catalogue.load_analyst", lambda *_: scripted_app.light_analyst())
    monkeypatch.setattr("eraselora.research.evaluation.fidelity.Lpips.__init__", no_lpips)
    return ran


@pytest.fixture
def evaluate(tiny):
    def evaluate(*arguments, status=0, cases="cases"):
        profile = ["--profile", "cpu", *offline.FLAGS] * (cases == "cases")
        assert (
            main(["evaluate", cases, "-o", "report", "--features", tiny("dinov3"), *profile, *arguments])
            == status
        )
        return json.loads(Path("report/report.json").read_text("utf-8"))

    return evaluate


def test_a_report_has_figures_intervals_reasons_and_all_that_repeats_it(evaluate):
    report = evaluate("--method", "input", "draft", "--outputs", "perfect")
    untouched, draft, perfect = report["methods"].values()
    assert untouched["psnr"] < 10 < 25 < draft["psnr"] < perfect["psnr"] == 60
    assert untouched["minus_reference"]["psnr"]["mean"] == pytest.approx(untouched["psnr"] - draft["psnr"])
    assert untouched["minus_reference"]["psnr"]["interval"][1] < 0
    assert (draft["non_target_iou"], draft["counts"]["non_target_iou"]) == (1, 2)
    stages = [draft[f"seconds_{stage}"] for stage in ("analyse", "draft", "paste")]
    assert draft["seconds"] == pytest.approx(sum(stages))
    assert draft["lpips"] is None
    assert report["absent"]["lpips"] == "No weights today."
    assert "--judge" in report["absent"]["gpt_score"]
    assert report["labels"] == {"the case's own map": 2, "the locator": 1}
    assert (report["seeds"]["methods"], draft["settings"]["exclusion"]) == (0, True)
    assert "torch" in report["versions"]


def test_outputs_alone_run_no_method_and_names_stay_text(evaluate, erased):
    assert list(evaluate("--outputs", "perfect/")["methods"]) == ["perfect"]
    assert erased == []
    with Path("report/cases.csv").open(encoding="utf-8", newline="") as lines:
        assert [row["case"] for row in csv.DictReader(lines)] == ["'" + ODD_NAME, "b", "c"]
    page = Path("report/report.html").read_text("utf-8")
    assert "&lt;img src=x&gt;" in page
    assert page.count("<img ") == 3 * 3


def test_a_failure_is_counted_and_scored_as_the_untouched_photo(evaluate, capsys):
    Path("perfect/b.png").unlink()
    Path("cases/c/mask.png").write_text("broken")
    methods = evaluate("--outputs", "perfect", "--method", "draft", status=2)["methods"]
    assert (methods["draft"]["failed"], list(methods["perfect"]["failures"])) == (1, ["b", "c"])
    assert 30 < methods["perfect"]["psnr"] < 35
    assert "3 failed" in capsys.readouterr().err


def test_a_killed_run_resumes_and_redoes_only_what_changed(evaluate, erased, monkeypatch):
    stream = Eraser.stream

    def killed_on_the_third(*given, **named):
        if len(erased) == 2:
            raise KeyboardInterrupt
        return stream(*given, **named)

    with monkeypatch.context() as patch:
        patch.setattr(Eraser, "stream", killed_on_the_third)
        assert main(["evaluate", "cases", "-o", "report", "--profile", "cpu", *offline.FLAGS]) == 130
    first = evaluate()
    assert evaluate() == first
    assert len(erased) == 3
    Image.fromarray(drawn.disc((104, 128), 38, 64, 20)).save("cases/b/mask.png")
    assert evaluate()["methods"]["draft"]["psnr"] != first["methods"]["draft"]["psnr"]
    assert len(erased) == 4
    evaluate("--seed", "1")
    assert len(erased) == 7


def test_a_result_of_other_code_or_other_weights_is_made_again(evaluate, erased, monkeypatch):
    (weights := Path("segmenter/model.safetensors")).parent.mkdir()
    for content in ("first", "first", "retrained"):
        if not weights.exists() or weights.read_text() != content:
            weights.write_text(content)
        evaluate("--segmenter", "segmenter")
    assert len(erased) == 6
    monkeypatch.setattr("eraselora.models.fingerprints._source", lambda: "edited")
    evaluate("--segmenter", "segmenter")
    assert len(erased) == 9


def test_claims_runs_what_the_claims_need_and_prints_their_verdicts(evaluate, capsys):
    report = evaluate("--claims")
    assert set(report["methods"]) == {"draft", "draft-lora", "draft-no-bfe"}
    assert {each["verdict"] for each in report["claims"]} == {"cannot tell", "not run"}
    assert "| Exclusion helps | cannot tell | BG Sim." in capsys.readouterr().out


def test_replaced_outputs_are_scored_again(evaluate):
    evaluate("--outputs", "perfect")
    shutil.copy("cases/b/image.png", "perfect/b.png")
    assert evaluate("--outputs", "perfect")["methods"]["perfect"]["psnr"] < 50


def test_a_judge_adds_its_two_metrics_and_its_address_and_key_stay_out(evaluate, monkeypatch):
    monkeypatch.setenv("ERASELORA_JUDGE_KEY", "the-judges-key")
    verdicts = [(json.dumps({"removed": score > 50, "score": score}), "stop") for score in (90, 60, 0)]
    with ChatServer(*verdicts) as server:
        report = evaluate("--outputs", "perfect", "--judge", "some-model", "--judge-server", server.address)
    assert [round(report["methods"]["perfect"][name]) for name in ("gpt_success", "gpt_score")] == [67, 50]
    assert server.requests[0][0]["Authorization"] == "Bearer the-judges-key"
    written = b"".join(path.read_bytes() for path in Path("report").rglob("*.*"))
    assert b"the-judges-key" not in written
    assert server.address.encode() not in written


def test_a_row_whose_model_cannot_load_has_no_figures(evaluate):
    plain = evaluate("--method", "plain", "--backbone", "./missing", status=2)["methods"]["plain"]
    assert (plain["failed"], plain["bg_sim"]) == (3, None)


def test_tables_2_to_4_on_the_miniature_stand_beside_the_papers_figures(evaluate, capsys):
    quick = "--limit", "1", "--steps", "2", "--sampling-steps", "3"
    report = evaluate("--preset", "table2", "table3", "table4", *quick, cases="miniature")
    assert len(report["methods"]) == 8
    assert all(method["ghost_rate"] in (0, 1) for method in report["methods"].values())
    ours = report["methods"]["eraselora"]
    printed = capsys.readouterr().out
    assert f"| eraselora | {ours['bg_sim']:.3f} | 0.746 | {ours['fg_sim']:.3f} | 0.151 |" in printed
    assert "| powerpaint | not run | 0.669 |" in printed


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_runs_distinct_systems(preset):
    rows = choose_rows(Run(*resolve("paper", **AS_PUBLISHED)), [], [PRESETS[preset]], [])
    assert len(set(rows.values())) == len(rows) >= 4


def test_two_processes_under_accelerate_give_the_report_of_one(evaluate, tiny):
    for truth in Path("cases").glob("*/truth.png"):
        truth.unlink()
    arguments = (
        "evaluate",
        "cases",
        "-o",
        "two",
        "--profile",
        "cpu",
        *offline.FLAGS,
        "--features",
        tiny("dinov3"),
    )
    done = under_accelerate("-m", "tests.scripted_cli", *arguments)
    assert done.stdout.count("Quality.") == 1, done.stderr
    one, two = evaluate(), json.loads(Path("two/report.json").read_text("utf-8"))
    assert two["methods"]["draft"]["bg_sim"] == pytest.approx(one["methods"]["draft"]["bg_sim"])
    assert two["methods"]["draft"]["counts"] == one["methods"]["draft"]["counts"]


def test_the_method_is_scored_on_its_own_picture_even_where_the_draft_is_better(evaluate, tiny_critic):
    critic = [f"--{name}={value}" for name, value in tiny_critic.items()]
    toy = ["--backbone", offline.TOY, "--steps", "1", "--sampling-steps", "2", "--limit", "1"]
    methods = evaluate(*critic, *toy, "--method", "eraselora", "draft")["methods"]
    assert "draft" not in methods["eraselora"]["models"]["fill"]
    assert methods["eraselora"]["psnr"] != methods["draft"]["psnr"]
    assert not resolve("paper")[1].choose_best
