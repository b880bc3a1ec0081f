from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from eraselora import EraseError, load_adapter, save_scene
from eraselora.cli import main
from harness import offline

SETTINGS = {"steps": 3, "sampling_steps": 3, "rank": 2, "learning_rate": 0.05}
STORED = Path(__file__).parents[1] / "stored/adapter-v1.safetensors"


def test_a_reused_or_merged_adapter_gives_the_trained_result_without_training(tiny, scene, tmp_path):
    eraser = offline.eraser(backbone=tiny("sd3"), **SETTINGS)
    trained = eraser.erase(scene)
    trained.adapter.save(tmp_path / "a.safetensors")
    adapter = load_adapter(tmp_path / "a.safetensors")
    scene.background = []  # the adapter then brings the prompt that it was trained with

    *events, reused = eraser.stream(scene, adapter=adapter)
    assert "adapt" not in {event.stage for event in events}
    assert np.array_equal(reused.pixels, trained.pixels)
    eraser.merge(adapter)
    np.testing.assert_allclose(eraser.erase(scene).pixels, trained.pixels, atol=1)


def test_the_command_line_saves_and_reuses_an_adapter(tiny, scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_scene(scene, "scene.json")
    command = [
        "erase",
        "--scene",
        "scene.json",
        "--profile",
        "cpu",
        "--backbone",
        tiny("sd3"),
        "--steps",
        "2",
        *offline.FLAGS,
    ]
    assert main([*command, "-o", "trained.png", "--save-adapter", "a.safetensors"]) == 0
    assert main([*command, "-o", "reused.png", "--adapter", "a.safetensors"]) == 0
    assert Path("trained.png").read_bytes() == Path("reused.png").read_bytes()


def test_a_stored_adapter_of_version_1_opens(tiny, scene):
    adapter = load_adapter(STORED)
    assert (adapter.rank, adapter.tags) == (2, ["grass", "blue sky"])
    eraser = offline.eraser(backbone=tiny("sd3"), sampling_steps=2, steps=0)
    assert not np.array_equal(eraser.erase(scene, adapter=adapter).pixels, eraser.erase(scene).pixels)


@pytest.mark.usefixtures("raw_layout")
def test_a_stored_adapter_of_the_layout_model_opens(tiny, scene):
    eraser, adapter = (
        offline.eraser(layout=tiny("vit_mae")),
        load_adapter(STORED.with_stem("adapter-v1-layout")),
    )
    assert not np.array_equal(eraser.erase(scene, adapter=adapter).pixels, eraser.erase(scene).pixels)


def test_an_adapter_needs_its_own_backbone(tiny, scene):
    with pytest.raises(EraseError, match="another model"):
        offline.eraser(backbone=tiny("sd15")).erase(scene, adapter=load_adapter(STORED))
    with pytest.raises(EraseError, match="another model"):
        offline.eraser(layout=tiny("vit_mae")).erase(scene, adapter=load_adapter(STORED))
    with pytest.raises(EraseError, match="needs the model"):
        offline.eraser().erase(scene, adapter=load_adapter(STORED))


@pytest.mark.parametrize(
    ("metadata", "message"), [(None, "not an EraseLoRA"), ({"eraselora": '{"version": 9}'}, "newer")]
)
def test_another_file_is_refused(tmp_path, metadata, message):
    save_file({"weight": np.zeros(1)}, tmp_path / "other", metadata)
    with pytest.raises(EraseError, match=message):
        load_adapter(tmp_path / "other")
