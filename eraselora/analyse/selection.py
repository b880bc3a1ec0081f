"""From what a person points at, circles or names to the objects that they mean."""

import math
from dataclasses import dataclass

from eraselora.analyse.kinds import CARRIED, FURNITURE, HANDHELD, is_called, kind
from eraselora.analyse.locators.base import Found, Locator
from eraselora.imaging.loops import MOST_LOOPS, circled
from eraselora.imaging.resize import resize_mask, size_of
from eraselora.imaging.shapes import Box, area, grow, hull, overlap, pieces, share, solid
from eraselora.values.errors import EraseError
from eraselora.values.scene import Instance, Mask, Pixels, union
from eraselora.values.tags import clean_tag

MARGIN = 0.004  # of the photo's longer side: SAM 2 cuts close
SCENERY = 0.4  # of the photo; a click on anything larger is meant for something on it
SMALLER = 0.75  # a part, in the area of the whole
INSIDE = 0.8  # of an object, for a loop to have circled it
FILLS_LOOP = 0.15  # less, and the loop is taken whole
SLACK = 16  # a loop passes this part of its width outside its object


def with_margin(mask: Mask, size: tuple[int, int]) -> Mask:
    return resize_mask(grow(mask, MARGIN * max(mask.shape)), size)


@dataclass(frozen=True, eq=False)
class Selector:
    """On one photo, at the size of the analysis."""

    locator: Locator
    photo: Pixels

    def names(self) -> list[str]:
        """Of the kinds that are surely there, the largest first."""
        sure = (each for each in self.locator.survey(self.photo) if each.confidence >= self.locator.trusted)
        return list(dict.fromkeys(each.tag for each in sorted(sure, key=lambda each: -area(each.mask))))

    def named(self, name: str) -> list[Instance]:
        if not (tag := clean_tag(name)):
            raise EraseError("Name what to remove, such as person.")
        found = [each for each in self.locator.survey(self.photo) if is_called(each.tag, tag)]
        found += [
            each for each in self.locator.find(self.photo, [tag]) if each.confidence >= self.locator.trusted
        ]
        if not found:
            names = self.names()
            hint = f"it has {', '.join(names)}" if names else "mark it with a mask or the brush"
            raise EraseError(f"No {tag} was found in the photo; {hint}.")
        return [Instance(each.tag, each.mask) for each in found]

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
