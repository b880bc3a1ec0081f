"""What a visitor sees: their own file, with what each erase or restore has changed laid over it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eraselora import Result
from eraselora.formats.files import digest
from eraselora.formats.photos.read import decode_photo
from eraselora.formats.photos.write import own_format
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import Box
from eraselora.ui.sessions.storage import Storage, Stored
from eraselora.values.scene import Mask, Photo, Pixels, SourceType
from eraselora.values.sizes import Size, size_of


@dataclass(frozen=True, eq=False)
class Patch:
    box: Box
    where: Mask  # within the box
    values: np.ndarray | None  # one row for each pixel of `where`; None brings the original back
    source_type: SourceType

    @classmethod
    def of(cls, where: Mask, pixels: Pixels | None, source_type: SourceType = SourceType.UNSTATED) -> Self:
        box = Box.around(where)
        where = where[box.slices]
        return cls(box, where, None if pixels is None else pixels[box.slices][where], source_type)


@dataclass(frozen=True)
class Picture:
    storage: Storage
    name: str
    size: Size
    format: str
    file: Stored[Photo]  # without its pixels
    patches: tuple[Stored[Patch], ...] = ()

    @classmethod
    def of(cls, photo: Photo, name: str, storage: Storage) -> Self:
        file = storage.store(replace(photo, rgb=photo.rgb[:0], alpha=None))
        storage.decoded(file.key, lambda: photo)
        return cls(storage, name, size_of(photo.rgb), own_format(photo), file)

    @property
    def key(self) -> str:
        """It names exactly these pixels."""
        return digest(self.file.key, [patch.key for patch in self.patches])[:24]

    @property
    def original(self) -> Self:
        return replace(self, patches=())

    def patched(self, patch: Patch) -> Self:
        return replace(self, patches=(*self.patches, self.storage.store(patch)))

    def proxy(self) -> Pixels:
        return self.storage.decoded(self.key, lambda: proxy(self.load().pixels))

    def load(self) -> Result:
        result = Result.unchanged(photo := self.storage.decoded(self.file.key, self._decode))
        pixels, source_type = photo.rgb.copy() if self.patches else photo.rgb, SourceType.UNSTATED
        for patch in (each.get() for each in self.patches):
            part, where = patch.box.slices, patch.where
            pixels[part][where] = photo.rgb[part][where] if patch.values is None else patch.values
            result.changed[part][where] = patch.values is not None
            source_type = max(source_type, patch.source_type)
        return replace(result, pixels=pixels, source_type=source_type)

    def _decode(self) -> Photo:
        decoded = decode_photo((photo := self.file.get()).file, self.name)
        return replace(photo, rgb=decoded.rgb, alpha=decoded.alpha)
