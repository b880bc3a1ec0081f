from functools import cache

import pytest
from huggingface_hub import constants, hf_api
from hypothesis import settings
from PIL import Image

from eraselora import Eraser
from eraselora.cli import main
from harness import drawn

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The app's long files go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name != "ui")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """tiny("sd3") is the folder of that small random model."""
    from tests import tiny_models

    return cache(lambda name: tiny_models.save(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def tiny_critic(tiny, tmp_path_factory):
    """The settings for a small random ranker, with a critic that the real command trained on it."""
    folder = tmp_path_factory.mktemp("critic")
    Image.fromarray(drawn.meadow()).save(folder / "meadow.png")
    settings = {"ranker": tiny("dinov3"), "critic": folder / "critic.safetensors"}
    flags = ["--holes=2", "--layout=none", f"--ranker={settings['ranker']}", "-o", str(settings["critic"])]
    assert main(["train-critic", str(folder), *flags]) == 0
    return settings


@pytest.fixture(scope="session")
def real_eraser():
    return Eraser("cpu", inpainter=None)  # so that results do not depend on whether MI-GAN downloads


@pytest.fixture
def hub_at(monkeypatch, tmp_path):
    """Points downloads at an address, with an empty cache."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))

    def point(address):
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    return point


@pytest.fixture
def raw_layout(monkeypatch):
    """A random layout model draws nothing but islands, so removing them would hide what it does."""
    monkeypatch.setattr("eraselora.fill.draft.layout.levelled", lambda values, region: values)


@pytest.fixture
def scene():
    return drawn.balls()


@pytest.fixture
def ball_files(tmp_path):
    """Paths of a photo of two balls, and of the left one's mask."""
    scene = drawn.balls((360, 480))
    Image.fromarray(scene.photo.rgb).save(tmp_path / "balls.png")
    Image.fromarray(scene.mask).save(tmp_path / "mask.png")
    return tmp_path / "balls.png", tmp_path / "mask.png"
