"""A person's changes to a breakdown (the paper's Fig. 20).

Each is a value, so that it can be applied again to a better analysis of the same photo.
None runs the reasoner.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from eraselora.analyse.kinds import kind, kinds
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.imaging.shapes import share
from eraselora.values.scene import Instance, Mask, Scene, union
from eraselora.values.tags import clean_tags

if TYPE_CHECKING:
    from eraselora.analyse.locators.base import Locator

Group = Literal["target", "non-target", "background"]


@dataclass(frozen=True)
class Exclude:
    """This object is a non-target."""

    instance: Instance

    def apply(self, scene: Scene, locator: "Locator") -> Scene:
        return replace(
            scene,
            instances=[*scene.instances, self.instance],
            non_targets=clean_tags([*scene.non_targets, self.instance.tag]),
        )


@dataclass(frozen=True, eq=False)
class Release:
    """These pixels, at the size of an instance's mask, are background."""

    region: Mask

    def apply(self, scene: Scene, locator: "Locator") -> Scene:
        kept = [
            Instance(each.tag, each.mask & ~self.region)
            for each in scene.instances
            if share(each.mask, self.region) < 0.7
        ]
        tags = {each.tag for each in kept}
        return replace(scene, instances=kept, non_targets=[tag for tag in scene.non_targets if tag in tags])


@dataclass(frozen=True)
class Move:
    """This tag belongs in that group. A non-target that becomes a target joins the mask."""

    tag: str
    group: Group

    def apply(self, scene: Scene, locator: "Locator") -> Scene:
        moved = replace(
            scene,
            # A non-target may share the target's name: that is a look-alike.
            target=scene.target if self.group == "non-target" else self._others(scene.target),
            non_targets=self._others(scene.non_targets),
            background=self._others(scene.background),
            dropped=self._others(scene.dropped),
        )
        if self.group == "background":
            return replace(moved, background=[*moved.background, self.tag])

        own = [each for each in scene.instances if kind(each.tag) == kind(self.tag)]
        if self.group == "target":
            grown = (resize_mask(each.mask, size_of(scene.mask)) for each in own)
            return replace(moved, target=[*moved.target, self.tag], mask=union([scene.mask, *grown]))
        added = [] if own else self._locate(scene, locator)
        if not own and not added:
            return replace(moved, dropped=[*moved.dropped, self.tag])
        non_targets = clean_tags([*moved.non_targets, *(each.tag for each in own + added)])
        return replace(moved, non_targets=non_targets, instances=scene.instances + added)

    def _others(self, tags: Iterable[str]) -> list[str]:
        return [tag for tag in tags if kind(tag) != kind(self.tag)]

    def _locate(self, scene: Scene, locator: "Locator") -> list[Instance]:
        small = proxy(scene.photo.rgb)
        target = resize_mask(scene.mask, size_of(small))
        return [
            Instance(self.tag, each.mask)
            for each in [
                *locator.survey(small),
                *locator.find(small, [self.tag], self._others(scene.background)),
            ]
            if kind(each.tag) == kind(self.tag) and share(each.mask, target) < 0.5
        ]


@dataclass(frozen=True)
class NameBackground:
    """These are the background's tags. The target's own name is left out: it would grow back."""

    tags: tuple[str, ...]

    def apply(self, scene: Scene, locator: "Locator") -> Scene:
        return replace(
            scene, background=[tag for tag in clean_tags(self.tags) if kind(tag) not in kinds(scene.target)]
        )


@dataclass(frozen=True, eq=False)
class MarkShadow:
    """These pixels, at the size of an instance's mask, are the target's shadow, or are not."""

    region: Mask
    is_shadow: bool

    def apply(self, scene: Scene, locator: "Locator") -> Scene:
        shadow = np.zeros_like(self.region) if scene.shadow is None else scene.shadow
        return replace(scene, shadow=shadow | self.region if self.is_shadow else shadow & ~self.region)


Correction = Exclude | Release | Move | NameBackground | MarkShadow


def corrected(scene: Scene, corrections: Iterable[Correction], locator: "Locator") -> Scene:
    for correction in corrections:
        scene = correction.apply(scene, locator)
    return scene
