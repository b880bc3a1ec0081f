"""The app's logic, without a server: corrections, deadlines, bounds and escaping."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from eraselora import EraseError, Progress
from eraselora.analyse.corrections import Exclude, Move, NameBackground, Release, corrected
from eraselora.fill.adapting.clock import Clock
from eraselora.imaging.shapes import area
from eraselora.ui import fragments
from eraselora.ui.choices import Choices
from eraselora.ui.editor import Drawing, Stroke
from eraselora.ui.visit import Work
from eraselora.values.scene import Instance
from harness import drawn, scripted_app

KITE = Instance("kite", drawn.disc((96, 128), 100, 12, 6))
CHOICES = Choices(rank=2, steps=3, puzzle_weight=0.2)


def correct(scene, *corrections):
    return corrected(scene, corrections, scripted_app.RedThings())


def test_objects_are_added_and_removed_without_touching_the_earlier_scene(scene):
    before = scene.labels
    changed = correct(scene, Exclude(KITE), Release(scene.instances[0].mask))
    assert changed.non_targets == ["kite"]
    assert np.array_equal(changed.labels == 1, KITE.mask)
    assert np.array_equal(scene.labels, before)


def test_a_tag_moves_to_the_background_and_back(scene):
    scene = correct(scene, Exclude(KITE))
    moved = correct(scene, Move("kite", "background"))
    assert moved.background[-1] == "kite"
    assert (moved.labels[KITE.mask] == 2).all()
    back = correct(moved, Move("kite", "non-target"))
    assert np.array_equal(back.labels, scene.labels)
    assert back.background == scene.background


def test_a_non_target_that_becomes_a_target_is_erased_too(scene):
    assert (correct(scene, Exclude(KITE), Move("kite", "target")).labels[KITE.mask] == 0).all()


def test_a_new_non_target_is_located_or_shown_as_dropped(scene):
    bare = replace(scene, non_targets=[], instances=[])
    assert np.array_equal(correct(bare, Move("ball", "non-target")).labels, scene.labels)
    assert correct(bare, Move("dragon", "non-target")).dropped == ["dragon"]


def test_typed_background_tags_leave_out_the_target(scene):
    assert correct(scene, NameBackground(("Stone wall", "red balls"))).background == ["stone wall"]


def test_the_gpu_call_keeps_corrections_and_runs_its_reasoner_once(scene):
    studio = scripted_app.studio()
    work = Work(scene.photo, scene.mask, corrections=(Exclude(KITE), Release(scene.instances[0].mask)))
    *_, done = studio.erase(work, CHOICES, "first")
    assert done.result.models["reasoner"] == "large"
    assert done.scene.background == ["green grass", "blue sky"]
    assert np.array_equal(done.scene.labels == 1, KITE.mask)

    *_, again = studio.erase(done, replace(CHOICES, seed=1), "second")
    assert not np.array_equal(again.result.pixels, done.result.pixels)
    assert (studio.cpu.eraser.analyst.reasoner.calls, studio.eraser.analyst.reasoner.calls) == (1, 1)


def test_the_draft_is_made_once_and_the_page_gives_what_the_library_does(scene, monkeypatch):
    studio = scripted_app.studio()
    alone = studio.eraser.erase(scene, **CHOICES.recipe_changes())
    monkeypatch.delattr("eraselora.fill.brsa.repaint.draft")
    *_, done = studio.erase(Work.of(scene), CHOICES, "job")
    assert np.array_equal(done.result.pixels, alone.pixels)


def test_a_draft_from_a_rougher_analysis_is_extended_over_what_it_missed(scene):
    rough = replace(scene, mask=scene.mask & drawn.block(scene.mask.shape, 0, 0, 42, 96))
    eraser = scripted_app.studio().eraser
    draft = eraser.erase(replace(rough, instances=[Instance("ball", scene.labels < 2)]), method="draft")
    assert drawn.is_red(draft.pixels)[scene.mask].any()
    start = next(event for event in eraser.stream(scene, draft=draft) if event.preview)
    assert not drawn.is_red(np.asarray(start.preview))[scene.mask].any()


def test_a_comparison_gives_what_each_method_gives_alone_and_keeps_ours(scene):
    studio, methods = scripted_app.studio(), ["plain", "design-edit+bfe", "eraselora"]
    *events, results = studio.compare(Work.of(scene), CHOICES, methods, "job")
    for method in methods:
        *_, alone = studio.erase(Work.of(scene), replace(CHOICES, method=method), "job")
        assert np.array_equal(results[method].pixels, alone.result.pixels)
    assert len({result.pixels.tobytes() for result in results.values()}) == 3
    assert events[-1].result is results["eraselora"]


def test_finish_now_samples_with_the_adapter_as_it_is(scene):
    studio = scripted_app.studio()
    for event in studio.erase(Work.of(scene), replace(CHOICES, steps=400), "job"):
        if isinstance(event, Progress) and (event.stage, event.step) == ("adapt", 2):
            studio.finish_now("job")
    assert event.result.notes == ["The adaptation stopped at step 2 of 400, as you asked."]


@pytest.mark.parametrize("pace", [0.02, 0.1, 0.4, 3.0])
def test_a_slow_card_gets_fewer_steps_and_ends_in_time(pace):
    now = 0.0
    clock = Clock(45, lambda: now)
    for step in itertools.count(1):
        now += pace + 4 * (step == 1)  # the first step warms up
        clock.tick()
        if step == 150 or clock.must_sample(23):
            break
    now += pace * 23 * clock.affordable(40, 23) / 40
    assert now < 45
    assert (step == 150) == (pace <= 0.1)


def test_a_deadline_that_has_passed_still_gives_a_result(scene):
    *_, result = scripted_app.studio(steps=400, sampling_steps=30).eraser.stream(scene, deadline=0)
    assert "stopped at step 1 of 400" in result.notes[0]
    assert "4 steps instead of 30" in result.notes[1]


@pytest.mark.parametrize(
    "change",
    [
        {"rank": 0},
        {"method": "<b>"},
        {"rank": 2.5},
        {"steps": 10**6},
        {"puzzle_weight": float("nan")},
        {"seed": None},
        {"seed": -1},
    ],
)
def test_settings_are_bounded_on_the_server(change):
    with pytest.raises(EraseError, match="must be"):
        replace(CHOICES, **change)


def test_strokes_paint_and_rub_out_and_leave_the_rest_of_a_fine_mask_alone():
    mask = np.zeros((1500, 3000), bool)
    mask[:, ::2][:100] = True
    line = Stroke(rub=False, radius=0.02, points=[(0.2, 0.25), (0.8, 0.25)])
    brushed = Drawing(strokes=[line, Stroke(rub=True, radius=0.05, points=[(0.5, 0.25)])]).onto(mask)
    assert np.array_equal(brushed[:200], mask[:200])
    assert area(brushed[200:, 900]) == pytest.approx(120, abs=5)
    assert not brushed[200:, 1500].any()


def test_tags_notes_and_model_names_are_shown_as_text(scene):
    markup = "<img src=x onerror=alert(1)>"
    scene = replace(scene, target=[markup], background=[markup], dropped=[markup], non_targets=[markup])
    scene.instances = [Instance(markup, KITE.mask)]
    pages = [
        fragments.tags(scene),
        fragments.report({markup: markup}, [markup]),
        fragments.tag_maps({markup: np.ones((4, 4))}, scene.photo.rgb),
    ]
    assert [page.count("&lt;img src=x") for page in pages] == [4, 3, 1]
    assert "<img src=x" not in "".join(pages)
