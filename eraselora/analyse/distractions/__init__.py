"""What people want gone without pointing at it: bystanders, wires and dust. When in doubt, less is marked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from eraselora.analyse.distractions.bystanders import find_bystanders
from eraselora.analyse.distractions.dust import find_dust
from eraselora.analyse.distractions.wires import find_wires
from eraselora.analyse.kinds import FURNITURE, kind, plain_name
from eraselora.analyse.locators.base import Found
from eraselora.imaging.shapes import pieces
from eraselora.values.scene import Instance, Mask, Pixels, union

Finder = Callable[[Pixels, Sequence[Found], float], list[Instance]]  # the last is the trusted confidence


class Distraction(NamedTuple):
    find: Finder
    other_names: str
    least_pieces: int = 1  # for it to be suggested


def _on_surfaces(tag: str, find: Callable[[Pixels, Mask], Mask]) -> Finder:
    def finder(photo: Pixels, found: Sequence[Found], trusted: float) -> list[Instance]:
        objects = (
            each.mask for each in found if each.confidence >= trusted and kind(each.tag) not in FURNITURE
        )
        marks = find(photo, union([np.zeros(photo.shape[:2], bool), *objects]))
        return [Instance(tag, marks)] if marks.any() else []

    return finder


THIN = WIRES, DUST = "wires", "dust"  # their masks fit already, and get no margin
DISTRACTIONS = {
    "bystanders": Distraction(
        find_bystanders,
        "passers-by, passer-by, passerby, passersby, stranger, onlooker, photobomber, other people, "
        "everyone else, background people, people in the background, people behind",
    ),
    WIRES: Distraction(
        _on_surfaces(WIRES, find_wires),
        "cable, power line, powerline, power cable, overhead line, overhead wire, telephone line, "
        "telephone wire, phone line, electric wire, electrical wire",
    ),
    DUST: Distraction(
        _on_surfaces(DUST, find_dust),
        "speck, spot, speckle, dust spot, dust speck, specks of dust, sensor dust, sensor spot, dirt",
        least_pieces=4,
    ),
}
_BY_NAME = {
    plain_name(other): name
    for name, each in DISTRACTIONS.items()
    for other in (name, *each.other_names.split(", "))
}


def distraction_called(name: str) -> str | None:
    return _BY_NAME.get(plain_name(name))


def find_distractions(photo: Pixels, found: Sequence[Found], trusted: float) -> dict[str, list[Mask]]:
    """The kinds that are worth suggesting, each with all of that kind."""
    suggested = {}
    for name, distraction in DISTRACTIONS.items():
        masks = [each.mask for each in distraction.find(photo, found, trusted)]
        if masks and len(pieces(union(masks), distraction.least_pieces)) == distraction.least_pieces:
            suggested[name] = masks
    return suggested
