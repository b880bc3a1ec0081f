"""Fitting the gpu profile to a card."""

import pytest
import torch

from eraselora import EraseError, Eraser
from eraselora.analyse.reasoners.local_chat import LocalChat
from eraselora.research.speed.memory import plan_gigabytes
from eraselora.values.plans import PLANS
from eraselora.values.settings import INTERNVL_2B, INTERNVL_8B
from harness import offline, scripted_app

CUDA_GB = 0.5  # its own


@pytest.fixture
def card(monkeypatch):
    return lambda *found: monkeypatch.setattr("eraselora.models.loading.find_gpu", lambda wanted: found)


@pytest.mark.parametrize(
    ("gigabytes", "reasoner", "offload", "checkpointing"),
    [
        (85, INTERNVL_8B, "none", False),
        (23.7, INTERNVL_8B, "both", False),
        (15.8, INTERNVL_2B, "reasoner", True),
    ],
)
def test_the_plan_follows_the_memory_that_is_found(card, gigabytes, reasoner, offload, checkpointing):
    card("cuda", gigabytes)
    eraser = Eraser()
    assert (eraser.models.reasoner, eraser.models.offload, eraser.recipe.checkpointing) == (
        reasoner,
        offload,
        checkpointing,
    )
    assert Eraser(reasoner="mine").models.reasoner == "mine"


def test_a_small_card_gets_the_cpu_profile_and_a_mac_its_gpu_when_asked(card):
    card("cuda", 8)
    assert Eraser().profile == "cpu"
    with pytest.raises(EraseError, match="does not fit in 8 GB"):
        Eraser("gpu")
    card("mps", 27)
    assert (Eraser().profile, Eraser("gpu").models.device, Eraser("gpu").plan.title) == (
        "cpu",
        "mps",
        "16 GB",
    )


def test_the_result_says_which_plan_was_chosen(card, scene):
    card("cuda", 85)
    eraser = offline.eraser("gpu", memory=24, backbone=None)
    assert eraser.erase(scene).models["plan"] == "for 24 GB (offload both)"


def test_each_plan_fits_its_card_and_the_one_before_it_does_not():
    peaks = [max(plan_gigabytes(plan).values()) + CUDA_GB for plan in PLANS]
    assert all(peak <= plan.least_gb for peak, plan in zip(peaks, PLANS, strict=True))
    assert all(peak > plan.least_gb for peak, plan in zip(peaks, PLANS[1:], strict=False))


class Movable:
    def __init__(self, device):
        self.device = torch.device(device)

    def to(self, device):
        self.device = device


def test_the_backbone_is_off_the_card_during_the_analysis_and_back_after_an_error(scene):
    eraser, seen = Eraser("miniature", offload="both"), []
    eraser.backbone.parts, eraser.analyst = [part := Movable("meta")], scripted_app.light_analyst()
    eraser.analyst.reasoner.describe = lambda *_, retry: seen.append(part.device.type) or 1 / 0
    with pytest.raises(ZeroDivisionError):
        eraser.analyse(scene.photo, scene.mask)
    assert (seen, part.device.type) == (["cpu"], "meta")


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_an_offloaded_reasoner_answers_the_same_and_leaves_the_card(tiny, scene):
    resident, visiting = (
        LocalChat(tiny("internvl"), torch.device("cuda"), offload=each) for each in (False, True)
    )
    assert visiting.ask([scene.photo.rgb], "What?", 4) == resident.ask([scene.photo.rgb], "What?", 4)
    assert visiting.model.device.type == "cpu"
