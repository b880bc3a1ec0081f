"""Putting a file on the desk: a photo, a mask, a saved scene or a shared result. Each can be undone."""

import re
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from eraselora import Result, Scene
from eraselora.analyse.corrections import corrections_between
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import decode_photo, open_image
from eraselora.formats.scene_file import decode_scene
from eraselora.ui.desk import Desk, Step
from eraselora.ui.erasing import erased
from eraselora.ui.host import Work
from eraselora.ui.marks import Marks
from eraselora.ui.picture import Picture
from eraselora.ui.shares import Share
from eraselora.ui.studio import Studio

SCENE_SUFFIX = ".scene.json"


def photo_step(desk: Desk, content: bytes, name: str) -> Step:
    return Step(Picture.of(decode_photo(content, name), _stem(name), desk.shelf))


def with_mask(desk: Desk, step: Step, content: bytes, name: str) -> Step:
    """The mask joins what is marked already."""
    with open_image(content, name) as image:
        mask = read_mask(image, step.picture.load().original.rgb)
    return step.with_marks(step.load_marks().with_paint(mask), desk.shelf)


def open_scene(desk: Desk, studio: Studio, content: bytes, name: str) -> None:
    scene = decode_scene(content, name)
    desk.advance(_scene_step(desk, studio, scene, _stem(name.replace(SCENE_SUFFIX, ".json"))))
    desk.choices = replace(desk.choices, seed=scene.seed)


def open_share(desk: Desk, studio: Studio, share: Share) -> None:
    if share.scene is None or share.choices is None:
        desk.advance(Step(Picture.of(share.result, "shared", desk.shelf)))
        return
    photo, source = share.scene.photo, _scene_step(desk, studio, share.scene, "shared")
    changed = share.scene.mask | np.any(share.result.rgb != photo.rgb, axis=2)
    result = Result(share.result.rgb, changed, photo, share.models, ["This result was shared with you."])
    result = replace(result, source_type=share.result.source_type)
    desk.advance(source)
    desk.advance(erased(desk, source, source.load_work(), share.choices, result))
    desk.choices = share.choices


def _scene_step(desk: Desk, studio: Studio, scene: Scene, name: str) -> Step:
    """Whatever differs from a fresh analysis is a correction, and outlasts the next stroke."""
    fresh = studio.break_down(Work(scene.photo, scene.mask)).scene
    assert fresh is not None
    corrections = tuple(map(desk.shelf.keep, corrections_between(fresh, scene)))
    step = Step(Picture.of(scene.photo, name, desk.shelf), corrections=corrections)
    step = step.with_marks(Marks(scene.mask), desk.shelf)
    return step.with_scene(scene, desk.shelf, settled=studio.is_final(scene))


def _stem(name: str) -> str:
    return re.sub(r'[\x00-\x1f\\/:*?"<>|]', "_", PurePath(name).stem).strip(". ")[:120] or "photo"
