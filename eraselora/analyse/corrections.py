"""A person's changes to a breakdown (the paper's Fig. 20).

Each is a value, so that it can be applied again to another analysis of the same photo.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from eraselora.analyse.kinds import possible_backgrounds
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.imaging.shapes import overlap, share
from eraselora.values.scene import Instance, Mask, Scene
from eraselora.values.tags import clean_tags

SAME = 0.8  # the overlap of two outlines of one object


@dataclass(frozen=True)
class Exclude:
    """This object is a non-target."""

    instance: Instance

    def apply(self, scene: Scene) -> Scene:
        marked = resize_mask(scene.mask, size_of(self.instance.mask))
        if _has(scene, self.instance) or share(self.instance.mask, marked) > SAME:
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
class NameBackground:
    """The background's tags, and where they lie. The target's name is left out: it would grow back."""

    tags: tuple[str, ...]
    surfaces: tuple[Instance, ...]

    def apply(self, scene: Scene) -> Scene:
        tags = possible_backgrounds(clean_tags(self.tags), scene.target)
        return replace(scene, background=tags, surfaces=list(self.surfaces))


@dataclass(frozen=True, eq=False)
class MarkShadow:
    """These pixels, at the size of an instance's mask, are the target's shadow, or are not."""

    region: Mask
    is_shadow: bool

    def apply(self, scene: Scene) -> Scene:
        shadow, doubtful = (_or_empty(each, self.region) for each in (scene.shadow, scene.doubtful_shadow))
        shadow = shadow | self.region if self.is_shadow else shadow & ~self.region
        return replace(scene, shadow=shadow, doubtful_shadow=doubtful & ~self.region)


Correction = Exclude | Release | NameBackground | MarkShadow


def corrected(scene: Scene, corrections: Iterable[Correction]) -> Scene:
    for correction in corrections:
        scene = correction.apply(scene)
    return scene


def corrections_between(found: Scene, wanted: Scene) -> list[Correction]:
    """What was changed in a saved scene, whether on the page or in its file, given a fresh analysis."""
    size = size_of(proxy(found.photo.rgb))

    def fitted(instances: Iterable[Instance]) -> list[Instance]:
        return [Instance(each.tag, resize_mask(each.mask, size)) for each in instances]

    wanted = replace(wanted, instances=fitted(wanted.instances), surfaces=fitted(wanted.surfaces))
    changes: list[Correction] = [Release(each.mask) for each in found.excluded if not _has(wanted, each)]
    changes += [Exclude(each) for each in wanted.excluded if not _has(found, each)]
    if wanted.background != found.background:
        changes.append(NameBackground(tuple(wanted.background), tuple(wanted.surfaces)))
    ours, theirs = (resize_mask(_or_empty(each.shadow, each.mask), size) for each in (found, wanted))
    shadows = MarkShadow(ours & ~theirs, False), MarkShadow(theirs & ~ours, True)
    return changes + [each for each in shadows if each.region.any()]


def _has(scene: Scene, instance: Instance) -> bool:
    return any(overlap(each.mask, instance.mask) > SAME for each in scene.excluded)


def _or_empty(mask: Mask | None, like: Mask) -> Mask:
    return np.zeros_like(like) if mask is None else mask
