"""All that a visitor can do, as the page sends it. An action that is refused changes nothing."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from eraselora import EraseError
from eraselora.analyse.selection import Selector
from eraselora.imaging.loops import circled
from eraselora.ui.editor import downloads, erasing, opening
from eraselora.ui.editor.corrections import CorrectPlace, CorrectTag, picked
from eraselora.ui.editor.service import Service
from eraselora.ui.sessions.marks import Stroke
from eraselora.ui.sessions.picture import Patch
from eraselora.ui.sessions.session import Session
from eraselora.values.examples import EXAMPLES, example_files
from eraselora.values.settings import MAX_SEED
from eraselora.values.sizes import size_of


class Open(BaseModel):
    do: Literal["example", "open"]
    name: str = ""
    share: str = ""

    def apply(self, service: Service, session: Session) -> None:
        if self.do == "open":
            return opening.open_share(service, session, service.files.run(service.store.open, self.share))
        if self.name not in EXAMPLES:
            raise EraseError(f"There is no such example; choose from {', '.join(EXAMPLES)}.")
        photo, mask = ((path.read_bytes(), path.name) for path in example_files(self.name))
        session.advance(opening.with_mask(opening.photo_step(service, *photo), *mask))


class Mark(Stroke):
    """A brush stroke that goes around something selects it, as a click does."""

    do: Literal["brush", "unmark", "select"]

    def apply(self, service: Service, session: Session) -> None:
        picture, marks = session.step.picture, session.step.load_marks()
        if self.do == "unmark":
            marks = marks.rubbed(self.drawn(picture.size))
        elif self.do == "select":
            marks = marks.clicked(self) or marks.with_picks(picked(service, picture, self))
        else:
            line = self.drawn(size_of(photo := picture.proxy()))
            picks = [] if circled(photo, line) is None else service.select(picture, Selector.looped, line)
            marks = marks.with_picks(picks) if picks else marks.with_paint(self.drawn(picture.size))
        session.advance(session.step.with_marks(marks))


class MarkNamed(BaseModel):
    do: Literal["name"]
    name: str = Field(max_length=200)

    def apply(self, service: Service, session: Session) -> None:
        step = session.step
        picks = service.select(step.picture, Selector.chosen, step.picture.size, self.name, (), ())
        session.advance(step.with_marks(step.load_marks().with_picks(picks)))


class Restore(Stroke):
    do: Literal["restore"]

    def apply(self, service: Service, session: Session) -> None:
        step = session.step
        if not (where := self.drawn(step.picture.size) & step.picture.load().changed).any():
            raise EraseError("Nothing was erased there, so there is nothing to bring back.")
        session.advance(replace(step, picture=step.picture.patched(Patch.of(where, None)), breakdown=None))


class ChooseVariant(BaseModel):
    do: Literal["variant"]
    number: int = Field(ge=0)

    def apply(self, service: Service, session: Session) -> None:
        if self.number >= len(session.step.erasure.variants):
            raise EraseError("There is no such fill to choose.")
        session.advance(session.step.with_variant(self.number))


class Erase(BaseModel):
    """All three change the settings. "again" repeats the last erase with the next seed."""

    do: Literal["settings", "erase", "again"]
    settings: dict[str, Any] = {}

    def apply(self, service: Service, session: Session) -> None:
        step, settings = session.step, session.settings.updated(self.settings, service.eraser)
        if self.do != "settings":
            source, wanted = step, settings
            if self.do == "again":  # the next seed becomes the session's only when its result is shown
                source = step.erasure.source
                wanted = replace(settings, seed=(settings.seed + 1) % (MAX_SEED + 1))
            job = erasing.job_for(service, source, wanted, session.trained)
            session.cancel()
            session.job = job
        session.settings = settings


class MakeLink(BaseModel):
    do: Literal["share"]
    key: str = Field(pattern="^[0-9a-f]{32}$")
    picture: str
    everything: bool

    def apply(self, service: Service, session: Session) -> None:
        service.files.run(downloads.share, service, session.showing(self.picture), self.key, self.everything)


class Press(BaseModel):
    do: Literal["undo", "redo", "clear", "look", "cancel", "finish"]

    def apply(self, service: Service, session: Session) -> None:
        step = session.step
        match self.do:
            case "undo":
                session.undo()
            case "redo":
                session.redo()
            case "cancel":
                session.cancel()
            case "clear" if step.marks:
                session.advance(step.without_marks())
            case "finish" if session.job:
                erasing.finish_signal(service, session.job).touch()
            case "look" if not step.breakdown:
                erasing.check_marks(step)
                task = service.models.run(lambda: service.runner.analyse(step.load_task()))
                session.past[-1] = step.with_scene(task.scene, task.analysis)


Action = (
    Open | Mark | MarkNamed | Restore | ChooseVariant | Erase | MakeLink | Press | CorrectPlace | CorrectTag
)
ACTION: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="do")])
