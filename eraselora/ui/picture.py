"""What a visitor sees: their own file, and the pixels that each erase or mend has changed."""

import hashlib
import threading
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from cachetools import LRUCache, cached

from eraselora import Result
from eraselora.formats.photos.read import decode_photo
from eraselora.formats.photos.write import own_format
from eraselora.imaging.resize import Size, size_of
from eraselora.ui.shelf import Kept, Shelf
from eraselora.values.scene import Mask, Photo, SourceType

DECODED_BYTES = 600 * 10**6  # of all visitors' pictures


@dataclass(frozen=True, eq=False)
class Patch:
    where: Mask
    values: np.ndarray | None  # one row for each pixel of `where`; None brings the original back
    source_type: SourceType = SourceType.UNSTATED


@dataclass(frozen=True)
class Picture:
    name: str
    size: Size
    format: str
    file: Kept[bytes]
    patches: tuple[Kept[Patch], ...] = ()

    @classmethod
    def of(cls, photo: Photo, name: str, shelf: Shelf) -> Self:
        return cls(name, size_of(photo.rgb), own_format(photo), shelf.keep(photo.file))

    @property
    def key(self) -> str:
        parts = "".join([self.file.key, *(patch.key for patch in self.patches)])
        return hashlib.sha256(parts.encode()).hexdigest()[:24]

    @property
    def original(self) -> Self:
        return replace(self, patches=())

    def patched(self, patch: Kept[Patch]) -> Self:
        return replace(self, patches=(*self.patches, patch))

    def load(self) -> Result:
        """It is shared, so nothing may write to it."""
        return _load(self)


def _bytes_of(result: Result) -> int:
    return (
        (2 if result.pixels is not result.original.rgb else 1) * result.pixels.nbytes
        + result.changed.nbytes
        + len(result.original.file)
    )


@cached(LRUCache(DECODED_BYTES, _bytes_of), lambda picture: picture.key, threading.Lock())
def _load(picture: Picture) -> Result:
    if not picture.patches:
        photo = replace(decode_photo(picture.file.get(), picture.name), format=picture.format)
        return Result.unchanged(photo)
    photo = picture.original.load().original
    pixels, changed, source_type = photo.rgb.copy(), np.zeros(picture.size[::-1], bool), SourceType.UNSTATED
    for patch in (each.get() for each in picture.patches):
        places = np.nonzero(patch.where)
        pixels[places] = photo.rgb[places] if patch.values is None else patch.values
        changed[places] = patch.values is not None
        source_type = max(source_type, patch.source_type)
    return Result(pixels, changed, photo, {}, [], source_type=source_type)
