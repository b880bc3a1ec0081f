"""Writing a clip again, with its own timing, depth, colours, sound and subtitles."""

from collections.abc import Iterable
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av

from eraselora.formats import files
from eraselora.formats.clips.planes import bit_depth, colour_tags, in_format, is_yuv
from eraselora.formats.clips.read import Frame, as_sentence, is_webp, opened, quarter_turns, read_frames
from eraselora.formats.clips.tracks import Tracks, described
from eraselora.values.errors import EraseError


class Container(NamedTuple):
    video: dict[int, str]  # codecs, by the most bits that each is used for
    audio: str = ""
    text: str = ""


_MPEG = {10: "libx264", 12: "libx265"}
CONTAINERS = {
    ".mp4": Container(_MPEG, "aac", "mov_text"),
    ".mov": Container(_MPEG, "aac", "mov_text"),
    ".mkv": Container(_MPEG | {16: "ffv1"}, "aac", "subrip"),
    ".webm": Container({8: "libvpx-vp9"}, "libopus", "webvtt"),
    ".gif": Container({8: "gif"}),
}
_QUALITY = {
    "libx264": {"crf": "15"},
    "libx265": {"crf": "15", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "20", "b": "0"},
}
_TICK = Fraction(1, 90_000)


def check_format(original: Path, path: Path) -> None:
    """Refuse, before any work is done, a name whose format cannot hold this clip."""
    _encoding(next(read_frames(original)), path)


def write_clip(frames: Iterable[Frame], original: Path, path: Path) -> list[str]:
    """Returns the kinds of track that could not be carried over."""
    first = next(frames := iter(frames))
    (codec, format), container = _encoding(first, path), CONTAINERS[path.suffix.lower()]
    with ExitStack() as stack:
        source = None if is_webp(original) else stack.enter_context(opened(original))
        scratch = stack.enter_context(files.atomic(path))
        stack.enter_context(as_sentence(f"Cannot write {path}", "try another format, such as .mkv"))
        output = stack.enter_context(av.open(str(scratch.absolute()), "w"))
        output.metadata.update(described(source.metadata) if source else {})
        video = _video_stream(output, codec, format, first, source and source.streams.video[0])
        tracks = (
            Tracks(source, output, container.audio, container.text) if source and container.audio else None
        )
        others = tracks.packets() if tracks else iter(())
        packet = next(others, None)
        durations: dict[int, Fraction] = {}

        def mux(encoded: Iterable[Any]) -> None:
            for each in encoded:
                each.duration = round(durations.pop(each.pts, first.duration) / _TICK)
                output.mux(each)

        for frame in chain([first], frames):
            picture = in_format(frame, format)
            picture.pts, picture.time_base = round(frame.time / _TICK), _TICK
            durations[picture.pts] = frame.duration
            mux(video.encode(picture))
            while packet is not None and (packet.pts or 0) * packet.time_base <= frame.time:
                output.mux(packet)
                packet = next(others, None)
        mux(video.encode())
        for each in chain([packet] if packet is not None else [], others):
            output.mux(each)
    return tracks.dropped if tracks else []


def _encoding(frame: Frame, path: Path) -> tuple[str, str]:
    """The codec and the pixel format that lose none of the frame's depth or colour detail."""
    if (container := CONTAINERS.get(path.suffix.lower())) is None:
        raise EraseError(f"{path} does not name a video format; end it in one of {', '.join(CONTAINERS)}.")
    bits = bit_depth(frame.native.format) if frame.native else 8
    if bits > max(container.video):
        raise EraseError(f"A {path.suffix} cannot hold this clip's {bits} bits; end the name in .mkv.")
    codec = next(name for most, name in container.video.items() if bits <= most)
    depth = next(each for each in (8, 10, 12, 16) if each >= bits)
    return codec, "pal8" if codec == "gif" else f"yuv{_sampling(frame)}p" + f"{depth}le" * (depth > 8)


def _sampling(frame: Frame) -> int:
    """An animation gets 4:2:0, which every player shows. Once turned, 4:2:2 would halve the wrong way."""
    if any(side % 2 for side in frame.pixels.shape[:2]):
        return 444
    if not is_yuv(frame) or len(planes := frame.native.planes) == 1:
        return 420
    halved = planes[1].width < planes[0].width, planes[1].height < planes[0].height
    return 420 if all(halved) else 422 if halved[0] and not quarter_turns(frame.native) % 2 else 444


def _video_stream(output: Any, codec: str, format: str, first: Frame, original: Any) -> Any:
    video = output.add_stream(
        codec, (original and original.guessed_rate) or 1 / first.duration, _QUALITY.get(codec)
    )
    encoder = video.codec_context
    encoder.height, encoder.width = first.pixels.shape[:2]
    encoder.pix_fmt, encoder.time_base = format, _TICK
    for name, value in colour_tags(first).items() if codec != "gif" else ():
        setattr(encoder, name, value)
    if original:
        video.metadata.update(described(original.metadata))
        if shape := original.sample_aspect_ratio:
            video.codec_context.sample_aspect_ratio = 1 / shape if quarter_turns(first.native) % 2 else shape
    return video
