"""All that a visitor can do, as the page sends it. An action that is refused changes nothing."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from eraselora import EraseError, Scene
from eraselora.analyse import corrections as correct
from eraselora.analyse.kinds import possible_backgrounds
from eraselora.imaging.loops import circled
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.imaging.shapes import area, grow, piece_at
from eraselora.ui import erasing, opening
from eraselora.ui.desk import Desk, Step
from eraselora.ui.marks import Marks, Pick, Stroke
from eraselora.ui.picture import Patch
from eraselora.ui.shares import ShareStore
from eraselora.ui.studio import Studio
from eraselora.values.examples import EXAMPLES, example_files
from eraselora.values.scene import Instance, Mask, Pixels
from eraselora.values.settings import MAX_SEED
from eraselora.values.tags import MAX_BACKGROUNDS, read_tags

ADDED_TAG = "marked object"


@dataclass(frozen=True)
class Hands:
    """What an action works with. What it adds to `said` is shown to the visitor."""

    desk: Desk
    studio: Studio
    store: ShareStore
    said: list[str]

    @property
    def small(self) -> Pixels:
        return proxy(self.desk.step.picture.load().pixels)

    def mark(self, marks: Marks, step: Step | None = None) -> None:
        self.desk.advance((step or self.desk.step).with_marks(marks, self.desk.shelf))

    def scene(self) -> Scene:
        if (scene := self.desk.step.subject.load_work().scene) is None:
            raise EraseError('There is no breakdown yet; press "See the breakdown first".')
        return scene

    def correct(self, scene: Scene, *corrections: correct.Correction) -> None:
        """After an erase, this goes back to the marks that it ran on."""
        step, shelf = self.desk.step.subject, self.desk.shelf
        settled = bool(step.breakdown and step.breakdown.settled)
        step = step.with_scene(correct.corrected(scene, corrections), shelf, settled=settled)
        self.desk.advance(replace(step, corrections=step.corrections + tuple(map(shelf.keep, corrections))))


class OpenExample(BaseModel):
    do: Literal["example"]
    name: str

    def apply(self, hands: Hands) -> None:
        if self.name not in EXAMPLES:
            raise EraseError(f"There is no such example; choose from {', '.join(EXAMPLES)}.")
        photo, mask = example_files(self.name)
        step = opening.photo_step(hands.desk, photo.read_bytes(), photo.name)
        hands.desk.advance(opening.with_mask(hands.desk, step, mask.read_bytes(), mask.name))


class OpenShare(BaseModel):
    do: Literal["open"]
    share: str

    def apply(self, hands: Hands) -> None:
        opening.open_share(hands.desk, hands.studio, hands.store.open(self.share))


class Brush(Stroke):
    do: Literal["brush"]

    def apply(self, hands: Hands) -> None:
        marks, small = hands.desk.step.load_marks(), hands.small
        line = self.drawn(size_of(small))
        if circled(small, line) is not None and (picks := hands.studio.cpu.pick_inside(small, line)):
            hands.mark(marks.with_picks(picks))
        else:
            hands.mark(marks.with_paint(self.drawn(hands.desk.step.picture.size)))


class Unmark(Stroke):
    do: Literal["unmark"]

    def apply(self, hands: Hands) -> None:
        hands.mark(hands.desk.step.load_marks().rubbed(self.drawn(hands.desk.step.picture.size)))


class Select(Stroke):
    do: Literal["select"]

    def apply(self, hands: Hands) -> None:
        marks = hands.desk.step.load_marks()
        hands.mark(marks.clicked(self) or marks.with_picks(_picked(hands, hands.small, self)))


class SelectNamed(BaseModel):
    do: Literal["name"]
    name: str = Field(max_length=200)

    def apply(self, hands: Hands) -> None:
        picks = hands.studio.cpu.pick(hands.small, hands.desk.step.picture.size, self.name)
        hands.mark(hands.desk.step.load_marks().with_picks(picks))


class Restore(Stroke):
    do: Literal["restore"]

    def apply(self, hands: Hands) -> None:
        step = hands.desk.step
        if not (where := self.drawn(step.picture.size) & step.picture.load().changed).any():
            raise EraseError("Nothing was erased there, so there is nothing to bring back.")
        patch = hands.desk.shelf.keep(Patch(where, None))
        hands.desk.advance(replace(step, picture=step.picture.patched(patch), breakdown=None))


class ChooseVariant(BaseModel):
    do: Literal["variant"]
    number: int = Field(ge=0)

    def apply(self, hands: Hands) -> None:
        step = hands.desk.step
        if not step.erased or self.number >= len(variants := step.erased.variants):
            raise EraseError("There is no such fill to choose.")
        patches = tuple(variants[self.number] if each in variants else each for each in step.picture.patches)
        hands.desk.advance(replace(step, picture=replace(step.picture, patches=patches), breakdown=None))


class Erase(BaseModel):
    """`settings` changes the desk's; "again" repeats the last erase with the next seed."""

    do: Literal["settings", "erase", "again"]
    settings: dict[str, Any] = {}

    def apply(self, hands: Hands) -> None:
        desk, step = hands.desk, hands.desk.step
        choices = desk.choices.changed(self.settings)
        if self.do == "again":
            step, choices = step.erasure.source, replace(choices, seed=(choices.seed + 1) % (MAX_SEED + 1))
        if self.do != "settings":
            erasing.begin(desk, hands.studio, step, choices)
        desk.choices = choices


class Press(BaseModel):
    do: Literal["undo", "redo", "clear", "look", "cancel", "finish"]

    def apply(self, hands: Hands) -> None:
        desk, step = hands.desk, hands.desk.step
        match self.do:
            case "undo":
                desk.undo()
            case "redo":
                desk.redo()
            case "cancel":
                desk.stop()
            case "clear" if step.marks:
                hands.mark(Marks.none(step.picture.size), replace(step, corrections=()))
            case "finish" if desk.job:
                hands.studio.finish_now(desk.job.key)
            case "look" if not step.breakdown:
                erasing.check_marks(step)
                work = hands.studio.break_down(step.load_work())
                assert work.scene is not None
                desk.past[-1] = step.with_scene(work.scene, desk.shelf, settled=work.settled)


class CorrectPlace(Stroke):
    """A click switches what is there, and a stroke or a loop adds its area."""

    do: Literal["non-target", "shadow"]

    def apply(self, hands: Hands) -> None:
        scene = hands.scene()
        small = proxy(scene.photo.rgb)
        x, y = self.start(size := size_of(small))
        correction = self._switched(scene, x, y, size) if len(self.points) == 1 else None
        if correction is None:
            region = self._region(hands, small)
            is_shadow = self.do == "shadow"
            correction = (
                correct.MarkShadow(grow(region, 2), True)
                if is_shadow
                else correct.Exclude(Instance(ADDED_TAG, region))
            )
        hands.correct(scene, correction)

    def _switched(self, scene: Scene, x: int, y: int, size: tuple[int, int]) -> correct.Correction | None:
        if self.do == "non-target":
            under = [each.mask for each in scene.excluded if resize_mask(each.mask, size)[y, x]]
            return correct.Release(min(under, key=area)) if under else None
        for shadow, is_shadow in ((scene.shadow, False), (scene.doubtful_shadow, True)):
            if shadow is not None and shadow[y, x]:
                return correct.MarkShadow(piece_at(shadow, x, y), is_shadow)
        return None

    def _region(self, hands: Hands, small: Pixels) -> Mask:
        if len(self.points) == 1:
            return _picked(hands, small, self)[0].object.mask
        loop = circled(small, line := self.drawn(size_of(small)))
        return line if loop is None else loop


class CorrectTag(BaseModel):
    do: Literal["switch", "release", "erase too", "background", "accept shadow"]
    text: str = Field("", max_length=2000)

    def apply(self, hands: Hands) -> None:
        scene = hands.scene()
        objects, surfaces = [each for each in scene.excluded if each.tag == self.text], tuple(scene.surfaces)
        match self.do:
            case "accept shadow" if scene.doubtful_shadow is not None:
                hands.correct(scene, correct.MarkShadow(scene.doubtful_shadow, True))
            case "erase too" if objects:
                step = hands.desk.step.subject
                hands.mark(step.load_marks().with_picks(map(Pick, objects)), step)
            case "release" if objects:
                naming = correct.NameBackground((*scene.background, self.text), (*surfaces, *objects))
                is_named = self.text in naming.apply(scene).background
                hands.correct(scene, *(correct.Release(each.mask) for each in objects), *[naming] * is_named)
            case "switch":
                hands.correct(scene, correct.NameBackground(_switched(scene, self.text), surfaces))
            case "background":
                typed = read_tags([self.text], MAX_BACKGROUNDS, hands.said.append)
                typed = possible_backgrounds(typed, scene.target, hands.said.append)
                hands.correct(scene, correct.NameBackground((*scene.background, *typed), surfaces))
            case _:
                raise EraseError("That is no longer in the breakdown.")


def _switched(scene: Scene, tag: str) -> tuple[str, ...]:
    off = {each.tag for each in scene.switched_off} ^ {tag}
    located = [each.tag for each in scene.surfaces]
    if located and off >= set(located):
        raise EraseError("The gap has to be filled from something; leave one surface on.")
    return tuple(each for each in (*scene.background, *located) if each not in off)


def _picked(hands: Hands, small: Pixels, click: Stroke) -> list[Pick]:
    if not (picks := hands.studio.cpu.pick_at(small, *click.start(size_of(small)))):
        raise EraseError("No object was found there; try its middle, or brush it.")
    return picks


Action = (
    OpenExample | OpenShare | Brush | Unmark | Select | SelectNamed | Restore | ChooseVariant | Erase | Press
    | CorrectPlace | CorrectTag
)  # fmt: skip
ACTION: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="do")])
