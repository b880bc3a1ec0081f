"""What analysis finds in a photo, as plain values."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eraselora.values.sizes import fitted, resize_mask, size_of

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
    # Where `file` is a lossless copy of the user's own: that one's format, and how it was compressed.
    format: str | None = None
    compression: dict[str, Any] = field(default_factory=dict, repr=False)
    wraps: bool = False  # it is a 360° panorama
    source_type: SourceType = SourceType.UNSTATED


@dataclass(frozen=True, eq=False)
class Instance:
    """One located object. Its mask spans the whole photo."""

    tag: str
    mask: Mask = field(repr=False)


@dataclass(frozen=True, eq=False)
class Replay:
    """What it takes to get a saved scene's picture again, where the seed and the settings are not enough.

    It counts only for an erase with the same `key`, so a change to the tags, seed or settings voids it.
    """

    key: str
    variant: int = 0  # the fill that a person chose, by its rank
    adapter: dict[str, NDArray[np.float32]] = field(default_factory=dict, repr=False)  # a LoRA's weights


@dataclass(eq=False)
class Scene:
    """A photo, its mask and their breakdown. Edit the tag lists freely: `labels` follows them.

    `mask` has the photo's size. Every other mask is brought to the proxy's size when the scene is made.
    """

    photo: Photo
    mask: Mask = field(repr=False)
    target: list[str] = field(default_factory=list)
    non_targets: list[str] = field(default_factory=list)
    background: list[str] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    # Beyond the user's mask: the rest of the object, and what it casts.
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
    settings: dict[str, Any] = field(default_factory=dict)  # changes to the profile's recipe, likewise
    replay: Replay | None = None
    named_by: dict[str, str] = field(default_factory=dict)  # the model that gave each tag
    held: list[Instance] = field(default_factory=list)  # by a marked person; offered, and not removed
    spared: Mask | None = field(default=None, repr=False)  # a person unmarked it, so no margin may cover it

    def __post_init__(self) -> None:
        size = fitted(size_of(self.mask))

        def fit(instance: Instance) -> Instance:
            fits = size_of(instance.mask) == size
            return instance if fits else Instance(instance.tag, resize_mask(instance.mask, size))

        self.instances, self.surfaces = list(map(fit, self.instances)), list(map(fit, self.surfaces))
        self.held = list(map(fit, self.held))
        self.completion, self.shadow, self.doubtful_shadow, self.spared = (
            None if each is None else resize_mask(each, size)
            for each in (self.completion, self.shadow, self.doubtful_shadow, self.spared)
        )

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
            labels -= resize_mask(union(instance.mask for instance in excluded), size_of(self.mask))
        labels *= ~self.mask
        labels.flags.writeable = False
        return labels

    def _repr_html_(self) -> str:
        """For a notebook. The drawing is looked up by name, since it stands on this module."""
        return resolve_name("eraselora.formats.scene_file:as_html")(self)


def union(masks: Iterable[Mask]) -> Mask:
    return np.logical_or.reduce(list(masks))
