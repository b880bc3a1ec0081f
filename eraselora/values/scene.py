"""What analysis finds in a photo, as plain values."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]  # (H, W, 3), RGB
Mask = NDArray[np.bool_]  # (H, W)
Labels = NDArray[np.uint8]  # (H, W) of Region


class Region(IntEnum):
    """The three labels of the paper's Eq. 1."""

    TARGET = 0
    NON_TARGET = 1
    BACKGROUND = 2


class SourceType(IntEnum):
    """What a file owns up to, in IPTC's Digital Source Type. An edit may raise it, and never lowers it."""

    UNSTATED = 0
    EDITED = 1
    PARTLY_GENERATED = 2
    GENERATED = 3


@dataclass(frozen=True, eq=False)
class Photo:
    """The upright pixels that models see, and the file that the output takes its properties from."""

    rgb: Pixels = field(repr=False)
    file: bytes = field(default=b"", repr=False)
    alpha: NDArray[np.uint8] | None = field(default=None, repr=False)
    format: str | None = None  # that the user's own file had, where `file` is a stand-in for it
    wraps: bool = False  # it is a 360° panorama
    source_type: SourceType = SourceType.UNSTATED


@dataclass(frozen=True, eq=False)
class Instance:
    """One located object. Its mask spans the whole photo, at the reduced size of the analysis."""

    tag: str
    mask: Mask = field(repr=False)


@dataclass(eq=False)
class Scene:
    """A photo, its mask and their breakdown. Edit the tag lists freely: `labels` follows them."""

    photo: Photo
    mask: Mask = field(repr=False)
    target: list[str] = field(default_factory=list)
    non_targets: list[str] = field(default_factory=list)
    background: list[str] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    # Beyond the user's mask, at the size of an instance's: the rest of the object, and what it casts.
    completion: Mask | None = field(default=None, repr=False)
    shadow: Mask | None = field(default=None, repr=False)
    dropped: list[str] = field(default_factory=list)  # non-target tags that could not be located
    notes: list[str] = field(default_factory=list)
    models: dict[str, str] = field(default_factory=dict)  # what ran, by role
    sources: tuple[Path, ...] = ()  # the input files, which no output may replace
    surfaces: list[Instance] = field(default_factory=list)  # where the background tags lie
    doubtful_shadow: Mask | None = field(default=None, repr=False)  # offered, and not removed
    transcript: list[tuple[str, str]] = field(
        default_factory=list, repr=False
    )  # the reasoner's prompts and replies
    seed: int = 0  # of an erase that is given none

    @property
    def switched_off(self) -> list[Instance]:
        """The surfaces that `background` leaves out, if it names any. The hole is not filled from them."""
        named = [each for each in self.surfaces if each.tag in self.background]
        return [each for each in self.surfaces if each not in named] if named else []

    @property
    def excluded(self) -> list[Instance]:
        """The instances that count as non-targets."""
        return [instance for instance in self.instances if instance.tag in self.non_targets]

    @property
    def labels(self) -> Labels:
        """Eq. 1 for every pixel of the upright photo; read-only."""
        labels = np.full(self.mask.shape, Region.BACKGROUND, np.uint8)
        if excluded := self.excluded:
            others = Image.fromarray(union(instance.mask for instance in excluded)).convert("L")
            others = others.resize(self.mask.shape[::-1], Image.Resampling.BILINEAR)
            labels -= np.asarray(others) > 127
        labels *= ~self.mask
        labels.flags.writeable = False
        return labels

    def _repr_html_(self) -> str:
        """For a notebook. The drawing is looked up by name, since it stands on this module."""
        return resolve_name("eraselora.formats.scene_file:as_html")(self)


def union(masks: Iterable[Mask]) -> Mask:
    return np.logical_or.reduce(list(masks))
