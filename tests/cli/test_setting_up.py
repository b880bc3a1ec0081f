"""deploy and doctor, against a mock of the Hub."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from eraselora import EraseError
from eraselora.cli import main
from eraselora.cli.arguments import build_parser
from eraselora.ui.page import serve
from eraselora.ui.starting import best_eraser
from eraselora.values.settings import SD15, SD35_MEDIUM
from harness import offline, scripted_app
from harness.hub import Hub
from harness.servers import ROOT

STRAYS = [
    ".env",
    "holiday.jpg",
    "tests/x.py",
    "assets/examples/me.jpg",
    "eraselora/notes.txt",
    "eraselora/keys.py",
]


@pytest.fixture
def hub(monkeypatch, hub_at):
    with Hub(["eraselora/gone.py", ".gitattributes"], gated=[SD35_MEDIUM]) as hub:
        hub_at(hub.address)
        hub.readers = {"the-reading-token"}
        monkeypatch.setenv("HF_TOKEN", "the-writing-token")
        yield hub


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    shutil.copytree(ROOT, root, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    subprocess.run("git init -q && git add .", shell=True, cwd=root, check=True)
    for name in STRAYS:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("private")
    monkeypatch.setattr("eraselora.cli.commands.deploy.ASSETS", root / "assets")
    return root


def test_a_dry_run_lists_the_files_and_sends_nothing(hub, checkout, capsys):
    assert main(["deploy", "me/eraser", "--dry-run"]) == 0
    assert {"app.py", "eraselora/eraser.py", "Nothing was sent."} < set(capsys.readouterr().out.splitlines())
    assert hub.calls == {}


def test_deploy_sends_what_the_app_needs_and_no_stray_file_or_writing_token(
    hub, checkout, monkeypatch, tmp_path
):
    monkeypatch.setenv("ERASELORA_SPACE_TOKEN", "the-reading-token")
    assert main(["deploy", "me/eraser"]) == 0
    assert not hub.files.keys() & {*STRAYS, "eraselora/gone.py"}
    assert hub.calls["/api/repos/create"]["hardware"] == "zero-a10g"
    assert hub.calls["/api/spaces/me/eraser/secrets"] == {"key": "HF_TOKEN", "value": "the-reading-token"}
    assert hub.calls["/api/buckets/me/eraser-shares"]["visibility"] == "private"
    assert hub.calls["/api/spaces/me/eraser/volumes"]["volumes"][0]["mountPath"] == "/data"
    assert "the-writing-token" not in str(hub.calls)

    for name, content in hub.files.items():
        (path := tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    serve = (
        "import eraselora, httpx; from eraselora.ui import page; from eraselora.ui.running import runner;"
        "toy = eraselora.Eraser('miniature');"
        "_, address, _ = page.launch(runner.Runner(toy, runner.Stages(toy)), prevent_thread_lock=True);"
        "httpx.get(address + 'editor/static/main.js').raise_for_status(); print(eraselora.__file__)"
    )
    variables = {
        "GRADIO_TEMP_DIR": str(tmp_path),
        "ERASELORA_SHARE_DIR": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
    }
    variables |= {"GRADIO_ANALYTICS_ENABLED": "False"}
    done = subprocess.run(
        [sys.executable, "-c", serve],
        cwd=tmp_path / "space",
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert str(tmp_path / "space") in done.stdout, done.stderr


def test_a_token_that_cannot_read_the_backbone_deploys_nothing(hub, checkout, monkeypatch, capsys):
    monkeypatch.setenv("ERASELORA_SPACE_TOKEN", "another-token")
    assert main(["deploy", "me/eraser"]) == 2
    assert f"cannot read {SD35_MEDIUM}" in capsys.readouterr().err
    assert hub.hardware is None


@pytest.mark.parametrize("granted", [True, False])
def test_a_space_on_other_hardware_is_moved_to_zerogpu_or_gets_no_files(hub, checkout, capsys, granted):
    hub.hardware, hub.grants_hardware = "cpu-basic", granted
    assert main(["deploy", "me/eraser"]) == (0 if granted else 2)
    said = capsys.readouterr()
    assert ("app.py" in hub.files, "Deployed" in said.out, hub.hardware == "zero-a10g") == (granted,) * 3
    assert ("stays on cpu-basic" in said.err) != granted


@pytest.mark.parametrize(
    ("published", "token", "backbone", "said"),
    [
        ([SD35_MEDIUM, SD15], "the-reading-token", SD35_MEDIUM, ""),
        ([SD35_MEDIUM, SD15], "another-token", SD15, f"{SD15} stands in. To get it, accept its licence at"),
        ([], "another-token", None, "every result is the draft. To get it, accept its licence at"),
    ],
)
def test_the_app_starts_on_the_best_backbone_to_be_had(
    hub, tiny, monkeypatch, published, token, backbone, said
):
    monkeypatch.setenv("HF_TOKEN", token)
    for name in published:
        hub.publish(name, Path(tiny("sd15" if name == SD15 else "sd3")))
    eraser, shortfall = best_eraser({"profile": "gpu", "device": "cpu", "ranker": None})
    assert (eraser.models.backbone, eraser.backbone is None) == (backbone, backbone is None)
    assert said in shortfall
    assert bool(shortfall) == bool(said)


def test_a_backbone_that_was_named_is_not_replaced(hub, tiny):
    hub.publish(SD15, Path(tiny("sd15")))
    with pytest.raises(EraseError, match="is gated"):
        serve({"profile": "gpu", "device": "cpu", "backbone": SD35_MEDIUM})


def test_a_card_that_torch_cannot_use_is_not_passed_over_in_silence(hub, monkeypatch, capsys):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    assert "Update the driver" in best_eraser({})[1]
    assert main(["doctor"]) == 0
    assert "gpu: The NVIDIA card is unused" in capsys.readouterr().out


def test_doctor_names_the_licence_that_is_missing(hub, capsys):
    assert main(["doctor", "--profile", "cpu"]) == 0
    assert "facebook/detr-resnet-50: will download" in capsys.readouterr().out
    assert main(["doctor", "--profile", "gpu"]) == 2
    assert f"gated; accept its licence at https://huggingface.co/{SD35_MEDIUM}" in capsys.readouterr().out


def test_with_a_backbone_doctor_erases_an_example(hub, monkeypatch, capsys):
    monkeypatch.setattr("eraselora.analyse.catalogue.load_analyst", lambda *_: scripted_app.light_analyst())
    assert main(["doctor", "--profile", "miniature", "--backbone", offline.TOY]) == 0
    assert "adapted for 4 steps" in capsys.readouterr().out


def test_the_dockerfile_and_the_notebook_name_files_and_commands_that_exist():
    docker, cells = (
        (ROOT / "Dockerfile").read_text(),
        json.loads((ROOT / "docs/colab.ipynb").read_text())["cells"],
    )
    assert all(
        (ROOT / name).exists() for line in re.findall(r"^COPY (.*) ", docker, re.M) for name in line.split()
    )
    commands = [
        shlex.split(line)[1:] for cell in cells for line in cell["source"] if line.startswith("!eraselora")
    ]
    commands.append(json.loads(re.search(r"^CMD (.*)", docker, re.M)[1])[1:])
    assert [build_parser().parse_args(each).command for each in commands] == ["doctor", "app", "app"]


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert re.fullmatch(r"eraselora \d+\.\d+\.\d+\n", capsys.readouterr().out)
