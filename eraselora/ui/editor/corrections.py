"""The actions that correct a breakdown. After an erase, they go back to the marks that it ran on."""

from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, Field

from eraselora import EraseError, Scene
from eraselora.analyse import corrections as correct
from eraselora.analyse.kinds import possible_backgrounds
from eraselora.analyse.selection import Pick, Selector
from eraselora.imaging.shapes import grow
from eraselora.ui.editor import erasing
from eraselora.ui.editor.service import Service
from eraselora.ui.sessions.marks import Stroke
from eraselora.ui.sessions.picture import Picture
from eraselora.ui.sessions.session import Session
from eraselora.values.scene import Instance
from eraselora.values.sizes import fitted
from eraselora.values.tags import MARKED, MAX_BACKGROUNDS, read_tags


class CorrectPlace(Stroke):
    """A tap switches what is there, and a stroke or a loop adds its area."""

    do: Literal["non-target", "shadow"]

    def apply(self, service: Service, session: Session) -> None:
        picture, scene = (step := session.step.whole_subject()).picture, step.load_scene()
        switch = correct.switch_shadow if self.do == "shadow" else correct.switch_object
        if len(self.points) > 1:
            region = (self.enclosed if self.is_loop else self.drawn)(fitted(picture.size))
        elif correction := switch(scene, *self.start(fitted(picture.size))):
            return _correct(session, scene, correction)
        else:
            region = picked(service, picture, self)[0].object.mask
        if self.do == "shadow":
            return _correct(session, scene, correct.MarkShadow(grow(region, 2), True))
        _correct(session, scene, correct.Exclude(Instance(MARKED, region)))


class CorrectTag(BaseModel):
    do: Literal["switch", "release", "erase too", "background", "accept shadow", "erase held"]
    text: str = Field("", max_length=2000)
    erases: bool = False  # at once, with the correction

    def apply(self, service: Service, session: Session) -> None:
        self._change(session)
        if self.erases:
            session.said.clear()  # the result is not set aside for long
            erasing.start(service, session, session.step, session.settings)

    def _change(self, session: Session) -> None:
        step, tag = session.step.whole_subject(), self.text
        scene = step.load_scene()
        objects, seen = [each for each in scene.excluded if each.tag == tag], tuple(scene.surfaces)
        match self.do:
            case "accept shadow" if scene.doubtful_shadow is not None:
                _correct(session, scene, correct.MarkShadow(scene.doubtful_shadow, True))
            case "erase too" if objects:
                session.amend(step.with_marks(step.load_marks().with_picks(map(Pick, objects))))
            case "erase held" if scene.held:
                session.amend(step.with_marks(step.load_marks().with_picks(map(Pick, scene.held))))
            case "release" if objects:
                naming = correct.SwitchBackground((tag,), (), (*seen, *objects))
                is_allowed = bool(possible_backgrounds([tag], scene.target))
                _correct(
                    session, scene, *(correct.Release(each.mask) for each in objects), *[naming] * is_allowed
                )
            case "switch":
                _correct(session, scene, correct.switch_surface(scene, tag))
            case "background":
                typed = read_tags([tag], MAX_BACKGROUNDS, session.said.append)
                typed = possible_backgrounds(typed, scene.target, session.said.append)
                _correct(session, scene, correct.SwitchBackground(tuple(typed), (), seen))
            case _:
                raise EraseError("That is no longer in the breakdown.")


def picked(service: Service, picture: Picture, click: Stroke) -> list[Pick]:
    if not (picks := service.select(picture, Selector.clicked, *click.start(fitted(picture.size)))):
        raise EraseError("No object was found there; try its middle, or paint over it.")
    return picks


def _correct(session: Session, scene: Scene, *corrections: correct.Correction) -> None:
    step, scene = session.step.subject, replace(correct.corrected(scene, corrections), replay=None)
    assert step.breakdown is not None
    session.amend(step.with_scene(scene, step.breakdown.analysis, *corrections))
