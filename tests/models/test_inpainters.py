"""Each network's contract, on small graphs, and getting the published files."""

import hashlib
import socket
from dataclasses import replace

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_url

from eraselora import EraseError
from eraselora.cli import main
from eraselora.models.inpainters import NETWORKS, load_inpainter
from eraselora.research.evaluation.fidelity import psnr
from harness import drawn, offline
from harness.hub import Hub

# In the hole, both graphs give the mean of what is kept, with each channel scaled differently.
# So a wrong polarity, range or channel order gives another colour.
FILL = """
    tint = Constant <value = float[1, 3, 1, 1] {1, 0.5, 0.25}> ()
    axes = Constant <value = int64[2] {2, 3}> ()
    seen = Mul(pixels, kept)
    total = ReduceSum(seen, axes)
    count = ReduceSum(kept, axes)
    mean = Div(total, count)
    colour = Mul(mean, tint)
    paint = Mul(colour, hole)
    filled = Add(seen, paint)
"""
CONSTANTS = "one = Constant <value = float {1}> () full = Constant <value = float {255}> ()"
GRAPHS = {
    "migan": f"""(uint8[1, 3, H, W] image, uint8[1, 1, H, W] mask) => (uint8[1, 3, H, W] result) {{
        {CONSTANTS}
        pixels = Cast <to = 1> (image)
        levels = Cast <to = 1> (mask)
        kept = Div(levels, full)
        hole = Sub(one, kept)
        {FILL}
        result = Cast <to = 2> (filled)
    }}""",
    "lama": f"""(float[B, 3, 512, 512] image, float[B, 1, 512, 512] mask) => (float[B, 3, 512, 512] output) {{
        {CONSTANTS}
        pixels = Mul(image, full)
        hole = Identity(mask)
        kept = Sub(one, mask)
        {FILL}
        output = Identity(filled)
    }}""",
    "classifier": "(float[1, 3] x) => (float[1, 3] y) { y = Relu(x) }",
}
GRAPHS["lama of any size"] = GRAPHS["lama"].replace("512, 512", "H, W")


def graph(name):
    text = f'<ir_version: 8, opset_import: ["" : 17]> network {GRAPHS[name]}'
    return onnx.parser.parse_model(text).SerializeToString()


@pytest.mark.parametrize("name", ["migan", "lama", "lama of any size"])
def test_a_graph_gets_its_own_polarity_range_and_channel_order(tmp_path, name):
    (path := tmp_path / "network.onnx").write_bytes(graph(name))
    image, hole = np.full((90, 140, 3), (200, 120, 40), np.uint8), drawn.block((90, 140), 20, 10, 60, 50)
    image[hole] = 0
    painted = load_inpainter(str(path))(image, hole)
    assert painted[14:46, 24:56] == pytest.approx(np.broadcast_to((200, 60, 10), (32, 32, 3)), abs=2)
    assert np.array_equal(painted[60:], image[60:])


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "There is no inpainter"), (b"text", "not an ONNX model"), (graph("classifier"), "does not take")],
    ids=["missing", "broken", "another kind"],
)
def test_a_file_that_is_no_inpainter_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(EraseError, match=cause):
        offline.eraser(inpainter=tmp_path / "a.onnx").load("draft")


@pytest.mark.parametrize("wrong", [lambda image: image / 255, lambda image: image[1:], lambda image: None])
def test_a_function_that_breaks_the_contract_is_told_how(scene, wrong):
    with pytest.raises(EraseError, match="must return uint8"):
        offline.eraser(inpainter=lambda image, mask: wrong(image)).erase(scene)


@pytest.fixture
def published(monkeypatch, hub_at):
    """A mock Hub that serves a small graph as MI-GAN, at the pinned revision alone."""
    content = graph("migan")
    network = replace(NETWORKS["migan"], sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(NETWORKS, "migan", network)
    with Hub() as hub:
        hub_at(hub.address)
        path = hf_hub_url(network.repository, network.file, revision=network.revision).removeprefix(
            hub.address
        )
        hub.downloads[path] = content
        yield hub


def test_the_default_is_downloaded_once_and_then_needs_no_hub(published):
    assert load_inpainter("auto").name == "migan"
    published.downloads.clear()
    assert load_inpainter("migan").name == "migan"


def test_a_file_with_another_hash_is_never_run(published):
    published.downloads = dict.fromkeys(published.downloads, graph("lama"))
    assert "not the published one" in load_inpainter("auto").reason
    with pytest.raises(EraseError, match="not the published one"):
        load_inpainter("migan")


@pytest.mark.parametrize("listens", [False, True], ids=["refused", "never answered"])
def test_without_the_default_the_erase_goes_on_and_says_so(hub_at, monkeypatch, scene, capsys, listens):
    monkeypatch.setattr("eraselora.models.hub.PATIENCE", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        hub_at(f"http://127.0.0.1:{port.getsockname()[1]}")
        result = offline.eraser(inpainter="auto").erase(scene)
        with pytest.raises(EraseError, match="LaMa could not be downloaded"):
            offline.eraser(inpainter="lama").erase(scene)
        folders = [f"--{role}=." for role in ("reasoner", "locator", "segmenter", "layout", "ranker")]
        assert main(["doctor", "--profile=cpu", *folders]) == 0
        assert main(["doctor", "--profile=cpu", "--inpainter=migan", *folders]) == 2
    assert np.array_equal(result.pixels, offline.eraser().erase(scene).pixels)
    assert "inpainter" not in result.models
    assert "MI-GAN could not be downloaded" in result.notes[0]
    assert "inpainter: auto: left out. There is no inpainting network" in capsys.readouterr().out


@pytest.mark.models
@pytest.mark.parametrize("name", NETWORKS)
def test_the_real_weights_continue_a_horizon(name):
    try:
        NETWORKS[name].fetch()
    except EraseError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip(str(error))
    truth = drawn.meadow((360, 480))
    hole = drawn.disc(truth.shape, 240, 120, 50)
    grey = np.where(hole[..., None], np.uint8(128), truth)
    assert psnr(load_inpainter(name)(grey, hole), truth, hole) > psnr(grey, truth, hole) + 8
