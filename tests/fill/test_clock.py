import itertools
from types import SimpleNamespace

import pytest

from eraselora.fill.adapting.clock import Clock


@pytest.mark.parametrize("pace", [0.02, 0.1, 0.4, 3.0])
def test_a_slow_card_gets_fewer_steps_and_ends_in_time(pace, monkeypatch):
    now = 0.0
    monkeypatch.setattr("eraselora.fill.adapting.clock.time", SimpleNamespace(monotonic=lambda: now))
    clock = Clock(45)
    for step in itertools.count(1):
        now += pace + 4 * (step == 1)  # the first step warms up
        clock.tick()
        if step == 150 or clock.must_sample(23):
            break
    now += pace * 23 * clock.affordable(40, 23) / 40
    assert now < 45
    assert (step == 150) == (pace <= 0.1)


@pytest.mark.parametrize("holes", [1, 2, 5, 6])
def test_several_holes_leave_the_training_most_of_the_time(holes, monkeypatch):
    now, pace, passes = 0.0, 0.2, 23 * holes
    monkeypatch.setattr("eraselora.fill.adapting.clock.time", SimpleNamespace(monotonic=lambda: now))
    clock = Clock(32)
    while not clock.must_sample(passes):
        now += pace
        clock.tick()
    assert now > 32 / 2 - 1
    assert now + pace * passes * clock.affordable(40, passes) / 40 < 32
