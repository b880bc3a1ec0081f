"""One file and one line in the table make an engine that every front end can run."""

import numpy as np
import pytest
from gradio_client import Client, handle_file
from PIL import Image

from eraselora import Eraser, erase_video
from eraselora.cli import main
from eraselora.fill.engines import ENGINES, Engine
from eraselora.formats.clips import read_frames
from eraselora.ui.page import launch
from eraselora.ui.running.runner import Runner
from harness import offline, scripted_app
from harness.servers import free_port
from tests.fill.toy_engine import VIOLET


@pytest.fixture(autouse=True)
def _toy(monkeypatch):
    monkeypatch.setitem(ENGINES, "toy", Engine("Violet paint", "tests.fill.toy_engine:violet"))
    monkeypatch.setattr(Eraser, "analyst", scripted_app.light_analyst())


def painted(pixels, mask):
    return np.abs(np.asarray(pixels)[np.asarray(mask)].mean(axis=0) - VIOLET).max() < 20


def test_in_the_library(scene):
    result = offline.eraser().erase(scene, method="toy")
    assert painted(result.pixels, scene.mask)
    assert result.models["fill"] == "violet paint"


def test_on_the_command_line(ball_files, tmp_path, capsys):
    output = tmp_path / "out.png"
    assert main(["erase", *map(str, ball_files), "-o", str(output), "--method", "toy", *offline.FLAGS]) == 0
    assert painted(Image.open(output), Image.open(ball_files[1]))
    with pytest.raises(SystemExit):
        main(["erase", "--help"])
    assert "toy" in capsys.readouterr().out


def test_in_a_video(scene, tmp_path):
    (tmp_path / "masks").mkdir()
    for number in range(2):
        Image.fromarray(scene.mask).save(tmp_path / f"masks/{number}.png")
    first, second = (Image.fromarray(scene.photo.rgb + np.uint8(light)) for light in range(2))
    first.save(tmp_path / "clip.png", save_all=True, append_images=[second], duration=100)
    erase_video(offline.eraser(method="toy"), *(tmp_path / name for name in ("clip.png", "masks", "out.mkv")))
    assert [painted(frame.pixels, scene.mask) for frame in read_frames(tmp_path / "out.mkv")] == [True, True]


def test_on_the_page(ball_files, tmp_path, monkeypatch):
    monkeypatch.setenv("ERASELORA_SHARE_DIR", str(tmp_path / "shares"))
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    runner = Runner.around(offline.eraser(method="toy"))
    app, address, _ = launch(runner, prevent_thread_lock=True, server_port=free_port(), quiet=True)
    client = Client(address, verbose=False, download_files=tmp_path)
    try:
        (facts,) = (
            each["props"]["props"]["facts"]
            for each in client.config["components"]
            if each["props"].get("props")
        )
        assert '<option value="toy">Violet paint</option>' in facts["html"]
        result = client.predict(*map(handle_file, ball_files), api_name="/erase")
        assert painted(Image.open(result), Image.open(ball_files[1]))
    finally:
        client.close()
        app.get_blocks().close()
