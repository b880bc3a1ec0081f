"""Clips as cameras and editors write them come back with all that they had."""

import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from eraselora import EraseError
from eraselora.formats import files
from eraselora.formats.clips import count_frames, read_frames, write_clip
from eraselora.formats.clips.planes import bit_depth
from harness import drawn

FRAMES, RATE = 6, 25
TAGS = ("colorspace", "color_primaries", "color_trc", "color_range")
SOURCES = [
    (".mp4", "libx264", "yuv420p", "aac"),
    (".mp4", "libx264", "yuv420p10le", "libopus"),
    (".mov", "libx265", "yuv420p10le", "aac"),
    (".mov", "prores_ks", "yuv422p10le", "pcm_s16le"),
    (".mov", "mjpeg", "yuvj422p", "pcm_s16le"),
    (".mkv", "ffv1", "yuv444p12le", "flac"),
    (".mkv", "ffv1", "yuv420p16le", "libopus"),
    (".mkv", "ffv1", "gray", "ac3"),
    (".webm", "libvpx-vp9", "yuv420p", "libopus"),
    (".avi", "libx264", "yuv420p", "mp2"),
    (".mts", "libx264", "yuv420p", "ac3"),
]


def record(path, codec="libx264", format="yuv420p", sound="aac", tags=(1, 1, 1, 1), turn=0, words=None):
    """Each frame is brighter than the last, so their order shows."""
    start = 37 * (path.suffix == ".mts")
    with av.open(path, "w") as output:
        output.metadata["creation_time"] = "2020-01-02T03:04:05.000000Z"
        video = output.add_stream(
            codec, RATE, {"x265-params": "log-level=none"} if codec == "libx265" else {}
        )
        video.codec_context.width, video.codec_context.height, video.codec_context.pix_fmt = 128, 96, format
        for name, value in zip(TAGS, tags, strict=True):
            setattr(video.codec_context, name, 2 if name == "color_range" and "yuvj" in format else value)
        if turn:
            video.set_display_rotation(turn)
        audio, text = (
            output.add_stream(sound, 48_000, layout="mono"),
            words and output.add_mux_stream("subrip"),
        )
        for index in range(FRAMES):
            picture = av.VideoFrame.from_ndarray(drawn.meadow() // 2 + np.uint8(12 * index), format="rgb24")
            picture.pts, picture.time_base = start + index, Fraction(1, RATE)
            output.mux(video.encode(picture))
        tone = av.AudioFrame.from_ndarray(
            np.sin(np.arange(11_520, dtype=np.float32) / 20)[None] / 2, "fltp", "mono"
        )
        tone.sample_rate, tone.pts, tone.time_base = 48_000, start * 48_000 // RATE, Fraction(1, 48_000)
        output.mux([*video.encode(), *audio.encode(tone), *audio.encode()])
        if words:
            cue = av.Packet(words)
            cue.stream, cue.time_base, cue.pts, cue.dts, cue.duration = text, Fraction(1, 1000), 80, 80, 120
            output.mux(cue)
    return path


def sound_of(path):
    """When it starts, and how loud and long it is."""
    with av.open(path) as source:
        pieces, plain = list(source.decode(audio=0)), av.AudioResampler("fltp")
        samples = np.concatenate([each.to_ndarray()[0] for piece in pieces for each in plain.resample(piece)])
    return pieces[0].time, float(np.square(samples).sum())


def with_square(frame):
    square = drawn.block(frame.pixels.shape, 16, 16, 48, 48)
    return replace(frame, pixels=np.where(square[..., None], np.uint8(200), frame.pixels), changed=square)


@settings(max_examples=50)
@given(
    source=st.sampled_from(SOURCES),
    suffix=st.sampled_from([".mp4", ".mov", ".mkv", ".webm"]),
    tags=st.sampled_from([(1, 1, 1, 1), (9, 9, 16, 1), (6, 6, 6, 2)]),
    turn=st.sampled_from([0, 90, 180, -90]),
)
@example(SOURCES[1], ".mov", (9, 9, 16, 1), 0)
@example(SOURCES[9], ".mp4", (1, 1, 1, 1), 0)
@example(SOURCES[10], ".mp4", (1, 1, 1, 1), 0)
def test_timing_sound_depth_and_colours_are_kept_or_the_refusal_names_the_cause(
    tmp_path_factory, source, suffix, tags, turn
):
    folder, (kind, *codecs) = tmp_path_factory.mktemp("clip"), source
    clip, output = (
        record(folder / f"in{kind}", *codecs, tags, turn * (kind in (".mp4", ".mov"))),
        folder / f"out{suffix}",
    )
    before = list(read_frames(clip))
    bits = bit_depth(before[0].native.format)
    if bits > {".webm": 8, ".mkv": 16}.get(suffix, 12):
        with pytest.raises(EraseError, match=f"cannot hold this clip's {bits} bits"):
            write_clip(before, clip, output)
        return
    write_clip(map(with_square, before), clip, output)
    after = list(read_frames(output))

    assert [float(each.time) for each in after] == pytest.approx(np.arange(FRAMES) / RATE, abs=0.03)
    assert np.diff([float(each.time) for each in after]) == pytest.approx(1 / RATE, abs=0.002)
    assert sound_of(output) == (pytest.approx(0, abs=0.03), pytest.approx(sound_of(clip)[1], rel=0.15))
    assert bit_depth(after[0].native.format) == bits
    kept = TAGS[: 3 if codecs[1] == "gray" else 4]
    assert [getattr(after[0].native, name) or 1 for name in kept] == [
        getattr(before[0].native, name) or 1 for name in kept
    ]
    for old, new in zip(before, after, strict=True):
        assert abs(new.pixels[56:, 56:].mean() - old.pixels[56:, 56:].mean()) < 0.6
        assert new.pixels[24:40, 24:40].mean() == pytest.approx(200, abs=2)


def test_outside_the_hole_a_lossless_clip_keeps_every_sample(tmp_path):
    clip = record(tmp_path / "in.mkv", "ffv1", "yuv420p16le")
    write_clip(map(with_square, read_frames(clip)), clip, tmp_path / "out.mkv")
    old, new = (
        np.frombuffer(next(read_frames(each)).native.planes[0], np.uint16)
        for each in (clip, tmp_path / "out.mkv")
    )
    assert np.count_nonzero(old != new) == 32 * 32


def test_subtitles_and_the_time_of_recording_pass_through_every_container(tmp_path):
    clip = record(tmp_path / "0.mkv", words="Grüß dich".encode())
    for name in ("1.mp4", "2.mov", "3.mkv", "4.webm"):
        assert write_clip(read_frames(clip), clip, tmp_path / name) == []
        with av.open(clip := tmp_path / name) as written:
            (cue,) = (each for each in written.demux(subtitles=0) if "Grüß dich".encode() in bytes(each))
            assert (cue.pts * cue.time_base, cue.duration * cue.time_base) == pytest.approx(
                (0.08, 0.12), abs=0.03
            )
            assert written.metadata["creation_time"].startswith("2020-01-02T03:04:05")


def test_an_animated_webp_has_the_same_limit(tmp_path):
    first, second = (Image.new("L", (4000, 2300), shade) for shade in (0, 9))
    first.save(tmp_path / "large.webp", save_all=True, append_images=[second], method=0)
    with pytest.raises(EraseError, match="limit of 4K"):
        count_frames(tmp_path / "large.webp")


def test_what_a_killed_run_left_goes_with_the_next_one(tmp_path):
    killed = "with files.atomic(sys.argv[1]) as scratch: scratch.touch(); os._exit(9)"
    subprocess.run(
        [
            sys.executable,
            "-c",
            f"import os, sys; from eraselora.formats import files\n{killed}",
            tmp_path / "out.mp4",
        ]
    )
    assert len(list(tmp_path.iterdir())) == 1
    files.write_bytes(tmp_path / "out.mp4", b"whole")
    assert [path.name for path in tmp_path.iterdir()] == ["out.mp4"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named_as_the_cause(tmp_path, monkeypatch):
    clip, open_clip = record(tmp_path / "in.mp4"), av.open

    def onto_a_full_disk(path, mode="r", *given, **named):
        is_output = mode == "w" and isinstance(path, str)
        return open_clip("/dev/full", "w", "mp4") if is_output else open_clip(path, mode, *given, **named)

    monkeypatch.setattr(av, "open", onto_a_full_disk)
    with pytest.raises(EraseError, match=r"No space left on device\); free some space"):
        write_clip(read_frames(clip), clip, tmp_path / "out.mp4")
