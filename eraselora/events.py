"""What an erase reports while it runs, and what it ends with. All of it can be pickled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from eraselora import files
from eraselora.adapter import Adapter
from eraselora.photos import write
from eraselora.photos.samples import refilled_alpha
from eraselora.scene import Mask, Photo, Pixels

Stage = Literal["draft", "adapt", "sample"]


@dataclass(frozen=True, eq=False)
class Progress:
    """`step` of the stage's `steps` are done. A preview is the whole photo, reduced."""

    stage: Stage
    step: int
    steps: int
    preview: Image.Image | None = None
    losses: dict[str, float] = field(default_factory=dict)
    # With a preview of the adaptation: each background tag's share of the attention, from 0 to 1,
    # on a coarse grid over the whole photo. It is 0 outside the windows.
    tag_maps: dict[str, np.ndarray] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, eq=False)
class Result:
    """The photo without the object. Every pixel outside `changed` is the input's."""

    pixels: Pixels = field(repr=False)
    changed: Mask = field(repr=False)
    original: Photo
    models: dict[str, str]  # what ran, by role
    notes: list[str]
    sources: tuple[Path, ...] = ()
    adapter: Adapter | None = None  # if one was trained
    runners_up: Sequence[Callable[[], Pixels]] = field(default=(), repr=False)

    @cached_property
    def variants(self) -> list["Result"]:
        """The fills that were ranked, best first. The first has this result's own pixels."""
        pictures = [self.pixels, *(paste() for paste in self.runners_up)]
        return [replace(self, pixels=pixels, runners_up=()) for pixels in pictures]

    @property
    def image(self) -> Image.Image:
        """RGB, or RGBA if the photo has transparency."""
        image = Image.fromarray(self.pixels)
        if (alpha := self._alpha()) is not None:
            image.putalpha(Image.fromarray(alpha))
        if profile := write.colour_profile(self.original):
            image.info["icc_profile"] = profile
        return image

    def as_photo(self) -> Photo:
        """The result as the input of another erase, without GPS."""
        return self._photo

    def for_the_web(self) -> tuple[bytes, str]:
        """A file's content and suffix, without GPS: anyone with its address can fetch it."""
        return self.as_photo().file, write.SUFFIXES[write.own_format(self.original)]

    def save(self, path: files.PathLike) -> None:
        """Write the format that the name asks for, with the photo's profile, EXIF, alpha and depth."""
        files.check_output(path, self.sources)
        format = write.format_of(path)
        files.write_bytes(path, write.encode(self.original, self.pixels, self.changed, format, location=True))

    @cached_property
    def _photo(self) -> Photo:  # the page asks for it at every redraw, and a HEIC is slow to encode
        return Photo(
            self.pixels, write.encode(self.original, self.pixels, self.changed, location=False), self._alpha()
        )

    def _alpha(self) -> np.ndarray | None:
        return None if self.original.alpha is None else refilled_alpha(self.original.alpha, self.changed)
