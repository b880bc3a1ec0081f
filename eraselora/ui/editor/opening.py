"""Opening a file in a session: a photo, a mask, a saved scene or a shared result. Each can be undone."""

import re
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from eraselora import EraseError, Result, Scene
from eraselora.analyse.corrections import corrections_between
from eraselora.formats.photos.masks import check_mask, looks_inverted, marked_in, read_mask
from eraselora.formats.photos.read import decode_photo, open_image
from eraselora.formats.share_record import Share
from eraselora.ui.editor.erasing import result_step
from eraselora.ui.editor.service import Service
from eraselora.ui.running.stages import Task
from eraselora.ui.sessions.marks import Marks
from eraselora.ui.sessions.picture import Patch, Picture
from eraselora.ui.sessions.session import Session
from eraselora.ui.sessions.steps import Step
from eraselora.ui.settings import Settings
from eraselora.values.sizes import resize_mask

SCENE_SUFFIX = ".scene.json"
SHARED = "This result was shared with you."


def photo_step(service: Service, content: bytes, name: str) -> Step:
    return Step(Picture.of(decode_photo(content, name), _stem(name), service.storage))


def with_mask(step: Step, content: bytes, name: str) -> Step:
    """The mask joins what is marked already."""
    with open_image(content, name) as image:
        mask = read_mask(image, step.picture.load().original.rgb)
    return step.with_marks(step.load_marks().with_paint(mask))


def open_mask(session: Session, content: bytes, name: str) -> None:
    """The page shows it before it is erased, so one that looks inverted need not be refused."""
    with open_image(content, name) as image:
        mask = marked_in(image, session.step.picture.load().original.rgb)
    check_mask(mask)
    session.advance(session.step.with_marks(session.step.load_marks().with_paint(mask)))
    if looks_inverted(mask):
        session.said.append('That marks most of the photo; if you meant the rest, press "Invert the marks".')


def open_scene(service: Service, session: Session, scene: Scene, name: str) -> None:
    picture = Picture.of(scene.photo, _stem(name.replace(SCENE_SUFFIX, ".json")), service.storage)
    session.open(_scene_step(service, picture, scene), _settings_of(service, session, scene))


def open_share(service: Service, session: Session, share: Share) -> None:
    picture = Picture.of(share.original or share.result, "shared", service.storage)
    if (scene := share.scene) is None:
        return session.open(Step(picture))
    if (earlier_erases := np.any(scene.photo.rgb != picture.load().pixels, axis=2)).any():
        picture = picture.patched(Patch.of(earlier_erases, scene.photo.rgb, scene.photo.source_type))
    source, settings = _scene_step(service, picture, scene), _settings_of(service, session, scene)
    changed = scene.mask | np.any(share.result.rgb != scene.photo.rgb, axis=2)
    result = Result(share.result.rgb, changed, scene.photo, share.models, [SHARED], verdict=share.verdict)
    result = replace(result, source_type=share.result.source_type)
    shown = result_step(source, replace(source.load_task(), settings=settings), result)
    session.open(source, settings)
    session.advance(shown)


def _scene_step(service: Service, picture: Picture, scene: Scene) -> Step:
    """Whatever differs from a fresh analysis is a correction, and outlasts the next stroke."""
    fresh = service.models.run(service.runner.analyse, Task(Scene(scene.photo, scene.mask))).scene
    spared = None if scene.spared is None else resize_mask(scene.spared, picture.size) & ~scene.mask
    step = Step(picture).with_marks(Marks(scene.mask, spared=spared))
    return step.with_scene(scene, service.runner.analysis_of(scene), *corrections_between(fresh, scene))


def _settings_of(service: Service, session: Session, scene: Scene) -> Settings:
    """Those that this server allows. The visitor is told of the others."""
    settings = Settings(scene.seed)
    for name, value in scene.settings.items():
        try:
            if value != getattr(service.eraser.recipe, name) or name == "learning_rate":
                settings = settings.updated({name: value}, service.eraser)
        except EraseError:
            session.said.append(f"This server does not allow {name} {value}, so its result may differ.")
    return settings


def _stem(name: str) -> str:
    return re.sub(r'[\x00-\x1f\\/:*?"<>|]', "_", PurePath(name).stem).strip(". ")[:120] or "photo"
