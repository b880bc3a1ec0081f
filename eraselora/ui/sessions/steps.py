"""One state of a visitor's work. A step never changes, so histories can share it, and undo is a step back."""

import threading
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from eraselora import Adapter, EraseError, Scene
from eraselora.analyse.corrections import Correction, Spare, corrected, outlasts
from eraselora.imaging.overlays import additions, labels, tag_colours
from eraselora.imaging.shapes import share
from eraselora.ui.running.stages import Analysis, Task
from eraselora.ui.sessions.marks import Marks
from eraselora.ui.sessions.picture import Patch, Picture
from eraselora.ui.sessions.storage import Stored
from eraselora.ui.settings import Settings
from eraselora.values.scene import Mask, Photo
from eraselora.values.settings import short_name
from eraselora.values.verdict import Verdict

MENDS = 0.7  # if this much of the marks lies in the last fill, they ask for that part again


@dataclass(frozen=True, eq=False)
class Breakdown:
    scene: Stored[Scene]  # without its photo
    analysis: Analysis
    card: dict[str, Any]  # what the page says of it


@dataclass(eq=False)
class Erasure:
    """One erase. The page shows it once its best fill is pasted, and the others are added after that."""

    ran_on: "Step"
    settings: Settings
    variants: list[Stored[Patch]]
    verdicts: list[Verdict]  # one for each variant, including those still to come
    models: dict[str, str]
    notes: list[str]
    adapter: Stored[Adapter] | None = None  # that it was sampled through
    can_retrain: bool = True  # false if that adapter came from another erase, or was cut short
    losses: list[dict[str, float]] = field(default_factory=list)
    charts: str = ""
    stand_in: bool = False  # it is only the draft, because the GPU call failed
    unexcluded: "Step | None" = None  # the same erase without exclusion, to compare it with

    named: threading.Event = field(default_factory=threading.Event)  # its breakdown is complete

    @property
    def source(self) -> "Step":
        """The step that it ran on. This waits for the background tags, which may come after the result."""
        self.named.wait()
        return self.ran_on

    def filled(self) -> Mask:
        """With the fill that it mended, if it did."""
        source, patch = self.ran_on, self.variants[0].get()
        mask = source.erasure.filled() if source.mends else np.zeros(source.picture.size[::-1], bool)
        mask[patch.box.slices] |= patch.where
        return mask

    def picture(self, variant: Stored[Patch]) -> Picture:
        return replace(self.ran_on.picture, patches=(*self.ran_on.picture.patches, variant))


@dataclass(frozen=True, eq=False)
class Step:
    picture: Picture
    marks: Stored[Marks] | None = None
    belongings: tuple[str, ...] = ()  # the names of what is worn or held, among the marks
    named: tuple[str, ...] = ()  # the names that made some of the marks
    mends: bool = False  # the marks lie in the last fill
    breakdown: Breakdown | None = None  # of these marks
    corrections: tuple[Stored[Correction], ...] = ()  # they are about the photo, and outlast marks and erases
    erased: Erasure | None = None  # the last erase in the picture

    @property
    def subject(self) -> "Step":
        """The step whose marks and breakdown the page shows: after an erase, the one that it ran on."""
        return self.erased.ran_on if self.erased and not self.marks else self

    def whole_subject(self) -> "Step":
        """The same, once its background tags have come."""
        return self if self.subject is self else self.erasure.source

    @property
    def erasure(self) -> Erasure:
        if self.erased is None:
            raise EraseError("There is no result yet; erase something first.")
        return self.erased

    @property
    def variant(self) -> int:
        """Which of the last erase's fills the picture shows."""
        return [each in self.picture.patches for each in self.erasure.variants].index(True)

    @property
    def models(self) -> dict[str, str]:
        """What made the fill that is shown."""
        erased, variant = self.erasure, self.variant
        return erased.models | ({"chosen instead": erased.verdicts[variant].origin} if variant else {})

    def files(self) -> set[Stored[Any]]:
        erased = [*self.erased.variants, self.erased.adapter] if self.erased else []
        parts = self.picture.file, *self.picture.patches, self.marks, self.breakdown and self.breakdown.scene
        compared = self.erased.unexcluded.files() if self.erased and self.erased.unexcluded else ()
        return {each for each in (*parts, *erased, *compared) if each}

    def doubtful(self) -> Mask:
        """What the verdict doubts of the fill that is shown."""
        mask = np.zeros(self.picture.size[::-1], bool)
        for left, top, right, bottom in self.erasure.verdicts[self.variant].doubtful:
            mask[top:bottom, left:right] = True
        return mask & self.erasure.filled() & self.picture.load().changed

    def load_marks(self) -> Marks:
        return self.marks.get() if self.marks else Marks.none(self.picture.size)

    def load_scene(self) -> Scene:
        """Its photo is empty."""
        if self.breakdown is None:
            raise EraseError('There is no breakdown yet; press "Breakdown".')
        return self.breakdown.scene.get()

    def load_task(self) -> Task:
        shown, marks = self.picture.load(), self.load_marks()
        photo = Photo(shown.pixels, alpha=shown.alpha, wraps=shown.original.wraps)
        spare = [] if marks.small_spared is None else [Spare(marks.small_spared)]
        corrections = (*spare, *(each.get() for each in self.corrections))
        if self.breakdown:
            return Task(replace(self.load_scene(), photo=photo), self.breakdown.analysis, corrections)
        if not self.mends:
            return Task(Scene(photo, marks.mask), "none", corrections)
        # A part that is redone keeps the breakdown of its erase, so that the target's kind stays excluded.
        scene = replace(self.erasure.source.load_scene(), photo=photo, mask=marks.mask, notes=[])
        scene = replace(scene, completion=None, shadow=None, doubtful_shadow=None, held=[], replay=None)
        return Task(corrected(scene, spare), "final", corrections)

    def with_marks(self, marks: Marks, *names: str) -> Self:
        if not marks.mask.any():
            return replace(self, marks=None, belongings=(), named=(), mends=False, breakdown=None)
        return replace(
            self,
            marks=self.picture.storage.store(replace(marks)),  # a copy, without what it has cached
            belongings=tuple(dict.fromkeys(pick.object.tag for pick in marks.picks if pick.owner)),
            named=(*self.named, *names),
            mends=bool(self.erased and share(marks.mask, self.erased.filled()) > MENDS),
            breakdown=None,
        )

    def with_edits_of(self, other: "Step") -> Self:
        """With what was restored and marked since the other's erase, of which this is another try."""
        restores = other.picture.patches[len(self.picture.patches) :]
        step = replace(self, picture=replace(self.picture, patches=self.picture.patches + restores))
        if not other.marks:
            return step
        return replace(step, corrections=other.corrections).with_marks(other.load_marks(), *other.named)

    def without_marks(self) -> Self:
        """Once they are erased or cleared. Corrections that were about them go too."""
        mask = self.load_marks().mask
        lasting = tuple(each for each in self.corrections if outlasts(each.get(), mask))
        return type(self)(self.picture, corrections=lasting, erased=self.erased)

    def with_scene(self, scene: Scene, analysis: Analysis, *corrections: Correction) -> Self:
        """With that breakdown, and with the corrections that have just been made to it."""
        store, bare = self.picture.storage.store, replace(scene, photo=Photo(scene.photo.rgb[:0]))
        breakdown = Breakdown(store(bare), analysis, _card(scene) | {"target": scene.target or self.named})
        return replace(self, breakdown=breakdown, corrections=(*self.corrections, *map(store, corrections)))

    def with_variant(self, number: int) -> Self:
        variants = self.erasure.variants
        patches = tuple(variants[number] if each in variants else each for each in self.picture.patches)
        return replace(self, picture=replace(self.picture, patches=patches), breakdown=None)


def _card(scene: Scene) -> dict[str, Any]:
    located, off = [each.tag for each in scene.surfaces], {each.tag for each in scene.switched_off}
    return {name: getattr(scene, name) for name in ("dropped", "notes", "models", "transcript")} | {
        "non_targets": Counter(each.tag for each in scene.excluded).most_common(),
        "background": [
            {"tag": tag, "colour": colour, "on": tag not in off, "located": tag in located}
            for tag, colour in tag_colours(scene).items()
        ],
        "named_by": {tag: short_name(model) for tag, model in scene.named_by.items()},
        "held": list(dict.fromkeys(each.tag for each in scene.held)),
        "labels": [each._asdict() for each in labels(scene)],
        "additions": [group for _, group in additions(scene)],
    }
