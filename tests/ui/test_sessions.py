"""A tab's session: its history, its corrections, and how it stays apart from every other tab's."""

import random
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from eraselora.analyse.locators.base import Found
from eraselora.formats.scene_file import encode_scene
from eraselora.imaging.shapes import share
from eraselora.ui.running import queue
from harness import drawn
from harness.servers import wait_for

DRAFT = {"method": "draft"}


def random_action(rng):
    stroke = {
        "amends": rng.random() < 0.3,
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
        *((do, {}) for do in ("invert", "train", "without exclusion")),
        *((do, settings) for do in ("erase", "erase", "erase", "again", "settings", "redo part")),
        *((do, tag) for do in ("switch", "release", "erase too", "background", "accept shadow")),
        ("variant", {"number": rng.randrange(3)}), ("name", {"name": rng.choice(["balls", "cat"])}),
    ])  # fmt: skip


@pytest.mark.parametrize("seed", range(8))
def test_no_sequence_of_actions_loses_work_or_leaves_no_way_forward(service, new_tab, scene, seed, caplog):
    rng, tab = random.Random(seed), new_tab(scene)
    session = service.sessions.get(tab.visitor)
    for _ in range(50):
        do, details = random_action(rng)
        before, settings = session.step, session.settings
        if rng.random() < 0.04:
            tab.send("photo", drawn.encoded(scene.photo.rgb))
        elif tab.act(do, **details)["said"] and session.step is before:
            assert session.settings == settings
        view = tab.settled() if rng.random() < 0.7 else tab.view()
        kept = [(step.picture, step.marks, step.corrections) for step in (*session.past, *session.future)]
        assert (before.picture, before.marks, before.corrections) in kept
        keys = {"photo": view["photo"]["key"], "marks": view["marks"]}
        keys["breakdown"] = view["breakdown"] and view["breakdown"]["key"]
        assert all(tab.get(f"{layer}/{key}").is_success for layer, key in keys.items() if key)

    tab.settled()
    last, steps = session.step, len(session.past) - 1
    for _ in range(steps):
        tab.act("undo")
    assert np.array_equal(session.step.picture.load().pixels, scene.photo.rgb)
    for _ in range(steps):
        tab.act("redo")
    assert session.step is last
    tab.act("clear")
    tab.act("brush", radius=0.05, points=[[0.1, 0.6]])
    assert not tab.erase(method="draft", exclusion=False)["failure"]
    assert drawn.decoded(tab.download().content).shape == (96, 128, 3)
    assert not caplog.records


class Person:
    """At one tab. Every photo has its own colour in a corner, and `own` are those that this tab has had."""

    def __init__(self, tab, links, own=()):
        self.tab, self.links, self.own, self.busy = tab, links, set(own), threading.Lock()
        self.look()

    def look(self):
        self.view, self.sees = self.tab.shown, None
        if photo := self.view.get("photo"):
            self.sees = drawn.decoded(self.tab.get(f"photo/{photo['key']}").content)
            assert tuple(self.sees[0, 0]) in self.own

    def send(self, rng, path, **request):
        """Its answer may be lost. Then the page sends it again, and the person may go on before it does."""
        request["params"] = {"once": secrets.token_hex(16), "name": "photo.png"}
        self.tab.post(path, **request)
        if (luck := rng.random()) < 0.3 and self.sees is not None:
            self.download()
            self.share()
        if luck < 0.4:
            self.tab.post(path, **request)
        self.look()

    def upload(self, rng):
        # With an alpha channel, the page gets its pictures without loss.
        pixels = np.dstack([drawn.balls().photo.rgb, np.full((96, 128), 255, np.uint8)])
        pixels[:4, :4, :3] = 0, rng.randrange(256), rng.randrange(256)
        self.own.add(tuple(pixels[0, 0]))
        self.send(rng, "upload/photo", content=drawn.encoded(pixels))
        self.edit(rng, "brush")

    def edit(self, rng, do):
        stroke = {"radius": 0.1, "points": [[rng.uniform(0.3, 0.8), rng.uniform(0.4, 0.6)]]}
        self.send(rng, "act", json={"do": do, "number": rng.randrange(2), "settings": DRAFT, **stroke})

    def wait(self):
        self.tab.settled()
        self.look()

    def download(self):
        answer = self.tab.get("download/result", picture=self.view["photo"]["key"])
        assert answer.status_code == 409 or np.array_equal(drawn.decoded(answer.content), self.sees)
        return answer.is_success

    def share(self):
        """Twice, as after a double click."""
        key, picture = secrets.token_hex(16), self.view["photo"]["key"]
        for _ in range(2):
            self.tab.act("share", key=key, picture=picture, everything=True)
        if link := self.tab.http.post("/shared/find", json={"key": key}).json():
            self.links[link["id"]] = self.sees, set(self.own)

    def peek(self, other):
        if photo := other.view.get("photo"):
            answer = self.tab.get(f"photo/{photo['key']}")
            assert answer.status_code == 404 or tuple(drawn.decoded(answer.content)[0, 0]) in self.own


@pytest.mark.parametrize("seed", range(4))
def test_tabs_that_act_at_once_get_only_what_they_were_shown_and_the_queue_drains(
    service, new_tab, seed, monkeypatch, caplog
):
    monkeypatch.setattr(queue, "WATCHED_SECONDS", 0.2)
    links, downloads = {}, []
    people = [Person(new_tab(), links) for _ in range(4)]

    def take_a_turn(rng, person):
        edits = ["brush", "erase", "erase", "erase", "again", "undo", "redo", "restore", "variant", "cancel"]
        others = ["upload", "reload", "duplicate", "close", "peek", *["wait", "download", "share"] * 3]
        match rng.choice(edits + others) if person.sees is not None else "upload":
            case "upload":
                person.upload(rng)
            case "reload":
                person.tab = person.tab.reopened()
                person.look()
            case "duplicate":
                people.append(Person(person.tab.reopened(), links, person.own))
            case "close":
                person.edit(rng, "erase")
                person.tab, person.own = new_tab(), set()
                person.look()
            case "peek":
                person.peek(rng.choice(people))
            case "wait":
                person.wait()
            case "download":
                downloads.append(person.download())
            case "share":
                person.share()
                person.look()
            case do:
                person.edit(rng, do)

    def play(rng):
        for turn in range(300):
            # Timing decides how many shares and downloads meet a result, so play on until one of each has.
            if turn >= 100 and links and True in downloads:
                break
            with (person := rng.choice(people)).busy:
                take_a_turn(rng, person)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(play, [random.Random(10 * seed + number) for number in range(4)]))
    for person in people:
        person.wait()
        assert not person.view.get("failure")
    wait_for(lambda: not any(job.running or job.is_watched for job in service.queue._jobs), seconds=20)

    assert {path.stem for path in service.store.folder.iterdir()} == set(links)
    for share_id, (sees, own) in links.items():
        share = service.store.open(share_id)
        assert np.array_equal(share.result.rgb, sees[..., :3])
        assert (*share.original.rgb[0, 0], 255) in own
    assert True in downloads
    assert not caplog.records


def test_an_action_that_arrives_twice_counts_once_and_is_answered_alike(new_tab, scene):
    tab = new_tab(scene)
    marks = tab.shown["marks"]
    for _ in range(2):
        tab.post("act", params={"once": "1"}, json={"do": "brush", "radius": 0.1, "points": [[0.8, 0.1]]})
    assert tab.act("undo")["marks"] == marks
    for _ in range(2):
        assert "no result yet" in tab.post("act", params={"once": "2"}, json={"do": "again"})["said"]


def test_a_picture_that_is_no_longer_shown_is_neither_downloaded_nor_shared(service, new_tab, scene):
    (tab := new_tab(scene)).erase(**DRAFT)
    earlier = tab.shown
    tab.erase("again")
    tab.shown = earlier
    assert (tab.download().status_code, tab.download().text[:23]) == (409, "The picture has changed")
    assert tab.share() == {}
    assert tab.shown["said"].startswith("The picture has changed")
    assert not service.store.folder.exists()


def test_an_adapter_serves_only_its_own_visitor_settings_place_and_corrections(new_tab, scene):
    def fill(tab, do="erase", **settings):
        return tab.erase(do, **settings)["result"]["models"]["fill"].rpartition(", ")[2]

    trained, reused, tab = "adapted for 2 steps", "with a saved adapter", new_tab(scene)
    assert (fill(tab), fill(tab, "again"), fill(tab, "again", rank=4)) == (trained, reused, trained)
    assert len(tab.settled()["result"]["variants"]) == 3
    tab.act("name", name="ball")  # the other one, outside the first one's window
    assert fill(tab) == trained
    (other := new_tab(scene)).act("look")
    other.act("release", text="ball")
    assert (fill(other, rank=4), fill(other, "again")) == (trained, reused)
    for _ in range(3):
        other.act("undo")
    assert fill(other) == trained


@pytest.mark.parametrize(("reasoner", "looks_again"), [("light", True), ("large", False)])
def test_a_saved_scene_gets_the_second_look_only_if_it_has_not_had_it(
    runner, new_tab, scene, reasoner, looks_again
):
    scene.models, large = {"reasoner": reasoner}, runner.eraser.analyst.reasoner
    calls = large.calls
    (tab := new_tab()).send("scene", encode_scene(scene))
    assert tab.erase()["result"]["models"]["reasoner"] == "large"
    assert large.calls - calls == looks_again


@pytest.mark.parametrize("then", [[0.72, 0.46], [0.3, 0.46]], ids=["a second object", "a redo"])
def test_corrections_outlast_an_erase_but_its_shadow_does_not(new_tab, scene, then):
    (tab := new_tab(replace(scene, mask=drawn.up_to_the_sky(scene.mask)))).act("look")
    tab.act("switch", text="sky")
    tab.act("background", text="moss")
    tab.act("non-target", radius=0.02, points=[[0.5, 0.7], [0.6, 0.7]])
    assert (
        "shadow" in tab.act("shadow", radius=0.02, points=[[0.1, 0.7], [0.2, 0.7]])["breakdown"]["additions"]
    )
    tab.erase(**DRAFT)
    tab.act("brush", radius=0.02, points=[[0.9, 0.1]])
    tab.act("clear")
    tab.act("brush", radius=0.09, points=[then])
    card = tab.act("look")["breakdown"]
    assert ["marked object", 1] in card["non_targets"]
    assert {each["tag"]: each["on"] for each in card["background"]} == {
        "lawn": True,
        "sky": False,
        "moss": True,
    }
    assert "shadow" not in card["additions"]


def test_marks_whose_middle_was_rubbed_out_are_not_taken_for_a_loop(new_tab, scene):
    (tab := new_tab(replace(scene, mask=drawn.disc((96, 128), 38, 60, 22)))).act(
        "unmark", radius=17 / 128, points=[[38.5 / 128, 60 / 128]]
    )
    tab.erase(**DRAFT)
    assert np.array_equal(drawn.decoded(tab.download().content)[scene.mask], scene.photo.rgb[scene.mask])


def test_the_breakdown_is_on_the_stage_while_the_draft_is_made(new_tab, scene, runner, monkeypatch):
    draft, may_draft = runner.draft, threading.Event()
    monkeypatch.setattr(runner, "draft", lambda *arguments: may_draft.wait(30) and draft(*arguments))
    (tab := new_tab(scene)).act("erase", settings=DRAFT)
    wait_for(lambda: tab.view()["job"]["shows"] == "breakdown")
    layer = drawn.decoded(tab.get(f"breakdown/{tab.shown['breakdown']['key']}").content)
    may_draft.set()
    assert share(scene.mask | scene.instances[0].mask, layer[..., 3] > 0) == 1
    assert tab.settled()["result"]


def test_a_copied_fill_is_shown_before_the_surfaces_are_named(new_tab, scene, runner, monkeypatch):
    reasoner, may_answer = runner.cpu.eraser.analyst.reasoner, threading.Event()
    monkeypatch.setattr(reasoner, "name_surfaces", lambda *_: may_answer.wait(30) and ["moss"])
    (tab := new_tab(scene)).act("erase", settings=DRAFT)
    while (view := tab.view())["job"]:
        time.sleep(0.02)
    assert (bool(view["result"]), view["breakdown"]["background"], view["naming"]) == (True, [], True)
    assert tab.download().status_code == 200
    may_answer.set()
    assert [each["tag"] for each in tab.settled()["breakdown"]["background"]] == ["moss"]


def test_what_a_brushed_person_holds_can_be_marked_after_the_erase(new_tab, scene, runner, monkeypatch):
    bag = drawn.block(scene.mask.shape, 51, 55, 60, 65)
    found = [Found("person", 1, scene.mask), Found("handbag", 1, bag)]
    monkeypatch.setattr(runner.cpu.eraser.analyst.locator, "survey", lambda photo: list(found))
    tab = new_tab(scene)
    assert tab.erase(**DRAFT)["breakdown"]["held"] == ["handbag"]
    tab.act("erase held")
    card = tab.erase(**DRAFT)["breakdown"]
    assert (card["held"], card["non_targets"]) == ([], [])
