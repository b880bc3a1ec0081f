"""A clip's sound and subtitles: copied where the new container takes them, and else converted."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import av

from eraselora.formats.clips.read import lead_in

DESCRIPTIVE = ("creation_time", "date", "title", "artist", "comment", "copyright", "language")
_TEXT = {"subrip": 0, "webvtt": 0, "mov_text": 2}  # the bytes that come before a cue's words: its length
Convert = Callable[[Any, Any], list[Any]]  # a packet, for a track


def described(metadata: dict[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in metadata.items() if name.lower() in DESCRIPTIVE}


class Tracks:
    """Cover art and data tracks are left out, since they may show the object."""

    def __init__(self, source: Any, output: Any, audio_codec: str, text_codec: str) -> None:
        self._source, self._output = source, output
        self._converts: dict[Any, tuple[Convert, Any]] = {}
        self.dropped: list[str] = []
        convert: Convert
        for stream in (*source.streams.audio, *source.streams.subtitles):
            name = stream.codec_context.codec.canonical_name if stream.codec_context else "unknown"
            if stream.codec_context and self._fits(stream):
                track, convert = output.add_stream_from_template(stream), _copied
            elif stream.codec_context and stream.type == "audio":
                layout = stream.codec_context.layout
                track, convert = output.add_stream(audio_codec, 48_000, layout=layout), _sound_again
            elif name in _TEXT:
                track, convert = output.add_mux_stream(text_codec), _words_again(name, text_codec)
            else:
                self.dropped.append(f"{name} {stream.type}")
                continue
            track.metadata.update(described(stream.metadata))
            self._converts[stream] = convert, track

    def packets(self) -> Iterator[Any]:
        start = lead_in(self._source)
        for packet in self._source.demux(*self._converts) if self._converts else ():
            if packet.pts is not None and packet.dts is not None:
                shift = round(start / packet.time_base)
                packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
            convert, track = self._converts[packet.stream]
            yield from convert(packet, track)

    def _fits(self, stream: Any) -> bool:
        """By trying: a container's list of codecs holds some that it then refuses."""
        try:
            with av.open(io.BytesIO(), "w", self._output.format.name) as trial:
                trial.add_stream_from_template(stream)
                trial.start_encoding()
        except (av.FFmpegError, ValueError):
            return False
        return True


def _copied(packet: Any, track: Any) -> list[Any]:
    packet.stream = track
    return [packet] if packet.size else []


def _sound_again(packet: Any, track: Any) -> list[Any]:
    pieces = [*packet.decode(), *([] if packet.size else [None])]  # None empties the encoder
    return [each for samples in pieces for each in track.encode(samples)]


def _words_again(old: str, new: str) -> Convert:
    def convert(packet: Any, track: Any) -> list[Any]:
        content = bytes(packet)
        words = content[2 : 2 + int.from_bytes(content[:2])] if _TEXT[old] else content
        if not words:
            return []
        cue = av.Packet((len(words).to_bytes(2) if _TEXT[new] else b"") + words)
        cue.stream, cue.time_base = track, packet.time_base
        cue.pts, cue.dts, cue.duration = packet.pts, packet.pts, packet.duration
        return [cue]

    return convert
