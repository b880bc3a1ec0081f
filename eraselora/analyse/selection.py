"""From what a person points at, circles or names to the objects that they mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator, FiniteFloat, TypeAdapter, ValidationError

from eraselora.analyse.belongings import belongings
from eraselora.analyse.distractions import THIN, find_distractions
from eraselora.analyse.kinds import FURNITURE, kind
from eraselora.analyse.locators.base import Found, Locator
from eraselora.analyse.naming import NameFinder, read_names
from eraselora.imaging.loops import MOST_LOOPS, circled
from eraselora.imaging.shapes import Box, area, grow, overlap, pieces, share, solid
from eraselora.values.errors import EraseError, NothingToRemove
from eraselora.values.scene import Instance, Mask, Pixels, union
from eraselora.values.sizes import Size, resize_mask, size_of

MARGIN = 0.004  # of the photo's longer side: SAM 2 cuts close
SCENERY = 0.4  # of the photo; a click on anything larger is meant for something on it
INSIDE = 0.8  # of an object, for a loop to have circled it
FILLS_LOOP = 0.15  # less, and the loop is taken whole
SLACK = 16  # a loop passes this part of its width outside its object
FITS_BOX = 0.6  # the overlap of a box and an object's own

Point = tuple[int, int]
Corners = tuple[int, int, int, int]
Places = tuple[list[Point], list[Corners], list[Point]]  # points, boxes, and points to keep
_Pixel = Annotated[FiniteFloat, AfterValidator(int)]
_Points = list[tuple[_Pixel, _Pixel]]
_Boxes = list[tuple[_Pixel, _Pixel, _Pixel, _Pixel]]
_PLACES: TypeAdapter[Places] = TypeAdapter(tuple[_Points, _Boxes, _Points])


class Detection(NamedTuple):
    name: str
    box: Box
    area: int  # pixels


@dataclass(frozen=True, eq=False)
class Pick:
    """An object that was selected."""

    object: Instance
    owner: "Pick | None" = None  # the person who wears or holds it


def read_places(points: object, boxes: object, keep: object) -> Places:
    try:
        return _PLACES.validate_python(tuple([] if each is None else each for each in (points, boxes, keep)))
    except ValidationError:
        raise EraseError("Points are [[x, y]] and boxes [[left, top, right, bottom]], in pixels.") from None


def with_margin(mask: Mask, size: Size) -> Mask:
    return resize_mask(grow(mask, MARGIN * max(mask.shape)), size)


def mask_of(picks: Sequence[Pick], size: Size) -> Mask:
    """What is erased for those picks, at that size."""
    nothing = np.zeros_like(picks[0].object.mask)
    thin, outlined = (
        union([nothing, *(pick.object.mask for pick in picks if (pick.object.tag in THIN) == is_thin)])
        for is_thin in (True, False)
    )
    return resize_mask(grow(outlined, MARGIN * max(nothing.shape)) | thin, size)


@dataclass(frozen=True, eq=False)
class Selector:
    """Finds objects in one photo. The photo and every mask have the proxy's size."""

    finder: NameFinder
    photo: Pixels

    @property
    def locator(self) -> Locator:
        return self.finder.locator

    def objects(self) -> list[Found]:
        """Those that are surely there, the largest first."""
        sure = (
            each for each in self.finder.everything(self.photo) if each.confidence >= self.locator.trusted
        )
        return sorted(sure, key=lambda each: -area(each.mask))

    def listed(self) -> list[Instance]:
        """The objects, and then the distractions."""
        return [each.instance for each in self.objects()] + [
            Instance(name, union(masks)) for name, masks in self.distractions().items()
        ]

    def distractions(self) -> dict[str, list[Mask]]:
        return find_distractions(self.photo, self.finder.everything(self.photo), self.locator.trusted)

    def object_names(self) -> list[str]:
        return list(dict.fromkeys(each.tag for each in self.objects()))

    def names(self) -> list[str]:
        return [*self.object_names(), *self.distractions()]

    def detections(self, size: Size) -> list[Detection]:
        """In the pixels of a photo of that size."""
        scale = np.divide(size, size_of(self.photo)).tolist()
        return [
            Detection(
                each.tag, Box.around(each.mask).scaled(*scale), round(area(each.mask) * math.prod(scale))
            )
            for each in self.listed()
        ]

    def chosen(
        self,
        size: Size,
        names: str,
        points: Sequence[Point],
        boxes: Sequence[Corners],
        keep: Sequence[Point] = (),
    ) -> list[Pick]:
        """All that is named, pointed at or boxed, less what is at `keep`, in a photo of that size."""
        objects, kept = ([self._pointed_at(size, *point) for point in each] for each in (points, keep))
        for corners in boxes:
            if min((box := Box(*corners).padded(0, size)).size) <= 0:
                raise EraseError(
                    f"The box {','.join(map(str, corners))} holds nothing of the upright photo, of "
                    f"{size[0]} x {size[1]}; give its left, top, right and bottom."
                )
            objects.append(self.boxed(box.scaled(*np.divide(size_of(self.photo), size).tolist())))
        if names or not objects:
            try:
                objects += self.named(names)
            except NothingToRemove:
                if not objects:
                    raise
        if kept:
            for (x, y), one in zip(keep, kept, strict=True):
                # Or a point that just misses someone would erase them without a word.
                if not one.tag and not any(share(one.mask, each.mask) > 0.3 for each in objects):
                    raise EraseError(f"There is no object to keep at {x},{y}; give its middle.")
            spared = union(each.mask for one in kept for each in (one, *self.belongings(one)))
            objects = [
                Instance(each.tag, each.mask & ~spared) for each in objects if share(each.mask, spared) < 0.5
            ]
            if not objects:
                raise NothingToRemove("All that was found is to be kept.")
        return self._with_belongings([Pick(each) for each in objects])

    def _pointed_at(self, size: Size, x: int, y: int) -> Instance:
        if not (0 <= x < size[0] and 0 <= y < size[1]):
            raise EraseError(f"The point {x},{y} lies outside the upright photo, of {size[0]} x {size[1]}.")
        width, height = size_of(self.photo)
        if not (found := self.at(int(x * width / size[0]), int(y * height / size[1]))):
            raise EraseError(f"No object was found at {x},{y}; try its middle, or a box.")
        return found

    def clicked(self, x: int, y: int) -> list[Pick]:
        return self._with_belongings([Pick(found)] if (found := self.at(x, y)) else [])

    def looped(self, inner: Mask, outer: Mask) -> list[Pick]:
        return self._with_belongings([Pick(self._within(inner, outer))])

    def _with_belongings(self, picks: list[Pick]) -> list[Pick]:
        return picks + [Pick(thing, owner=pick) for pick in picks for thing in self.belongings(pick.object)]

    def named(self, text: str) -> list[Instance]:
        """Everything that goes by one of those names, as in "people and dogs" or "wires"."""
        if not (found := self.finder.find(self.photo, names := read_names(text))):
            others = f"; what was found: {', '.join(there)}" if (there := self.names()) else ""
            raise NothingToRemove(f"No {' or '.join(names)} could be found in the photo{others}.")
        return found

    def boxed(self, box: Box) -> Instance:
        """The detected object that fits the box best. If none does, the whole box, as for a caption."""
        whole = box.as_mask(size := size_of(self.photo))

        def fit(found: Found) -> float:
            return overlap(Box.around(found.mask).as_mask(size), whole)

        found = self.locator.survey(self.photo) or self.objects()  # the box vouches for a doubtful one
        held = [each for each in found if share(each.mask, whole) > INSIDE]
        if held and fit(best := max(held, key=fit)) > FITS_BOX:
            return best.instance
        return Instance("", whole)

    def at(self, x: int, y: int) -> Instance | None:
        """The whole object at a point."""
        outlined = sorted(
            map(solid, self.locator.segmenter.candidates(self.photo, x, y)), key=area, reverse=True
        )
        options = [*self._detected_at(x, y, outlined[0]), *(Instance("", each) for each in outlined)]
        things = [each for each in options if each.mask.mean() < SCENERY] or options[-1:]
        return next((each for each in things if each.mask.any()), None)

    def _detected_at(self, x: int, y: int, outlined: Mask) -> list[Instance]:
        """The smallest detection there. Furniture or a doubtful one yields to a small thing that is on it."""
        under = [
            each
            for each in self.locator.survey(self.photo)
            if each.mask[y, x] and kind(each.tag) != "tie"  # that is a part of its wearer
            if (each.confidence >= self.locator.trusted and kind(each.tag) not in FURNITURE)
            or area(outlined) > area(each.mask) / 4
        ]
        if not under:
            return []
        first = min(under, key=lambda each: (each.confidence < self.locator.trusted, area(each.mask)))
        twins = (
            each.mask for each in under if each.tag == first.tag and overlap(each.mask, first.mask) > 0.5
        )
        return [Instance(first.tag, union(twins))]

    def inside(self, line: Mask) -> Instance | None:
        """What the line goes around. Nothing, if it is no loop."""
        if any(overlap(each.mask, line) > 0.5 for each in self.locator.survey(self.photo)):
            return None
        return None if (loop := circled(self.photo, line)) is None else self._within(loop & ~line, loop)

    def _within(self, inner: Mask, loop: Mask) -> Instance:
        """The thing in a loop. `inner` is the loop's area without the width of its line."""
        box, found = Box.around(inner), self.locator.survey(self.photo)
        (outlined,) = self.locator.segmenter.outline(
            self.photo, [box.padded(-min(box.size) // SLACK, size_of(loop))]
        )
        held = sorted(
            (each for each in found if share(each.mask, loop) > INSIDE), key=lambda each: -area(each.mask)
        )
        meant = union(
            [
                solid(outlined) & loop,
                *(each.mask for each in held if area(each.mask) > area(held[0].mask) / 4),
            ]
        )
        return Instance(held[0].tag if held else "", meant if share(loop, meant) > FILLS_LOOP else loop)

    def without_loops(self, mask: Mask) -> Mask:
        """The mask, of any size, with what each loop in it goes around in that loop's place."""
        for line in pieces(resize_mask(mask, size_of(self.photo)), MOST_LOOPS):
            if meant := self.inside(line):
                mask = mask & ~resize_mask(grow(line, 1), size_of(mask))
                mask |= with_margin(meant.mask, size_of(mask))
        return mask

    def belongings(self, owner: Instance) -> list[Instance]:
        return belongings(owner.mask, self.locator.survey(self.photo)) if kind(owner.tag) == "person" else []
