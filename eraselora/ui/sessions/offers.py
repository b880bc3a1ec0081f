"""What the page offers to mark in a picture, before anyone has pointed at it."""

from dataclasses import dataclass, field

from eraselora.analyse.distractions import THIN
from eraselora.analyse.selection import Selector
from eraselora.imaging.shapes import area, share
from eraselora.values.scene import Mask, union


@dataclass(frozen=True, eq=False)
class Offers:
    objects: list[str] = field(default_factory=list)  # the kinds that were found
    suggestions: dict[str, str] = field(default_factory=dict)  # each distraction's button, by its name


def find_offers(selector: Selector) -> tuple[Offers, Mask | None]:
    """With where the suggestions lie."""
    found = selector.distractions()
    offers = Offers(selector.object_names(), {name: _title(name, masks) for name, masks in found.items()})
    return offers, union(mask for masks in found.values() for mask in masks) if found else None


def _title(name: str, masks: list[Mask]) -> str:
    if name in THIN:
        return f"Remove {name}"
    masks = sorted(masks, key=area, reverse=True)
    # A detector may report one person twice.
    count = 1 + sum(share(mask, union(masks[:place])) < 0.5 for place, mask in enumerate(masks) if place)
    return f"Remove {count} {name if count > 1 else name.removesuffix('s')}"
