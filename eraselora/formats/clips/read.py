"""A clip's frames, upright and in order, with their timing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import Interpolation
from PIL import ImageSequence

from eraselora.formats import files
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.formats.photos.read import open_image, to_rgb
from eraselora.values.errors import EraseError, first_line
from eraselora.values.scene import Mask, Pixels

MAX_FRAME_PIXELS = 9_000_000
# FFmpeg's quick conversions round down, by about a level.
EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True, eq=False)
class Frame:
    """Upright 8-bit pixels, and when they are shown, in seconds.

    Outside `changed`, what is written is `native`: the frame as it was decoded.
    """

    pixels: Pixels
    time: Fraction
    duration: Fraction
    native: Any = None
    changed: Mask | None = None


def count_frames(path: Path) -> int:
    if is_webp(path):
        with open_image(files.read_bytes(path, MAX_BYTES), str(path)) as image:
            _check_size(path, *image.size)
            return getattr(image, "n_frames", 1)
    with opened(path) as source:
        count = sum(bool(packet.size) and not packet.is_discard for packet in source.demux(video=0))
    if not count:
        raise EraseError(f"{path} has no frames; export it again.")
    return count


def read_frames(path: Path) -> Iterator[Frame]:
    return _webp_frames(path) if is_webp(path) else _frames(path)


def is_webp(path: Path) -> bool:
    """The one animation that FFmpeg cannot decode."""
    return path.suffix.lower() == ".webp"


def lead_in(source: Any) -> Fraction:
    """A camcorder's clock does not start at zero."""
    return Fraction(max(0, source.start_time or 0), av.time_base)


def quarter_turns(native: Any) -> int:
    return round(native.rotation / 90) % 4


def _frames(path: Path) -> Iterator[Frame]:
    with opened(path) as source:
        usual, start = 1 / Fraction(source.streams.video[0].guessed_rate or 25), lead_in(source)
        previous: Frame | None = None
        for native in source.decode(video=0):
            time = previous.time + previous.duration if previous else Fraction(0)
            # An AVI stores no times, and those that FFmpeg guesses are in the order of decoding.
            if native.pts is not None and source.format.name != "avi":
                stamped = native.pts * native.time_base - start
                time = stamped if previous is None or stamped > previous.time else time
            rgb = native.to_ndarray(format="rgb24", interpolation=EXACT)
            duration = (
                native.duration * native.time_base
                if native.duration and source.format.name != "avi"
                else usual
            )
            yield (
                previous := Frame(
                    np.ascontiguousarray(np.rot90(rgb, quarter_turns(native))), time, duration, native
                )
            )


def _webp_frames(path: Path) -> Iterator[Frame]:
    time = Fraction(0)
    with open_image(files.read_bytes(path, MAX_BYTES), str(path)) as image:
        for picture in ImageSequence.Iterator(image):
            pixels = to_rgb(picture)  # its duration is known once it has been decoded
            yield Frame(pixels, time, duration := Fraction(picture.info.get("duration") or 100) / 1000)
            time += duration


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    # A playlist disguised as a clip must not make FFmpeg fetch anything.
    with (
        as_sentence(f"Cannot read {path} as a clip", "check the path and the file"),
        av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as source,
    ):
        if not source.streams.video:
            raise EraseError(f"{path} has no picture; give a video or an animation.")
        if picture := source.streams.video[0].codec_context:  # without a decoder, reading it fails
            _check_size(path, picture.width, picture.height)
        yield source


@contextmanager
def as_sentence(trouble: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        remedy = files.remedy_for(error, remedy)
        raise EraseError(f"{trouble} ({error.strerror or first_line(error)}); {remedy}.") from error


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise EraseError(f"{path} is over the limit of 4K frames; use a smaller copy.")
