"""What a visitor takes away. None of it says where the photo was taken, or whose it is."""

from dataclasses import replace

from eraselora import EraseError, Eraser, Result, Scene
from eraselora.formats.scene_file import encode_scene
from eraselora.research.evidence import Evidence
from eraselora.ui.desk import Desk, Erasure, Step
from eraselora.ui.opening import SCENE_SUFFIX


def download(desk: Desk, what: str, eraser: Eraser) -> tuple[bytes, str]:
    """A file's content and name."""
    step = desk.step
    if what == "scene":
        return encode_scene(scene_of(step.subject, desk.choices.seed)), step.picture.name + SCENE_SUFFIX
    if what == "evidence":
        return _evidence(step.erasure, eraser).zipped(), f"{step.picture.name}-evidence.zip"
    content, suffix = result_of(step).for_the_web("JPEG" if what == "jpeg" else None)
    return content, f"{step.picture.name}-erased{suffix}"


def result_of(step: Step) -> Result:
    return replace(step.picture.load(), models=step.erasure.models)


def scene_of(step: Step, seed: int) -> Scene:
    if step.breakdown is None:
        raise EraseError('There is no breakdown yet; press "See the breakdown first".')
    return replace(step.breakdown.scene.get(), photo=step.picture.load().as_photo(), seed=seed)


def _evidence(erased: Erasure, eraser: Eraser) -> Evidence:
    """Of the last erase's best fill, before any mending."""
    choices = replace(erased.choices, method="draft") if erased.stand_in else erased.choices
    result = erased.source.picture.patched(erased.variants[0]).load()
    adapter = erased.adapter.get() if erased.adapter else None
    result = replace(
        result, models=erased.models, notes=erased.notes, adapter=adapter, verdict=erased.verdicts[0]
    )
    recipe = eraser.recipe.changed(**choices.recipe_changes())
    return Evidence(eraser, recipe, scene_of(erased.source, choices.seed), result, erased.losses)
