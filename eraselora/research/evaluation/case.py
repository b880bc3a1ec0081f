"""One erasing task of a data set, with whatever is known of its answer."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eraselora.values.scene import Labels, Mask, Photo, Pixels, Region, Scene


@dataclass(frozen=True, eq=False)
class Case:
    photo: Photo
    mask: Mask
    others: Mask | None = None  # the non-targets; None leaves them to the locator
    labels_from: str = "the locator"
    truth: Pixels | None = None
    shadow: Mask | None = None  # the target's, outside the mask
    target: str = ""
    look_alike: bool = False  # the photo holds another of the target's kind
    scene: Scene | None = None  # a drawing's true breakdown, which stands in for BFE
    earlier: Scene | None = None  # of a frame before this one
    has_ghost: Callable[[Pixels], bool] | None = None

    @property
    def labels(self) -> Labels:
        labels = np.full(self.mask.shape, Region.BACKGROUND, np.uint8)
        if self.others is not None:
            labels[self.others] = Region.NON_TARGET
        labels[self.mask] = Region.TARGET
        return labels

    @cached_property
    def digest(self) -> str:
        """Changes when any of its pictures does, so that stale results are not resumed."""
        digest = hashlib.sha256()
        for array in (self.photo.rgb, self.labels, self.truth, self.shadow):
            digest.update(b"none" if array is None else array.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class Dataset:
    """A case is read when it is called for, so that a broken one fails alone."""

    layout: str
    cases: dict[str, Callable[[], Case]]
