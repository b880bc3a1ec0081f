"""With no network, a cached model loads and a missing one is reported, and neither waits."""

import gc
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from eraselora import EraseError, Eraser
from harness import drawn, offline
from harness.hub import Hub
from harness.servers import free_port


@pytest.mark.models
def test_cached_models_open_no_connection(real_eraser, monkeypatch):
    real_eraser.load()
    gc.collect()  # a discarded `Apart` of another test connects to its process to say goodbye
    tried = []
    monkeypatch.setattr("httpx2.Client.send", lambda _, request, **__: tried.append(request.url))
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: tried.append(address))
    eraser, scene = Eraser("cpu", inpainter=None), drawn.balls()
    assert eraser.erase(eraser.analyse(scene.photo, scene.mask)).confidence is not None
    assert tried == []


@pytest.mark.parametrize("role", ["ranker", "backbone"])
def test_a_model_downloads_once_and_then_needs_no_hub(role, tiny, tiny_critic, hub_at, tmp_path):
    folder = Path(tiny("sd3" if role == "backbone" else "dinov3"))
    settings = {role: "me/model", "critic": tiny_critic["critic"]}
    hub_at(f"http://127.0.0.1:{free_port()}")
    with pytest.raises(
        EraseError, match="me/model is not on this machine, and the Hugging Face Hub does not"
    ):
        offline.eraser(**settings).load("diffusion", "draft")
    with Hub() as hub:
        hub.publish("me/model", folder)
        hub_at(hub.address)
        offline.eraser(**settings).load("diffusion", "draft")
        # As if the download had been cut short.
        next(tmp_path.glob("cache/models--me--model/snapshots/**/*model.safetensors")).unlink()
        offline.eraser(**settings).load("diffusion", "draft")
    offline.eraser(**settings).load("diffusion", "draft")


@pytest.mark.parametrize(
    ("model", "role", "part"),
    [("vit_mae", "layout", "."), ("sd3", "backbone", "text_encoder"), ("sd3", "backbone", "transformer")],
)
def test_a_checkpoint_that_lacks_a_weight_is_refused(tiny, tmp_path, model, role, part):
    (path,) = (shutil.copytree(tiny(model), tmp_path / "model") / part).glob("*.safetensors")
    weights = load_file(path)
    del weights[max(name for name in weights if name.endswith(".bias"))]
    save_file(weights, path, {"format": "pt"})
    with pytest.raises(EraseError, match=r"lacks 1 of its weights, such as \S+bias"):
        offline.eraser(**{role: tmp_path / "model"}).load("draft", "diffusion")


def test_loops_compile_where_no_folder_can_hold_their_cache():
    script = "from eraselora.imaging import labelling, patchmatch"
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    assert subprocess.run([sys.executable, "-c", script], env=os.environ | nowhere).returncode == 0
