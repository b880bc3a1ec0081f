"""A person's changes to a breakdown (the paper's Fig. 20).

Each is a value, so that it can be applied again to another analysis of the same photo: the large models'
second look, or the breakdown for another object. Every mask here has the proxy's size.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from eraselora.analyse.kinds import possible_backgrounds
from eraselora.imaging.shapes import area, overlap, piece_at, share
from eraselora.values.errors import EraseError
from eraselora.values.scene import Instance, Mask, Scene, union
from eraselora.values.sizes import fitted, resize_mask, size_of
from eraselora.values.tags import MARKED, clean_tags

SAME = 0.8  # the overlap of two outlines of one object
LEAST_PART = 0.02  # of the mask's area; less is a sliver of its margin


@dataclass(frozen=True)
class Exclude:
    """This object is a non-target."""

    instance: Instance

    def apply(self, scene: Scene) -> Scene:
        if _has(scene, self.instance) or _is_marked(self.instance, scene.mask):
            return scene
        non_targets = clean_tags([*scene.non_targets, self.instance.tag])
        return replace(scene, instances=[*scene.excluded, self.instance], non_targets=non_targets)


@dataclass(frozen=True, eq=False)
class Release:
    """The object with about this outline is background. What stands in front of it is not."""

    region: Mask

    def apply(self, scene: Scene) -> Scene:
        kept = [each for each in scene.instances if overlap(each.mask, self.region) < 0.5]
        tags = {each.tag for each in kept}
        return replace(scene, instances=kept, non_targets=[tag for tag in scene.non_targets if tag in tags])


@dataclass(frozen=True)
class SwitchBackground:
    """Background tags that were added or switched on, and those that were switched off.

    Another analysis may name the same places differently, so this holds the surfaces that the person saw.
    """

    on: tuple[str, ...] = ()
    off: tuple[str, ...] = ()
    seen: tuple[Instance, ...] = ()

    def apply(self, scene: Scene) -> Scene:
        known, located = {each.tag for each in self.seen}, {each.tag for each in scene.surfaces}
        missing = [each for each in self.seen if each.tag in {*self.on, *self.off} - located]
        # They take the place of the scene's own surfaces there, so that one place has one switch.
        kept = [each for each in scene.surfaces if each.tag in known or not _lies_in(each, missing)]
        on, unwanted = [*self.on], {*self.off} | (located - {each.tag for each in kept})
        if self.off and not located - unwanted:  # nothing would be left to fill from
            missing += [each for each in self.seen if each.tag not in {*self.on, *self.off}]
            on += [each.tag for each in missing]
        tags = clean_tags(tag for tag in (*scene.background, *on) if tag not in unwanted)
        tags = possible_backgrounds(tags, scene.target)  # the target's own name would grow it back
        return replace(scene, background=tags, surfaces=kept + missing)


@dataclass(frozen=True, eq=False)
class MarkShadow:
    """These pixels are the target's shadow, or are not."""

    region: Mask
    is_shadow: bool

    def apply(self, scene: Scene) -> Scene:
        shadow, doubtful = (_or_empty(each, scene) for each in (scene.shadow, scene.doubtful_shadow))
        shadow = shadow | self.region if self.is_shadow else shadow & ~self.region
        spared = _without(scene.spared, self.region) if self.is_shadow else scene.spared
        return replace(scene, shadow=shadow, doubtful_shadow=doubtful & ~self.region, spared=spared)


@dataclass(frozen=True, eq=False)
class Spare:
    """These pixels were unmarked, so they stay. A part of the target among them is not copied from."""

    region: Mask

    def apply(self, scene: Scene) -> Scene:
        part = _or_empty(scene.completion, scene) & self.region
        if part.mean() > LEAST_PART * scene.mask.mean():
            scene = Exclude(Instance(MARKED, part)).apply(scene)
        return replace(
            scene,
            completion=_without(scene.completion, self.region),
            shadow=_without(scene.shadow, self.region),
            doubtful_shadow=_without(scene.doubtful_shadow, self.region),
            held=[each for each in scene.held if share(each.mask, self.region) < 0.5],
            spared=_or_empty(scene.spared, scene) | self.region,
        )


Correction = Exclude | Release | SwitchBackground | MarkShadow | Spare


def corrected(scene: Scene, corrections: Iterable[Correction]) -> Scene:
    for correction in corrections:
        scene = correction.apply(scene)
    return scene


def switch_object(scene: Scene, x: int, y: int) -> Release | None:
    """What a click on the breakdown means, if there is a non-target under it."""
    under = [each.mask for each in scene.excluded if each.mask[y, x]]
    return Release(min(under, key=area)) if under else None


def switch_shadow(scene: Scene, x: int, y: int) -> MarkShadow | None:
    """A click takes a shadow back, or accepts a doubtful one."""
    for shadow, is_shadow in ((scene.shadow, False), (scene.doubtful_shadow, True)):
        if shadow is not None and shadow[y, x]:
            return MarkShadow(piece_at(shadow, x, y), is_shadow)
    return None


def switch_surface(scene: Scene, tag: str) -> SwitchBackground:
    off = {each.tag for each in scene.switched_off}
    if tag in off:
        return SwitchBackground((tag,), (), tuple(scene.surfaces))
    if scene.surfaces and all(each.tag in {tag, *off} for each in scene.surfaces):
        raise EraseError("The gap has to be filled from something; leave one surface on.")
    return SwitchBackground((), (tag, *off), tuple(scene.surfaces))


def corrections_between(found: Scene, wanted: Scene) -> list[Correction]:
    """What was changed in a saved scene, whether on the page or in its file, given a fresh analysis."""
    changes: list[Correction] = [Release(each.mask) for each in found.excluded if not _has(wanted, each)]
    changes += [Exclude(each) for each in wanted.excluded if not _has(found, each)]
    on = tuple(tag for tag in wanted.background if tag not in found.background)
    off = tuple(tag for tag in found.background if tag not in wanted.background)
    if on or off:
        unwanted = (each.tag for each in wanted.switched_off)
        changes.append(SwitchBackground(on, (*off, *unwanted), tuple(wanted.surfaces)))
    ours, theirs = (_or_empty(each.shadow, each) for each in (found, wanted))
    shadows = MarkShadow(ours & ~theirs, False), MarkShadow(theirs & ~ours, True)
    return changes + [each for each in shadows if each.region.any()]


def outlasts(correction: Correction, erased: Mask) -> bool:
    """Whether it still holds once that mask has been erased. The object's shadow has gone with it."""
    if isinstance(correction, MarkShadow):
        return not correction.is_shadow
    return not (isinstance(correction, Exclude) and _is_marked(correction.instance, erased))


def _lies_in(surface: Instance, others: list[Instance]) -> bool:
    return bool(others) and share(surface.mask, union(each.mask for each in others)) > 0.5


def _is_marked(instance: Instance, mask: Mask) -> bool:
    return share(instance.mask, resize_mask(mask, size_of(instance.mask))) > SAME


def _has(scene: Scene, instance: Instance) -> bool:
    return any(overlap(each.mask, instance.mask) > SAME for each in scene.excluded)


def _without(mask: Mask | None, region: Mask) -> Mask | None:
    return None if mask is None else mask & ~region


def _or_empty(mask: Mask | None, scene: Scene) -> Mask:
    return np.zeros(fitted(size_of(scene.mask))[::-1], bool) if mask is None else mask
