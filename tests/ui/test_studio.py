"""The app's logic, without a server: corrections, deadlines, bounds and escaping."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from eraselora.ui.choices import Choices
from eraselora.ui.host import Work
from eraselora.ui.marks import Marks, Pick, Stroke
from PIL import Image

from eraselora import EraseError, Progress
from eraselora.analyse.corrections import Exclude, NameBackground, Release, corrected, corrections_between
from eraselora.analyse.reasoners.json_reasoner import JsonReasoner
from eraselora.fill.adapting.clock import Clock
from eraselora.imaging.shapes import area
from eraselora.ui import fragments
from eraselora.values.scene import Instance
from harness import drawn, scripted_app
from tests.analyse.test_breakdown import Script

KITE = Instance("kite", drawn.disc((96, 128), 100, 12, 6))
CHOICES = Choices(rank=2, steps=3, puzzle_weight=0.2, samples=3)


def work_of(scene):
    return Work(scene.photo, scene.mask, scene, settled=True)


def run(events):
    """The last analysis, if there was one, and the first result."""
    *events, outcome = events
    return next((each for each in reversed(events) if isinstance(each, Work)), None), outcome.result


def test_objects_are_added_and_removed_without_touching_the_earlier_scene(scene):
    before = scene.labels
    changed = corrected(scene, [Exclude(KITE), Release(scene.instances[0].mask)])
    assert changed.non_targets == ["kite"]
    assert np.array_equal(changed.labels == 1, KITE.mask)
    assert np.array_equal(scene.labels, before)


def test_typed_background_tags_leave_out_the_target_and_no_other(scene):
    naming = NameBackground(("Dry grass", "green grass", "red balls"), ())
    assert naming.apply(scene).background == ["dry grass", "green grass"]


def test_what_was_edited_in_a_scene_can_be_done_to_another(scene):
    edited = replace(
        corrected(scene, [Exclude(KITE)]), non_targets=["kite"], background=["sand"], shadow=KITE.mask
    )
    again = corrected(scene, corrections_between(scene, edited))
    assert np.array_equal(again.labels, edited.labels)
    assert (again.background, area(again.shadow)) == (["sand"], area(KITE.mask))
    assert corrections_between(scene, scene) == []


def test_the_gpu_call_keeps_corrections_and_runs_its_reasoner_once(scene):
    studio = scripted_app.runner()
    work = Work(scene.photo, scene.mask, corrections=(Exclude(KITE), Release(scene.instances[0].mask)))
    work, first = run(studio.erase(work, CHOICES, "first"))
    assert first.models["reasoner"] == "large"
    assert work.scene.background == ["green grass", "blue sky"]
    assert [each.tag for each in work.scene.excluded] == ["kite"]

    _, again = run(studio.erase(work, replace(CHOICES, seed=1), "second"))
    assert not np.array_equal(again.pixels, first.pixels)
    assert (studio.cpu.eraser.analyst.reasoner.calls, studio.eraser.analyst.reasoner.calls) == (1, 1)


def test_a_failed_second_look_keeps_all_that_the_first_one_found(scene):
    studio = scripted_app.runner()
    large = replace(studio.eraser.analyst, reasoner=JsonReasoner(Script('{"target": ["ba', "Sorry.")))
    large.locator.survey, studio.eraser.analyst = lambda photo: [], large
    work, result = run(studio.erase(Work(scene.photo, scene.mask), CHOICES, "job"))
    assert (work.scene.target, work.scene.background) == (["ball"], ["lawn", "sky"])
    assert [each.tag for each in work.scene.surfaces] == ["lawn", "sky"]
    assert np.array_equal(work.scene.labels, scene.labels)
    assert "the first breakdown's names stand" in result.notes[0]


def test_the_draft_is_made_once_and_the_page_gives_what_the_library_does(scene, monkeypatch):
    studio = scripted_app.runner()
    alone = studio.eraser.erase(scene, **CHOICES.recipe_changes())
    monkeypatch.delattr("eraselora.fill.brsa.repaint.draft")
    _, result = run(studio.erase(work_of(scene), CHOICES, "job"))
    assert np.array_equal(result.pixels, alone.pixels)
    assert len({each.pixels.tobytes() for each in result.variants}) == 3


def test_a_draft_from_a_rougher_analysis_is_extended_over_what_it_missed(scene):
    rough = replace(scene, mask=scene.mask & drawn.block(scene.mask.shape, 0, 0, 42, 96))
    eraser = scripted_app.runner().eraser
    draft = eraser.erase(replace(rough, instances=[Instance("ball", scene.labels < 2)]), method="draft")
    assert drawn.is_red(draft.pixels)[scene.mask].any()
    start = next(event for event in eraser.stream(scene, draft=draft) if event.preview)
    assert not drawn.is_red(np.asarray(start.preview))[scene.mask].any()


def test_a_comparison_gives_what_each_method_gives_alone(scene):
    studio, methods = scripted_app.runner(), ["plain", "design-edit+bfe", "eraselora"]
    *_, outcome = studio.compare(work_of(scene), CHOICES, methods, "job")
    for method, result in zip(methods, outcome.compared, strict=True):
        _, alone = run(studio.erase(work_of(scene), replace(CHOICES, method=method), "job"))
        assert np.array_equal(result.pixels, alone.pixels)
    assert len({result.pixels.tobytes() for result in outcome.compared}) == 3


def test_finish_now_samples_once_with_the_adapter_as_it_is(scene):
    studio = scripted_app.runner()
    for event in studio.erase(work_of(scene), replace(CHOICES, steps=400), "job"):
        if isinstance(event, Progress) and (event.stage, event.step) == ("adapt", 2):
            studio.finish_now("job")
    (result,) = event.result.variants
    assert result.notes == ["The adaptation stopped at step 2 of 400, as you asked."]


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


@pytest.mark.parametrize("holes", [1, 2, 5, 6])
def test_several_holes_leave_the_training_most_of_the_time(holes):
    now, pace, passes = 0.0, 0.2, 23 * holes
    clock = Clock(32, lambda: now)
    while not clock.must_sample(passes):
        now += pace
        clock.tick()
    assert now > 32 / 2 - 1
    assert now + pace * passes * clock.affordable(40, passes) / 40 < 32


def test_the_pages_tuning_reaches_the_sampler_and_blank_leaves_the_servers_own(scene):
    studio = scripted_app.runner()
    tuned = CHOICES.changed({"learning_rate": 0.003, "guidance": 2, "start": 0.6, "window": 64, "samples": 1})
    _, result = run(studio.erase(work_of(scene), tuned, "job"))
    assert result.origin == "sample 1 (guidance 2, start 0.6)"
    _, blank = run(studio.erase(work_of(scene), tuned.changed({"learning_rate": None}), "job"))
    assert not np.array_equal(blank.pixels, result.pixels)


def test_a_deadline_that_has_passed_still_gives_a_result(scene):
    *_, result = scripted_app.runner(steps=400, sampling_steps=30).eraser.stream(scene, deadline=0, samples=3)
    assert len(result.variants) == 1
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
        {"window": 4096},
        {"learning_rate": "fast"},
    ],
)
def test_settings_are_bounded_on_the_server(change):
    with pytest.raises(EraseError, match="must be"):
        replace(CHOICES, **change)


def test_strokes_paint_and_rub_out_and_leave_the_rest_of_a_fine_mask_alone():
    mask = np.zeros((1500, 3000), bool)
    mask[:, ::2][:100] = True
    line, dab = (
        Stroke(radius=0.02, points=[(0.2, 0.25), (0.8, 0.25)]),
        Stroke(radius=0.05, points=[(0.5, 0.25)]),
    )
    brushed = Marks(mask).with_paint(line.drawn((3000, 1500))).rubbed(dab.drawn((3000, 1500))).mask
    assert np.array_equal(brushed[:200], mask[:200])
    assert area(brushed[200:, 900]) == pytest.approx(120, abs=5)
    assert not brushed[200:, 1500].any()


def test_what_a_person_holds_goes_with_one_click_or_with_its_owner(scene):
    owner = Pick(Instance("person", scene.mask))
    marks = Marks.none((128, 96)).with_picks([owner, Pick(KITE, owner=owner)])
    assert marks.belongings[12, 100]
    assert marks.clicked(Stroke(radius=0.01, points=[(100 / 128, 12 / 128)])).picks == (owner,)
    assert marks.clicked(Stroke(radius=0.01, points=[(0.3, 60 / 128)])).picks == ()


def test_tags_notes_and_model_names_are_shown_as_text(scene):
    markup = "<img src=x onerror=alert(1)>"
    pages = [
        fragments.report({markup: markup}, [markup]),
        fragments.tag_maps({markup: np.ones((4, 4))}, scene.photo.rgb),
        fragments.puzzle(Image.new("RGB", (4, 4)), [markup]),
    ]
    assert [page.count("&lt;img src=x") for page in pages] == [3, 1, 1]
    assert "<img src=x" not in "".join(pages)
