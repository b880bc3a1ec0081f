from dataclasses import replace

import numpy as np

from eraselora.analyse.corrections import (
    Exclude,
    Release,
    SwitchBackground,
    corrected,
    corrections_between,
    outlasts,
    switch_surface,
)
from eraselora.imaging.shapes import area
from eraselora.values.scene import Instance
from harness import drawn

KITE = Instance("kite", drawn.disc((96, 128), 100, 12, 6))
ABOVE = drawn.block((96, 128), 0, 0, 128, 32)


def with_surfaces(scene, above, below):
    return replace(
        scene, background=[above, below], surfaces=[Instance(above, ABOVE), Instance(below, ~ABOVE)]
    )


def test_objects_are_added_and_removed_without_touching_the_earlier_scene(scene):
    before = scene.labels
    changed = corrected(scene, [Exclude(KITE), Release(scene.instances[0].mask)])
    assert changed.non_targets == ["kite"]
    assert np.array_equal(changed.labels == 1, KITE.mask)
    assert np.array_equal(scene.labels, before)


def test_what_was_edited_in_a_scene_can_be_done_to_another(scene):
    edited = replace(
        corrected(scene, [Exclude(KITE)]), non_targets=["kite"], background=["sand"], shadow=KITE.mask
    )
    again = corrected(scene, corrections_between(scene, edited))
    assert np.array_equal(again.labels, edited.labels)
    assert (again.background, area(again.shadow)) == (["sand"], area(KITE.mask))
    assert corrections_between(scene, scene) == []


def test_typed_background_tags_leave_out_the_target_and_no_other(scene):
    typed = SwitchBackground(("Dry grass", "red balls"))
    assert typed.apply(scene).background == ["grass", "blue sky", "dry grass"]


def test_a_surface_keeps_its_one_switch_though_another_analysis_names_it_otherwise(scene):
    first, second = with_surfaces(scene, "sky", "lawn"), with_surfaces(scene, "clouds", "grass")
    off = switch_surface(first, "sky")
    on = switch_surface(off.apply(first), "sky")
    assert off.apply(second).background == ["grass"]
    assert [each.tag for each in off.apply(second).surfaces] == ["grass", "sky"]
    assert corrected(second, [off, on]).switched_off == []


def test_an_object_that_was_erased_is_no_longer_excluded(scene):
    assert (outlasts(Exclude(KITE), scene.mask), outlasts(Exclude(KITE), KITE.mask)) == (True, False)
