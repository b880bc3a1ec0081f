"""What a visitor takes away: files and links. None of it says where the photo was taken, or whose it is."""

from dataclasses import replace

import numpy as np

from eraselora import Eraser, Result, Scene
from eraselora.formats.photos.write import bare_file
from eraselora.formats.scene_file import encode_scene
from eraselora.formats.share_record import Share
from eraselora.imaging.captioned import captioned
from eraselora.research.evidence import Evidence
from eraselora.ui.editor.opening import SCENE_SUFFIX
from eraselora.ui.editor.service import Service
from eraselora.ui.sessions.steps import Erasure, Step
from eraselora.ui.settings import Settings
from eraselora.values.scene import Photo, Replay
from eraselora.values.sizes import fitted, size_of

PAIR_SIDE = 1600  # of each half


def download(step: Step, settings: Settings, what: str, eraser: Eraser) -> tuple[bytes, str]:
    """A file's content and name."""
    if what == "scene":
        return encode_scene(_saved_scene(step, settings, eraser)), step.picture.name + SCENE_SUFFIX
    if what == "evidence":
        return _evidence(step.erasure, eraser).zipped(), f"{step.picture.name}-evidence.zip"
    if what == "pair":
        return _before_and_after(result_of(step)), f"{step.picture.name}-before-and-after.jpg"
    content, suffix = result_of(step).for_the_web("JPEG" if what == "jpeg" else None)
    return content, f"{step.picture.name}-erased{suffix}"


def share(service: Service, step: Step, key: str, everything: bool) -> None:
    result, erased = result_of(step), step.erasure
    shared = Share(result.photo, result.models, erased.verdicts[step.variant])
    if everything:
        scene = _scene(erased.source, erased.source.picture.load().photo, erased.settings, service.eraser)
        shared = replace(shared, original=result.original, scene=scene)
    service.store.create(key, shared)


def result_of(step: Step) -> Result:
    return replace(step.picture.load(), models=step.models)


def _before_and_after(result: Result) -> bytes:
    size = fitted(size_of(result.pixels), PAIR_SIDE)
    both = {"Before": Result.unchanged(result.original), "After": result}
    pictures = {caption: each.image.resize(size, reducing_gap=3) for caption, each in both.items()}
    pair = captioned(pictures, stacked=size[0] > size[1])
    return bare_file(replace(result.photo, rgb=np.asarray(pair), alpha=None), max(pair.size), "JPEG")


def _scene(step: Step, photo: Photo, settings: Settings, eraser: Eraser) -> Scene:
    changes = eraser.settings_to_save(settings.changes)
    return replace(step.load_scene(), photo=photo, seed=settings.seed, settings=changes)


def _saved_scene(step: Step, settings: Settings, eraser: Eraser) -> Scene:
    """After an erase, it has that erase's settings, whatever the page's fields say by now."""
    subject = step.whole_subject()
    shown, erased = subject.picture.load(), None if step.marks else step.erased
    settings = erased.settings if erased else settings
    scene = _scene(subject, shown.as_photo(), settings, eraser)
    if erased:
        weights = erased.adapter.get().weights if erased.adapter and not erased.can_retrain else {}
        key = eraser.replay_key(scene, settings.seed, settings.changes)
        scene.replay = Replay(key, step.variant, weights)
    scene.notes += (f"The scene holds a copy of the photo. {each}" for each in shown.left_out("PNG"))
    return scene


def _evidence(erased: Erasure, eraser: Eraser) -> Evidence:
    """Of the last erase's best fill, before any mending."""
    result = replace(erased.picture(erased.variants[0]).load(), models=erased.models, notes=erased.notes)
    adapter = erased.adapter.get() if erased.adapter else None
    result = replace(result, adapter=adapter, verdict=erased.verdicts[0])
    scene = _scene(erased.source, erased.source.picture.load().as_photo(), erased.settings, eraser)
    scene.replay = None
    return Evidence(eraser, eraser.recipe.changed(**erased.settings.changes), scene, result, erased.losses)
