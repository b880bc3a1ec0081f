"""All that a visitor can do, as the page sends it. An action that is refused changes nothing."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from eraselora import EraseError
from eraselora.analyse.selection import Selector
from eraselora.imaging.shapes import Box
from eraselora.ui.editor import downloads, erasing, opening
from eraselora.ui.editor.corrections import CorrectPlace, CorrectTag, picked
from eraselora.ui.editor.service import Service
from eraselora.ui.sessions.marks import Marks, Stroke
from eraselora.ui.sessions.picture import Patch, Picture
from eraselora.ui.sessions.session import Session
from eraselora.ui.sessions.steps import Step
from eraselora.values.examples import EXAMPLES, example_files
from eraselora.values.sizes import fitted

LEAST_OUTLINED = 64  # pixels of the proxy. The segmenter is too coarse for a smaller loop, so it goes whole


class Open(BaseModel):
    """An example is marked already, and is erased at once."""

    do: Literal["example", "open"]
    name: str = ""
    share: str = ""

    def apply(self, service: Service, session: Session) -> None:
        if self.do == "open":
            return opening.open_share(service, session, service.files.run(service.store.open, self.share))
        if self.name not in EXAMPLES:
            raise EraseError(f"There is no such example; choose from {', '.join(EXAMPLES)}.")
        photo, mask = ((path.read_bytes(), path.name) for path in example_files(self.name))
        session.open(opening.with_mask(opening.photo_step(service, *photo), *mask))
        erasing.start(service, session, session.step, session.settings)


class Mark(Stroke):
    """A tap selects a thing or takes it off. A brush paints, unless it goes around something."""

    do: Literal["select", "brush", "unmark"]
    amends: bool = False  # it changes the marks of the erase that is shown, and does not begin another

    def apply(self, service: Service, session: Session) -> None:
        step = session.step.subject if self.amends else session.step
        marked = step.with_marks(self._changed(service, step.picture, step.load_marks()))
        (session.amend if self.amends else session.advance)(marked)

    def _changed(self, service: Service, picture: Picture, marks: Marks) -> Marks:
        if self.do == "unmark":
            return marks.without(self.drawn(picture.size))
        if self.do == "select":
            return marks.tapped(self) or marks.with_picks(picked(service, picture, self))
        if not self.is_loop:
            return marks.with_paint(self.drawn(picture.size))
        inner = self.enclosed(small := fitted(picture.size))
        if max(Box.around(inner).size) < LEAST_OUTLINED and small != picture.size:
            return marks.with_paint(self.enclosed(picture.size))
        if not inner.any():
            raise EraseError("That is beside the photo.")
        return marks.with_picks(service.select(picture, Selector.looped, inner, inner | self.drawn(small)))


class MarkNamed(BaseModel):
    do: Literal["name"]
    name: str = Field(max_length=200)

    def apply(self, service: Service, session: Session) -> None:
        step = session.step
        picks = service.select(step.picture, Selector.chosen, step.picture.size, self.name, (), ())
        session.advance(step.with_marks(step.load_marks().with_picks(picks), self.name))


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
    """Each takes the page's settings. A new seed becomes the session's only when its result is shown."""

    do: Literal["settings", "erase", "again", "redo part"]
    settings: dict[str, Any] = {}

    def apply(self, service: Service, session: Session) -> None:
        step, settings = session.step, session.settings.updated(self.settings, service.eraser)
        match self.do:
            case "erase":
                erasing.start(service, session, step, settings)
            case "again":
                source, keeping = step.erasure.source, partial(Step.with_edits_of, other=step)
                erasing.start(service, session, source, settings.with_next_seed(), keeping)
            case "redo part":
                if not (part := step.doubtful()).any():
                    raise EraseError("No doubtful part is left; paint over whatever you want redone.")
                source = step.with_marks(step.load_marks().with_paint(part))
                erasing.start(service, session, source, settings.with_next_seed())
        session.settings = settings


class Vary(BaseModel):
    """The last erase again, with one thing changed. The settings stay as they are."""

    do: Literal["train", "without exclusion"]

    def apply(self, service: Service, session: Session) -> None:
        step, erased = session.step, session.step.erasure

        def set_beside(other: Step) -> Step:
            erased.unexcluded = other
            return step

        if self.do == "train":
            settings = erased.settings.with_changes(adapt_layout=True)
            erasing.start(service, session, erased.source, settings, partial(Step.with_edits_of, other=step))
        else:
            erasing.start(
                service, session, erased.source, erased.settings.with_changes(exclusion=False), set_beside
            )


class MakeLink(BaseModel):
    do: Literal["share"]
    key: str = Field(pattern="^[0-9a-f]{32}$")
    picture: str
    everything: bool

    def apply(self, service: Service, session: Session) -> None:
        service.files.run(downloads.share, service, session.showing(self.picture), self.key, self.everything)


class Press(BaseModel):
    do: Literal["undo", "redo", "clear", "invert", "look", "cancel", "finish"]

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
            case "invert":
                session.advance(step.with_marks(Marks(~step.load_marks().mask)))
            case "finish" if session.job:
                erasing.finish_signal(service, session.job).touch()
            case "look" if not step.breakdown:
                erasing.check_marks(step)
                task = service.models.run(lambda: service.runner.analyse(step.load_task()))
                session.past[-1] = step.with_scene(task.scene, task.analysis)


Action = (
    Open
    | Mark
    | MarkNamed
    | Restore
    | ChooseVariant
    | Erase
    | Vary
    | MakeLink
    | Press
    | CorrectPlace
    | CorrectTag
)
ACTION: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="do")])
