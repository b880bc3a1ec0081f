import tracemalloc
from dataclasses import replace
from fractions import Fraction
from unittest.mock import Mock

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageSequence

from eraselora import EraseError, erase_video
from eraselora.cli import main
from eraselora.fill.brsa import repaint
from eraselora.formats.clips import Frame, read_frames
from eraselora.imaging.shapes import grow, overlap, share
from eraselora.video import filling
from eraselora.video.filling import Filler
from eraselora.video.tracking import Tracker
from harness import drawn, offline, scripted_app

SHAPE = (96, 160)
RATE = Fraction(30_000, 1001)
CPU = ["--profile", "cpu", *offline.FLAGS]


def landscape(seed=0):
    blobs = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 200, (96, 600)), (0, 0), 2)
    return (np.array([40, 140, 90]) + blobs[..., None]).clip(0, 255).astype(np.uint8)


def shot(count, pan=0, walk=8, seed=0):
    """(frame, mask, truth) of a red ball that moves `walk` px a frame while the camera pans."""
    for index in range(count):
        truth = landscape(seed)[:, pan * index : pan * index + SHAPE[1]]
        mask = drawn.disc(SHAPE, 30 + walk * index % 100, 50, 12)
        pixels = np.where(mask[..., None], np.array(drawn.RED, np.uint8), truth)
        yield Frame(pixels, index / RATE, 1 / RATE), mask, truth


@pytest.fixture(autouse=True)
def _light_analysis(monkeypatch):
    monkeypatch.setattr("eraselora.analyse.catalogue.load_analyst", lambda *_: scripted_app.light_analyst())


@pytest.fixture(scope="module")
def eraser():
    return scripted_app.runner().eraser


@pytest.fixture
def trainings(monkeypatch):
    monkeypatch.setattr(repaint, "adapt", spy := Mock(wraps=repaint.adapt))
    return spy


@pytest.mark.parametrize("pan", [0, 3])
def test_the_true_background_is_taken_from_other_frames(eraser, pan, trainings):
    frames, filler = list(shot(10, pan)), Filler(eraser, 0)
    for result, (_, mask, truth) in zip(filler.fill(each[:2] for each in frames), frames, strict=True):
        assert np.abs(result.pixels.astype(int) - truth)[mask].mean() < 3
    assert trainings.call_count == 0


def test_what_no_frame_shows_is_invented_once_and_holds_still(eraser, trainings):
    frames, filler = list(shot(6, walk=0)), Filler(eraser, 0)
    results = [result.pixels.astype(int)[frames[0][1]] for result in filler.fill(each[:2] for each in frames)]
    assert not drawn.is_red(results[0]).any()
    assert np.abs(np.diff(results, axis=0)).mean() < 1
    assert trainings.call_count == 1


def test_the_adapter_is_reused_within_a_shot_and_trained_again_after_a_cut(eraser, monkeypatch):
    # A banner hides the whole top edge, so each frame of a pan has something new to invent.
    banner, reused = drawn.block(SHAPE, 0, 0, 160, 14), []
    erase = eraser.erase
    monkeypatch.setattr(
        eraser,
        "erase",
        lambda *args, **named: reused.append(named["adapter"] is not None) or erase(*args, **named),
    )
    list(
        Filler(eraser, 0).fill(
            (frame, banner) for seed in (0, 1) for frame, _, _ in shot(3, pan=6, walk=0, seed=seed)
        )
    )
    assert reused == [False, True, True] * 2


def test_memory_does_not_grow_with_the_clips_length(eraser, monkeypatch):
    def peak(count):
        tracemalloc.start()
        for _ in Filler(eraser, 0).fill(each[:2] for each in shot(count, walk=20)):
            pass
        held = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return held

    monkeypatch.setattr(filling, "MAX_REACH", 4)
    assert peak(80) < 1.2 * peak(16)


@pytest.fixture
def clip(tmp_path):
    """Ten frames with a tone, and a folder of their masks."""
    (tmp_path / "masks").mkdir()
    with av.open(tmp_path / "clip.mp4", "w") as output:
        video, audio = output.add_stream("libx264", RATE, {"crf": "10"}), output.add_stream("aac", 48_000)
        video.codec_context.height, video.codec_context.width = SHAPE
        for index, (frame, mask, _) in enumerate(shot(10)):
            output.mux(video.encode(av.VideoFrame.from_ndarray(frame.pixels, format="rgb24")))
            Image.fromarray(mask).save(tmp_path / f"masks/frame{index + 1}.png")
        tone = av.AudioFrame.from_ndarray(
            np.sin(np.arange(16_000, dtype=np.float32) / 20)[None] / 2, "fltp", "mono"
        )
        tone.sample_rate, tone.pts = 48_000, 0
        output.mux([*video.encode(), *audio.encode(tone), *audio.encode()])
    return tmp_path / "clip.mp4"


def sound_of(path):
    with av.open(path) as source:
        return np.concatenate([samples.to_ndarray() for samples in source.decode(audio=0)], axis=1)


@pytest.mark.parametrize("name", ["out.MP4", "out.mkv", "out.webm"])
def test_a_clip_keeps_its_timing_colours_and_sound(clip, name):
    output = clip.with_name(name)
    assert (
        main(
            [
                "video",
                str(clip),
                str(clip.with_name("masks")),
                "-o",
                str(output),
                "--profile",
                "cpu",
                *offline.FLAGS,
            ]
        )
        == 0
    )
    frames = list(read_frames(output))
    assert np.diff([float(frame.time) for frame in frames]) == pytest.approx([1 / RATE] * 9, abs=1e-3)
    for frame, (_, _, truth) in zip(frames, shot(10), strict=True):
        assert np.abs(frame.pixels.astype(int) - truth).mean() < 4
    assert sound_of(output).std() == pytest.approx(sound_of(clip).std(), rel=0.1)
    if name == "out.MP4":
        assert np.array_equal(sound_of(output), sound_of(clip))
        assert av.open(output).streams.video[0].average_rate == RATE


@pytest.mark.parametrize("name", ["moving.gif", "moving.webp", "moving.png"])
def test_an_animation_becomes_a_gif(eraser, clip, name):
    first, *rest = (Image.fromarray(frame.pixels) for frame, _, _ in shot(10))
    first.save(clip.with_name(name), save_all=True, append_images=rest, duration=70)
    erase_video(eraser, clip.with_name(name), clip.with_name("masks"), clip.with_name("out.gif"))
    frames = [
        (np.asarray(each.convert("RGB")), each.info["duration"])
        for each in ImageSequence.Iterator(Image.open(clip.with_name("out.gif")))
    ]
    assert sum(duration for _, duration in frames) == 700
    assert all(np.abs(pixels.astype(int) - landscape()[:, :160]).mean() < 5 for pixels, _ in frames)


@pytest.mark.parametrize(
    ("source", "mask", "output", "message"),
    [
        ("gone.mp4", "masks", "out.mp4", "Cannot read .* as a clip"),
        ("clip.mp4", "masks", "clip.mp4", "never overwritten"),
        ("clip.mp4", "masks", "out.avi", "does not name a video format"),
        ("clip.mp4", ".", "out.mp4", "0 masks for 10 frames"),
    ],
)
def test_bad_input_leaves_no_output(eraser, clip, source, mask, output, message):
    with pytest.raises(EraseError, match=message):
        erase_video(eraser, *(clip.parent / name for name in (source, mask, output)))
    assert sorted(path.name for path in clip.parent.iterdir()) == ["clip.mp4", "masks"]


def red_things(first, mask):
    return drawn.is_red


def test_between_key_frames_the_mask_follows_the_flow():
    (first, mask, _), *rest = frames = list(shot(11, pan=2, walk=4))
    keys = []
    tracker = Tracker(first, mask, lambda *_: lambda pixels: keys.append(1) or drawn.is_red(pixels))
    for (_, found), (_, true, _) in zip(tracker.track(each[0] for each in rest), frames, strict=True):
        assert share(true, found) > 0.95
        assert overlap(true, found) > 0.35
    assert (len(keys), tracker.lost) == (3, [])


@pytest.mark.parametrize("opacity", [0.5, 1])
def test_a_mark_that_is_fixed_to_the_frame_is_not_tracked(opacity):
    logo = cv2.putText(np.zeros(SHAPE, np.uint8), "TV 9", (90, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2)
    cover = opacity * logo[..., None] / 255
    first, *rest = (
        replace(frame, pixels=(truth * (1 - cover) + 255 * cover).astype(np.uint8))
        for frame, _, truth in shot(9, pan=5)
    )
    tracker = Tracker(first, mask := grow(logo > 0, 2), None)
    assert [np.array_equal(found, mask) for _, found in tracker.track(rest)] == [True] * 9


def test_frames_in_which_the_object_was_lost_are_named(clip, monkeypatch, capsys):
    monkeypatch.setattr("eraselora.video._follower", lambda *_: lambda pixels: np.zeros(SHAPE, bool))
    command = ["video", str(clip), "-o", str(output := clip.with_name("out.mp4")), "--remove", "ball", *CPU]
    assert main(command) == 2
    assert "The object was lost in frames 5 to 10" in capsys.readouterr().err
    assert drawn.is_red(next(read_frames(output)).pixels).sum() == 0


def test_an_object_that_leaves_by_the_edge_is_not_lost():
    masks = [drawn.disc(SHAPE, 130 + 6 * index, 50, 12) for index in range(13)]
    first, *rest = (
        Frame(np.where(each[..., None], np.uint8(drawn.RED), landscape()[:, :160]), 0, 1) for each in masks
    )
    *_, (_, last) = (tracker := Tracker(first, masks[0], red_things)).track(rest)
    assert (last.any(), tracker.lost) == (False, [])


def test_a_passing_look_alike_is_neither_copied_into_the_hole_nor_changed(eraser):
    marked, others = [], []
    for index in range(9):
        # It walks in the target's steps, so the nearest frames show it where the target was.
        target, other = (drawn.disc(SHAPE, x + 9 * index, 50, 11) for x in (48, 20))
        pixels = np.where((target | other)[..., None], np.uint8(drawn.RED), landscape()[:, :160])
        marked.append((Frame(pixels, index / RATE, 1 / RATE), target))
        others.append(other)
    results = [drawn.is_red(each.pixels) for each in Filler(eraser, 0).fill(marked)]
    assert all(red[other].mean() > 0.98 for red, other in zip(results, others, strict=True))
    assert max(red[target].mean() for red, (_, target) in zip(results, marked, strict=True)) < 0.03


@pytest.mark.models
def test_sam2_follows_the_first_frames_mask(real_eraser):
    from eraselora.models import loading
    from eraselora.video.memory import Follower

    (first, mask, _), *rest = shot(3)
    follow = Follower(real_eraser.models.segmenter, loading.CPU, first.pixels, mask)
    assert all(overlap(follow(frame.pixels), mask) > 0.8 for frame, mask, _ in rest)
