"""An adapter serves only what it was trained for."""

from dataclasses import replace

import numpy as np
import pytest

from eraselora.fill.adapting.reuse import serves
from eraselora.values.scene import Instance
from harness import drawn, offline

SHAPE = 96, 256
BESIDE, FAR = drawn.disc(SHAPE, 62, 30, 5), drawn.disc(SHAPE, 220, 50, 5)


@pytest.fixture(scope="module")
def eraser(tiny):
    return offline.eraser(backbone=tiny("sd3"), steps=5, sampling_steps=2, rank=2)


@pytest.fixture(scope="module")
def first():
    others = [Instance("ball", BESIDE), Instance("ball", FAR)]
    return replace(drawn.balls(SHAPE), mask=drawn.disc(SHAPE, 45, 50, 8), instances=others)


@pytest.fixture(scope="module")
def adapter(eraser, first):
    return eraser.erase(first).adapter


@pytest.mark.parametrize(
    ("changes", "is_served"),
    [
        ({}, True),
        ({"mask": BESIDE}, True),
        ({"mask": FAR}, False),
        ({"mask": drawn.disc(SHAPE, 28, 30, 5)}, False),  # it was learnt as background
        ({"background": ["blue sky"]}, False),
    ],
)
def test_it_needs_a_trained_window_a_place_never_learnt_and_the_same_tags(adapter, first, changes, is_served):
    assert serves(adapter, replace(first, **changes)) == is_served


def test_an_adapter_that_is_asked_for_is_sampled_with_the_scenes_own_tags(eraser, first, adapter):
    own, other = (
        eraser.erase(each, adapter=adapter) for each in (first, replace(first, background=["wall"]))
    )
    assert not np.array_equal(own.pixels, other.pixels)
    assert (own.notes, other.notes) == ([], ["The adapter was trained on other background: grass, blue sky."])


def test_one_that_the_clock_cut_short_is_trained_for_the_rest_of_its_steps(eraser, first):
    *_, hurried = eraser.stream(first, deadline=0)
    *events, result = eraser.stream(first, adapter=hurried.adapter)
    assert [event.step for event in events if event.stage == "adapt"] == [1, 2, 3, 4]
    name = next(name for name in hurried.adapter.weights if "lora_A" in name)
    assert 0 < np.abs(result.adapter.weights[name] - hurried.adapter.weights[name]).max() < 0.01
    assert eraser.erase(first, adapter=result.adapter).adapter is None
