"""The page's state, without a server: its history, its bounds, and what it keeps of a visitor."""

import gc
import io
import os
import random
import threading
import time
import tracemalloc

import numpy as np
import pytest
from eraselora.ui.actions import ACTION
from eraselora.ui.comparing import winner
from eraselora.ui.desk import Desks
from eraselora.ui.downloads import download
from eraselora.ui.lane import MAX_WAITING, Job, Lane
from eraselora.ui.scratch import KEPT_SECONDS, Scratch
from eraselora.ui.shares import ShareStore
from eraselora.ui.workshop import Workshop
from PIL import Image

from eraselora.formats.scene_file import encode_scene
from eraselora.ui import layers, opening
from harness import drawn, scripted_app
from harness.servers import wait_for

ME = "a" * 32


@pytest.fixture(scope="module")
def studio():
    return scripted_app.runner(steps=2, sampling_steps=2)


@pytest.fixture
def workshop(studio, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    return Workshop(studio, ShareStore(tmp_path / "shares"), Scratch())


def png(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG", compress_level=1)
    return content.getvalue()


def upload(workshop, scene, visitor=ME):
    def change(hands):
        step = opening.photo_step(hands.desk, png(scene.photo.rgb), "balls.png")
        hands.desk.advance(opening.with_mask(hands.desk, step, png(scene.mask), "mask.png"))

    return workshop.act(visitor, change)


def act(workshop, do, visitor=ME, **details):
    return workshop.act(visitor, ACTION.validate_python({"do": do, **details}).apply)


def settled(workshop, visitor=ME):
    return wait_for(lambda: not (view := workshop.view(visitor)).get("pending") and [view])[0]


def random_action(rng):
    stroke = {
        "radius": rng.choice([0.01, 0.1]),
        "points": [[rng.random(), 0.75 * rng.random()] for _ in range(rng.choice([1, 1, 3]))],
    }
    settings = {
        "settings": rng.choice(
            [{}, {"seed": ""}, {"method": "draft"}, {"method": "draft"}, {"exclusion": False}]
        )
    }
    tag = {"text": rng.choice(["ball", "sky", "lawn"])}
    return rng.choice([
        *((do, stroke) for do in ("brush", "unmark", "select", "restore", "non-target", "shadow")),
        *((do, {}) for do in ("undo", "undo", "redo", "clear", "look", "look", "cancel", "finish")),
        *((do, settings) for do in ("erase", "erase", "erase", "again", "settings")),
        *((do, tag) for do in ("switch", "release", "erase too", "background", "accept shadow")),
        ("variant", {"number": rng.randrange(3)}), ("name", {"name": rng.choice(["balls", "cat"])}),
    ])  # fmt: skip


@pytest.mark.parametrize("seed", range(8))
def test_no_sequence_of_actions_loses_work_or_leaves_no_way_forward(workshop, scene, seed, caplog):
    rng, _ = random.Random(seed), upload(workshop, scene)
    desk = workshop.desks.get(ME)
    for _ in range(50):
        do, details = random_action(rng)
        before, choices = desk.step, desk.choices
        view = upload(workshop, scene) if rng.random() < 0.04 else act(workshop, do, **details)
        if rng.random() < 0.7:
            settled(workshop)
        elif view["said"] and not view["job"]:
            assert desk.choices == choices
        kept = [(step.picture, step.marks, step.corrections) for step in desk.steps()]
        assert (before.picture, before.marks, before.corrections) in kept
        view = workshop.view(ME)
        keys = {
            "photo": view["photo"]["key"],
            "marks": view["marks"],
            "breakdown": (view["breakdown"] or {}).get("key"),
        }
        assert all(layers.render(desk, layer, key, None) for layer, key in keys.items() if key)

    settled(workshop)
    last = desk.step
    steps = len(desk.past) - 1
    assert [act(workshop, "undo")["undo"] for _ in range(steps)][-1:] in ([], [False])
    assert np.array_equal(desk.step.load_marks().mask, scene.mask)
    for _ in range(steps):
        act(workshop, "redo")
    assert desk.step is last
    act(workshop, "clear")
    act(workshop, "brush", radius=0.05, points=[[0.1, 0.6]])
    act(workshop, "erase", settings={"method": "draft", "exclusion": False})
    assert not settled(workshop)["failure"]
    assert Image.open(io.BytesIO(download(desk, "result", workshop.studio.eraser)[0])).size == (128, 96)
    assert not caplog.records


def test_an_action_that_arrives_twice_counts_once(workshop, scene):
    upload(workshop, scene)
    for _ in range(2):
        workshop.act(
            ME, ACTION.validate_python({"do": "brush", "radius": 0.1, "points": [[0.8, 0.1]]}).apply, "once"
        )
    assert not act(workshop, "undo")["undo"]


def test_a_waiting_erase_says_so_and_a_full_lane_refuses(workshop, scene):
    upload(workshop, scene)
    gate = threading.Event()
    workshop.lane.join(first := Job(lambda job: (job.report("running"), gate.wait())))
    wait_for(lambda: first.status)
    workshop.lane.join(Job(lambda job: None))
    assert "Waiting for your turn, behind 1" in act(workshop, "erase")["job"]["status"]
    for _ in range(MAX_WAITING):
        workshop.lane.join(last := Job(lambda job: None))
    gate.set()
    assert "Too many people are waiting" in last.error
    assert settled(workshop)["result"]


def test_an_adapter_serves_only_its_own_visitor_settings_place_and_corrections(workshop, scene):
    def fill(do="erase", visitor=ME, **settings):
        act(workshop, do, visitor, settings=settings)
        return settled(workshop, visitor)["result"]["models"]["fill"].rpartition(", ")[2]

    trained, reused = "adapted for 2 steps", "with a saved adapter"
    upload(workshop, scene)
    assert (fill(), fill("again"), fill("again", rank=4)) == (trained, reused, trained)
    assert len(workshop.view(ME)["result"]["variants"]) == 3
    act(workshop, "name", name="ball")  # the other one, outside the first one's window
    assert fill() == trained
    upload(workshop, scene, other := "b" * 32)
    act(workshop, "look", other)
    act(workshop, "release", other, text="ball")
    assert fill(visitor=other, rank=4) == trained
    act(workshop, "undo", other)
    act(workshop, "undo", other)
    assert fill(visitor=other) == trained


@pytest.mark.parametrize(("reasoner", "looks_again"), [("light", True), ("large", False)])
def test_a_saved_scene_gets_the_second_look_only_if_it_has_not_had_it(workshop, scene, reasoner, looks_again):
    scene.models, large = {"reasoner": reasoner}, workshop.studio.eraser.analyst.reasoner
    calls = large.calls
    workshop.act(
        ME, lambda hands: opening.open_scene(hands.desk, hands.studio, encode_scene(scene), "a.json")
    )
    act(workshop, "erase")
    assert settled(workshop)["result"]["models"]["reasoner"] == "large"
    assert large.calls - calls == looks_again


def test_a_desk_holds_no_pixels_in_memory(workshop):
    from eraselora.ui import picture

    scene = drawn.balls((900, 1200))

    def visit(visitor):
        upload(workshop, scene, visitor)
        act(workshop, "erase", visitor, settings={"method": "draft"})
        assert settled(workshop, visitor)["result"]
        for threads in (
            workshop.lane._threads,
            workshop._surveyor,
        ):  # they work on after the page has settled
            threads.submit(int).result()
        picture._load.cache_clear()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first, second = visit(ME), visit("b" * 32)
    finally:
        tracemalloc.stop()
    assert second - first < scene.mask.nbytes / 2


def test_visitors_are_dropped_by_bytes_and_by_age_and_their_files_go_too(workshop, scene, monkeypatch):
    folder = workshop.scratch.private
    upload(workshop, scene)
    settled(workshop)
    size = workshop.desks.get(ME).shelf.size
    workshop.desks = Desks(folder, workshop.desks.get(ME).choices, capacity=int(2.5 * size))
    for visitor in "abc":
        upload(workshop, scene, visitor)
        settled(workshop, visitor)
    assert [bool(workshop.view(visitor)) for visitor in "abc"] == [False, True, True]
    later = time.monotonic() + KEPT_SECONDS + 1
    monkeypatch.setattr(time, "monotonic", lambda: later)
    workshop.desks.sweep()
    gc.collect()
    assert list(folder.iterdir()) == []


def test_the_cache_is_swept_by_age_and_by_bytes_and_a_second_server_leaves_it_alone(workshop):
    cache = workshop.scratch.cache
    for name, age in {"old": KEPT_SECONDS + 1, "older than the rest": 30, "new": 20, "newest": 10}.items():
        (cache / name).write_bytes(bytes(10))
        os.utime(cache / name, (time.time() - age,) * 2)
    Scratch()
    workshop.scratch.sweep()
    assert len(list(cache.iterdir())) == 3
    workshop.scratch.sweep(capacity=25)
    assert sorted(path.name for path in cache.iterdir()) == ["new", "newest"]


def test_compare_says_who_won_and_by_how_much():
    assert winner({"A": 20.0, "B": 24.5, "C": 1.0}, "psnr").startswith(
        "“B” scored best on PSNR, 4.5 above “A”."
    )
    assert "scored the same" in winner({"A": 0.5, "B": 0.5001}, "bg_sim")


def test_large_photos_wait_for_each_other_though_the_lane_is_wide():
    lane, gate, started = Lane(4), threading.Event(), []
    for number, megapixels in enumerate([12, 12, 108, 12]):
        lane.join(Job(lambda job, number=number: (started.append(number), gate.wait()), megapixels * 10**6))
    wait_for(lambda: len(started) == 2)
    assert lane.ahead_of(lane._waiting[-1]) == 1
    gate.set()
    assert wait_for(lambda: started[3:] and started[2:]) == [2, 3]
