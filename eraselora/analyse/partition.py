"""Sorting what was found into the three labels, with the guards that the paper lacks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from eraselora.analyse.kinds import SURFACES, kind, kinds
from eraselora.analyse.locators.base import Found
from eraselora.imaging.shapes import Box, ring, share
from eraselora.values.scene import Instance, Mask, Pixels, union
from eraselora.values.tags import LOOK_ALIKE, Tags, clean_tags

MOSTLY = 0.5
LEAST_BACKGROUND = 0.04  # of the picture outside the mask


@dataclass
class Partition:
    instances: list[Instance] = field(default_factory=list)
    background: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def is_target(found: Found, mask: Mask) -> bool:
    return share(found.mask, mask) > MOSTLY


def border_of(mask: Mask) -> Mask:
    return ring(mask, max(2, 0.05 * math.sqrt(np.count_nonzero(mask))))


def surrounds(found: Found, border: Mask) -> bool:
    """As a bus does an advertisement on its side."""
    return share(border, found.mask) > 0.8


def partition(photo: Pixels, mask: Mask, tags: Tags, found: Sequence[Found], trusted: float) -> Partition:
    # The detector may have its own word for the target, and uses it for the look-alikes too.
    detected = kinds(each.tag for each in found if is_target(each, mask) and share(mask, each.mask) > 0.15)
    own = detected | kinds([*tags.target, LOOK_ALIKE])
    border = border_of(mask)

    instances, behind = [], []
    for each in found:
        its_kind = kind(each.tag)
        # Detectors see furniture in many a wall or ledge, so it takes more to believe it.
        needed = (1 + trusted) / 2 if its_kind in SURFACES else trusted
        if is_target(each, mask) or (each.confidence < needed and its_kind not in own):
            continue
        around = surrounds(each, border)
        supports = its_kind in SURFACES and Box.around(each.mask).gap(Box.around(border)) < 0
        hidden = its_kind in kinds(tags.background) and (each.mask & border).any()
        if (around and its_kind not in detected) or ((supports or hidden) and its_kind not in own):
            behind.append(each.tag)
        else:
            instances.append(Instance(each.tag, each.mask))

    located = kinds(each.tag for each in found if each.confidence >= trusted) | kinds(
        i.tag for i in instances
    )
    named = kinds(tags.background)
    result = Partition(
        instances,
        background=[
            tag
            for tag in clean_tags([*tags.background, *(tag for tag in behind if kind(tag) not in named)])
            if kind(tag) not in own
        ],
        dropped=[tag for tag in tags.non_targets if kind(tag) not in located],
    )
    _leave_some_background(result, photo, mask, own)
    return result


def _leave_some_background(result: Partition, photo: Pixels, mask: Mask, own: set[str]) -> None:
    def clean_share() -> float:
        return share(~mask, ~union([mask, *(instance.mask for instance in result.instances)]))

    if clean_share() >= LEAST_BACKGROUND:
        return
    target = _colours(photo, mask)
    result.instances.sort(
        key=lambda each: (kind(each.tag) in own, np.minimum(target, _colours(photo, each.mask)).sum())
    )
    released = []
    while clean_share() < LEAST_BACKGROUND:
        released.append(result.instances.pop(0).tag)
    result.notes.append(
        "Almost no background was left, so the objects least like the target count as background: "
        f"{', '.join(released)}."
    )


def _colours(photo: Pixels, mask: Mask) -> np.ndarray:
    counts = cv2.calcHist([photo], [0, 1, 2], mask.view(np.uint8), [6] * 3, [0, 256] * 3)
    return counts / counts.sum()
