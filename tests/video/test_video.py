import tracemalloc
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageSequence

from eraselora import EraseError, erase_video
from eraselora.cli import main
from eraselora.formats.clips import Frame, read_frames
from eraselora.imaging.shapes import overlap
from eraselora.video import filling
from eraselora.video.filling import Filler
from harness import drawn, offline, scripted_app

SHAPE = (96, 160)
RATE = Fraction(30_000, 1001)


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


@pytest.fixture(scope="module")
def eraser():
    return scripted_app.studio().eraser


@pytest.mark.parametrize("pan", [0, 3])
def test_the_true_background_is_taken_from_other_frames(eraser, pan):
    frames, filler = list(shot(10, pan)), Filler(eraser, 0)
    for result, (_, mask, truth) in zip(filler.fill(each[:2] for each in frames), frames, strict=True):
        assert np.abs(result.pixels.astype(int) - truth)[mask].mean() < 3
    assert filler.adaptations == 0


def test_what_no_frame_shows_is_invented_once_and_holds_still(eraser):
    frames, filler = list(shot(6, walk=0)), Filler(eraser, 0)
    results = [result.pixels.astype(int)[frames[0][1]] for result in filler.fill(each[:2] for each in frames)]
    assert not drawn.is_red(results[0]).any()
    assert np.abs(np.diff(results, axis=0)).mean() < 1
    assert filler.adaptations == 1


def test_the_adapter_is_reused_within_a_shot_and_trained_again_after_a_cut(eraser, monkeypatch):
    # A banner hides the whole top edge, so each frame of a pan has something new to invent.
    banner, reused = drawn.block(SHAPE, 0, 0, 160, 14), []
    erase = eraser.erase
    monkeypatch.setattr(
        eraser,
        "erase",
        lambda *args, adapter: reused.append(adapter is not None) or erase(*args, adapter=adapter),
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
        video.height, video.width = SHAPE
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


@pytest.mark.models
def test_sam2_follows_the_first_frames_mask(real_eraser):
    import torch

    from eraselora.video.tracking import Tracker

    frames = list(shot(3))
    tracker = Tracker(real_eraser.models.segmenter, torch.device("cpu"), frames[0][1])
    assert all(overlap(tracker.follow(frame.pixels), mask) > 0.8 for frame, mask, _ in frames)
