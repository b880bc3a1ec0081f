"""Reading and writing clips, frame by frame, with their timing and sound."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageSequence

from eraselora.formats import files
from eraselora.formats.photos.read import MAX_BYTES, open_image, to_rgb
from eraselora.values.errors import EraseError, first_line
from eraselora.values.scene import Pixels

# Suffix: the video codec, and the audio codec for sound that the container cannot take as it is.
CODECS = {
    ".mp4": ("libx264", "aac"),
    ".mov": ("libx264", "aac"),
    ".mkv": ("libx264", "aac"),
    ".webm": ("libvpx-vp9", "libopus"),
    ".gif": ("gif", None),
}
MAX_FRAME_PIXELS = 9_000_000
_TICK = Fraction(1, 90_000)


@dataclass(frozen=True, eq=False)
class Frame:
    """Upright pixels, and when they are shown, in seconds."""

    pixels: Pixels
    time: Fraction
    duration: Fraction


def count_frames(path: Path) -> int:
    if _is_webp(path):
        with open_image(files.read_bytes(path, MAX_BYTES), str(path)) as image:
            return getattr(image, "n_frames", 1)
    with _opened(path) as source:
        count = sum(bool(packet.size) and not packet.is_discard for packet in source.demux(video=0))
    if not count:
        raise EraseError(f"{path} has no frames; export it again.")
    return count


def read_frames(path: Path) -> Iterator[Frame]:
    time = Fraction(0)
    if _is_webp(path):  # the one animation that FFmpeg cannot decode
        with open_image(files.read_bytes(path, MAX_BYTES), str(path)) as image:
            for picture in ImageSequence.Iterator(image):
                yield (
                    frame := Frame(
                        to_rgb(picture), time, Fraction(picture.info.get("duration") or 100) / 1000
                    )
                )
                time += frame.duration
        return
    with _opened(path) as source:
        usual = 1 / Fraction(source.streams.video[0].guessed_rate or 25)
        for decoded in source.decode(video=0):
            time = time if decoded.pts is None else decoded.pts * decoded.time_base
            pixels = np.ascontiguousarray(
                np.rot90(decoded.to_ndarray(format="rgb24"), round(decoded.rotation / 90))
            )
            yield (
                frame := Frame(
                    pixels, time, decoded.duration * decoded.time_base if decoded.duration else usual
                )
            )
            time += frame.duration


def write_clip(frames: Iterable[Frame], original: Path, path: Path) -> None:
    """Only the picture and the sound are carried over: cover art and data tracks may show the object."""
    if path.suffix.lower() not in CODECS:
        raise EraseError(f"{path} does not name a video format; end it in one of {', '.join(CODECS)}.")
    video_codec, audio_codec = CODECS[path.suffix.lower()]
    first = next(frames := iter(frames))
    with ExitStack() as stack:
        source = None if _is_webp(original) else stack.enter_context(_opened(original))
        scratch = stack.enter_context(files.atomic(path))
        stack.enter_context(_as_sentence(f"Cannot write {path} ({{}}); try another format, such as .mkv."))
        output = stack.enter_context(av.open(str(scratch.absolute()), "w"))
        video = _video_stream(output, video_codec, first, source)
        sound = _sound(source, output, audio_codec) if source and audio_codec else iter(())
        packet = next(sound, None)
        durations: dict[int, Fraction] = {}

        def mux(encoded: Iterable[Any]) -> None:
            for each in encoded:
                each.duration = round(durations.pop(each.pts, first.duration) / _TICK)
                output.mux(each)

        for frame in chain([first], frames):
            picture = _picture(frame.pixels, video)
            picture.pts, picture.time_base = round(frame.time / _TICK), _TICK
            durations[picture.pts] = frame.duration
            mux(video.encode(picture))
            while packet is not None and (packet.pts or 0) * packet.time_base <= frame.time:
                output.mux(packet)
                packet = next(sound, None)
        mux(video.encode())
        for each in chain([packet] if packet is not None else [], sound):
            output.mux(each)


def _video_stream(output: Any, codec: str, first: Frame, source: Any) -> Any:
    original = source.streams.video[0] if source else None
    options = {"libx264": {"crf": "15"}, "libvpx-vp9": {"crf": "20", "b": "0"}}.get(codec, {})
    video = output.add_stream(codec, (original and original.guessed_rate) or 1 / first.duration, options)
    video.height, video.width = first.pixels.shape[:2]
    video.codec_context.time_base = _TICK
    video.pix_fmt = (
        "pal8" if codec == "gif" else "yuv444p" if video.height % 2 or video.width % 2 else "yuv420p"
    )
    if original and "yuv" in (original.pix_fmt or ""):
        for name in ("colorspace", "color_primaries", "color_trc"):
            setattr(video.codec_context, name, getattr(original.codec_context, name))
        if original.sample_aspect_ratio and original.width == video.width:
            video.codec_context.sample_aspect_ratio = original.sample_aspect_ratio
    return video


def _picture(pixels: Pixels, video: Any) -> Any:
    if video.pix_fmt == "pal8":
        indexed, palette = (
            Image.fromarray(pixels).quantize(255, dither=Image.Dither.NONE),
            np.full((256, 4), 255, np.uint8),
        )
        colours = np.reshape(indexed.getpalette() or [], (-1, 3))
        palette[: len(colours), 1:] = colours
        return av.VideoFrame.from_ndarray((np.asarray(indexed), palette), format="pal8")
    matrix = {1: "ITU709", 9: "BT2020"}.get(video.codec_context.colorspace, "ITU601")
    picture = av.VideoFrame.from_ndarray(pixels, format="rgb24")
    return picture.reformat(format=video.pix_fmt, dst_colorspace=matrix, dst_color_range="MPEG")


def _sound(source: Any, output: Any, codec: str) -> Iterator[Any]:
    """Every audio track's packets, copied where the container allows. Adds the tracks at once."""
    copied = {
        stream: stream.codec_context.codec.canonical_name in output.supported_codecs
        for stream in source.streams.audio
        if stream.codec_context
    }
    tracks = {
        stream: output.add_stream_from_template(stream) if copy else output.add_stream(codec, 48_000)
        for stream, copy in copied.items()
    }

    def packets() -> Iterator[Any]:
        for packet in source.demux(*tracks) if tracks else ():
            stream = packet.stream
            if not copied[stream]:
                for samples in [*packet.decode(), *([] if packet.size else [None])]:
                    yield from tracks[stream].encode(samples)
            elif packet.size:
                packet.stream = tracks[stream]
                yield packet

    return packets()


def _is_webp(path: Path) -> bool:
    return path.suffix.lower() == ".webp"


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # A playlist disguised as a clip must not make FFmpeg fetch anything.
    with (
        _as_sentence(f"Cannot read {path} as a clip ({{}}); check the path and the file."),
        av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as source,
    ):
        if not source.streams.video:
            raise EraseError(f"{path} has no picture; give a video or an animation.")
        if source.streams.video[0].width * source.streams.video[0].height > MAX_FRAME_PIXELS:
            raise EraseError(f"{path} is over the limit of 4K frames; use a smaller copy.")
        yield source


@contextmanager
def _as_sentence(template: str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise EraseError(template.replace("{}", error.strerror or first_line(error))) from error
