"""From what a person points at, circles or names to the objects that they mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eraselora.analyse.kinds import CARRIED, EVERYDAY, FURNITURE, HANDHELD, is_called, kind
from eraselora.analyse.locators.base import Found, Locator
from eraselora.imaging.loops import MOST_LOOPS, circled
from eraselora.imaging.shapes import Box, area, grow, hull, overlap, pieces, share, solid
from eraselora.values.errors import EraseError, NothingToRemove
from eraselora.values.scene import Instance, Mask, Pixels, union
from eraselora.values.sizes import Size, resize_mask, size_of

MARGIN = 0.004  # of the photo's longer side: SAM 2 cuts close
SCENERY = 0.4  # of the photo; a click on anything larger is meant for something on it
SMALLER = 0.75  # a part, in the area of the whole
INSIDE = 0.8  # of an object, for a loop to have circled it
FILLS_LOOP = 0.15  # less, and the loop is taken whole
SLACK = 16  # a loop passes this part of its width outside its object
FITS_BOX = 0.6  # the overlap of a box and an object's own

Point = tuple[int, int]
Corners = tuple[int, int, int, int]


class Detection(NamedTuple):
    name: str
    box: Box
    area: int  # pixels


@dataclass(frozen=True, eq=False)
class Pick:
    """An object that was selected. Each further click on it selects the next of its smaller `parts`."""

    object: Instance
    parts: Sequence[Instance] = ()
    owner: "Pick | None" = None  # the person who wears or holds it


def with_margin(mask: Mask, size: tuple[int, int]) -> Mask:
    return resize_mask(grow(mask, MARGIN * max(mask.shape)), size)


@dataclass(frozen=True, eq=False)
class Selector:
    """Finds objects in one photo. The photo and every mask have the proxy's size."""

    locator: Locator
    photo: Pixels

    def objects(self) -> list[Found]:
        """Those that are surely there, the largest first."""
        found = self.locator.survey(self.photo) or self.locator.find(self.photo, EVERYDAY)
        sure = (each for each in found if each.confidence >= self.locator.trusted)
        return sorted(sure, key=lambda each: -area(each.mask))

    def names(self) -> list[str]:
        return list(dict.fromkeys(each.tag for each in self.objects()))

    def detections(self, size: Size) -> list[Detection]:
        """The objects, in the pixels of a photo of that size."""
        scale = np.divide(size, size_of(self.photo)).tolist()
        return [
            Detection(
                each.tag, Box.around(each.mask).scaled(*scale), round(area(each.mask) * math.prod(scale))
            )
            for each in self.objects()
        ]

    def chosen(self, size: Size, names: str, points: Sequence[Point], boxes: Sequence[Corners]) -> list[Pick]:
        """All that is named, pointed at or boxed, in the pixels of a photo of that size."""
        scale, objects = np.divide(size_of(self.photo), size).tolist(), []
        for x, y in points:
            if not (0 <= x < size[0] and 0 <= y < size[1]):
                raise EraseError(
                    f"The point {x},{y} lies outside the upright photo, of {size[0]} x {size[1]}."
                )
            if not (chain := self.at(int(x * scale[0]), int(y * scale[1]))):
                raise EraseError(f"No object was found at {x},{y}; try its middle, or a box.")
            objects.append(chain[0])
        for corners in boxes:
            if min((box := Box(*corners).padded(0, size)).size) <= 0:
                raise EraseError(
                    f"The box {','.join(map(str, corners))} holds nothing of the upright photo, of "
                    f"{size[0]} x {size[1]}; give its left, top, right and bottom."
                )
            objects.append(self.boxed(box.scaled(*scale)))
        if names or not objects:
            try:
                objects += self.named(names)
            except NothingToRemove:
                if not objects:
                    raise
        return self._with_belongings([Pick(each) for each in objects])

    def clicked(self, x: int, y: int) -> list[Pick]:
        chain = self.at(x, y)
        return self._with_belongings([Pick(chain[0], chain[1:])] if chain else [])

    def looped(self, line: Mask) -> list[Pick]:
        inside = self.inside(line)
        return self._with_belongings([Pick(inside)] if inside else [])

    def _with_belongings(self, picks: list[Pick]) -> list[Pick]:
        return picks + [Pick(thing, owner=pick) for pick in picks for thing in self.belongings(pick.object)]

    def named(self, names: str) -> list[Instance]:
        """Every object that goes by one of those names, as in "person, dog"."""
        tags, surveyed = self.locator.check_names(names), self.locator.survey(self.photo)
        found = [each for each in surveyed if any(is_called(each.tag, tag) for tag in tags)]
        found += [
            each for each in self.locator.find(self.photo, tags) if each.confidence >= self.locator.trusted
        ]
        if not found:
            others = f"; it has {', '.join(there)}" if (there := self.names()) else ""
            raise NothingToRemove(f"No {' or '.join(tags)} was found in the photo{others}.")
        return [Instance(each.tag, each.mask) for each in found]

    def boxed(self, box: Box) -> Instance:
        """The detected object that fits the box best. If none does, the whole box, as for a caption."""
        whole = box.as_mask(size := size_of(self.photo))

        def fit(found: Found) -> float:
            return overlap(Box.around(found.mask).as_mask(size), whole)

        found = self.locator.survey(self.photo) or self.objects()  # the box vouches for a doubtful one
        held = [each for each in found if share(each.mask, whole) > INSIDE]
        if held and fit(best := max(held, key=fit)) > FITS_BOX:
            return Instance(best.tag, best.mask)
        return Instance("", whole)

    def at(self, x: int, y: int) -> list[Instance]:
        """The whole object at a point, and then its smaller parts."""
        outlined = sorted(
            map(solid, self.locator.segmenter.candidates(self.photo, x, y)), key=area, reverse=True
        )
        options = [*self._detected_at(x, y, outlined[0]), *(Instance("", each) for each in outlined)]
        chain: list[Instance] = []
        for option in [each for each in options if each.mask.mean() < SCENERY] or options[-1:]:
            if option.mask.any() and (not chain or area(option.mask) < SMALLER * area(chain[-1].mask)):
                chain.append(option)
        return chain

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
        found = self.locator.survey(self.photo)
        if (
            any(overlap(each.mask, line) > 0.5 for each in found)
            or (loop := circled(self.photo, line)) is None
        ):
            return None
        box = Box.around(loop & ~line)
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
        """What a person wears or holds, and would leave floating."""
        if kind(owner.tag) != "person":
            return []
        found = self.locator.survey(self.photo)
        people = [
            each.mask for each in found if kind(each.tag) == "person" and overlap(each.mask, owner.mask) < 0.5
        ]
        outline, reach = hull(owner.mask), 0.04 * math.sqrt(area(owner.mask))

        def belongs(thing: Found) -> bool:
            if kind(thing.tag) not in CARRIED and not (
                kind(thing.tag) in HANDHELD and share(thing.mask, outline) > 0.5
            ):
                return False
            around = grow(thing.mask, 2 + reach)
            return area(around & owner.mask) > max((area(around & each) for each in people), default=0)

        return [Instance(each.tag, each.mask) for each in found if belongs(each)]
