"""What an erase ends with. It can be pickled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from eraselora.compose.canvas import Fill
from eraselora.formats import files
from eraselora.formats.adapter import Adapter
from eraselora.formats.photos import write
from eraselora.formats.photos.captions import Audience
from eraselora.imaging.planes import filled_alpha
from eraselora.values.scene import Mask, Photo, Pixels, SourceType
from eraselora.values.sizes import PROXY_SIDE
from eraselora.values.verdict import Verdict


@dataclass(frozen=True)
class RunnerUp:
    """A fill that did not win. Pasting a large photo is slow, so that waits until someone asks."""

    paste: Callable[[], Pixels]
    verdict: Verdict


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
    fills: Sequence[Fill] = field(default=(), repr=False)  # that were pasted
    runners_up: Sequence[RunnerUp] = field(default=(), repr=False)
    verdict: Verdict = field(default_factory=Verdict)
    source_type: SourceType = SourceType.UNSTATED  # what its file is to say of this edit

    @classmethod
    def unchanged(cls, photo: Photo) -> "Result":
        return cls(photo.rgb, np.zeros(photo.rgb.shape[:2], bool), photo, {}, [])

    @property
    def confidence(self) -> float | None:
        """From 0 to 1: how well the worst hole passes for a photograph. None without a ranker."""
        return self.verdict.confidence

    @property
    def check(self) -> list[str]:
        """Why a person should look at it. Empty if there is no reason."""
        return self.verdict.check

    @property
    def origin(self) -> str:
        """Which fill it shows: the draft, say, or one of the samples."""
        return self.verdict.origin

    @cached_property
    def variants(self) -> list["Result"]:
        """The fills that were ranked, best first. The first has this result's own pixels."""
        others = (
            replace(
                self, pixels=each.paste(), fills=(), runners_up=(), verdict=each.verdict, notes=[*self.notes]
            )
            for each in self.runners_up
        )
        return [replace(self, runners_up=()), *others]

    def preferring(self, number: int) -> "Result":
        """With that variant in the best one's place."""
        if not 0 < number <= len(self.runners_up):
            return self
        others = [RunnerUp(self.pixels.copy, self.verdict), *self.runners_up]
        chosen = others.pop(number)
        notes = [f"This is fill {number + 1}, which was chosen when the scene was saved.", *self.notes]
        return replace(
            self, pixels=chosen.paste(), verdict=chosen.verdict, fills=(), runners_up=others, notes=notes
        )

    @property
    def image(self) -> Image.Image:
        """RGB, or RGBA if the photo has transparency."""
        image = Image.fromarray(self.pixels)
        if self.alpha is not None:
            image.putalpha(Image.fromarray(self.alpha))
        if profile := write.colour_profile(self.original):
            image.info["icc_profile"] = profile
        return image

    def as_photo(self, audience: Audience = Audience.ANYONE) -> Photo:
        """The same pixels in a PNG, which loses nothing and is by default safe to hand to anyone."""
        format, compression = write.own_format(self.original), write.own_compression(self.original)
        return replace(self.photo, file=self.encode("PNG", audience), format=format, compression=compression)

    def for_the_web(self, format: str | None = None) -> tuple[bytes, str]:
        """A file's content and suffix. It says neither where the photo was taken nor whose it is."""
        return self.encode(format, Audience.ANYONE), write.SUFFIXES[format or write.own_format(self.original)]

    def save(self, path: files.PathLike, *, gps: bool = True) -> None:
        """Write the format that the name asks for, with all of the photo that it can hold.

        What it cannot is added to `notes`.
        """
        files.check_output(path, self.sources)
        format = write.format_of(path)
        files.write_bytes(path, self.encode(format, Audience.OWNER if gps else Audience.FRIENDS))
        self.notes.extend(note for note in self.left_out(format) if note not in self.notes)

    def encode(self, format: str | None, audience: Audience) -> bytes:
        """A file's content, by default in the photo's own format."""
        return write.encode(self._labelled(), self.pixels, self.changed, format, audience)

    def left_out(self, format: str | None = None) -> list[str]:
        return write.left_out(self._labelled(), format)

    def _repr_png_(self) -> bytes:
        """For a notebook."""
        return write.bare_file(self.photo, PROXY_SIDE)

    def _labelled(self) -> Photo:
        return replace(self.original, source_type=max(self.original.source_type, self.source_type))

    @property
    def photo(self) -> Photo:
        """The new pixels, beside the original's file."""
        return replace(self._labelled(), rgb=self.pixels, alpha=self.alpha)

    @cached_property
    def alpha(self) -> np.ndarray | None:
        return None if self.original.alpha is None else filled_alpha(self.original.alpha, self.changed)
