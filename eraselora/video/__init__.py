"""Erasing an object from a clip (the paper's Fig. 23). Frames stream through, so memory stays level."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from eraselora.eraser import Eraser
from eraselora.formats import files
from eraselora.formats.clips import Frame, count_frames, read_frames, write_clip
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import pictures_in
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask
from eraselora.values.settings import MAX_SEED, check_number
from eraselora.video.filling import Filler


def erase_video(
    eraser: Eraser,
    clip: files.PathLike,
    mask: files.PathLike,
    output: files.PathLike,
    *,
    seed: int = 0,
    invert_mask: bool = False,
) -> dict[str, str]:
    """`mask` is the first frame's, or a folder with one for each frame. Returns what ran, by role."""
    clip, mask = Path(clip), Path(mask)
    check_number("seed", seed, 0, MAX_SEED)
    files.check_output(output, [clip, mask])
    total, models = count_frames(clip), {}
    if mask.is_dir():
        marked = _from_folder(read_frames(clip), mask, total, invert_mask)
    else:
        marked, models = (
            _tracked(eraser, read_frames(clip), mask, invert_mask),
            {"tracker": eraser.models.segmenter},
        )
    filler = Filler(eraser, seed)
    write_clip(tqdm(filler.fill(marked), "frames", total, disable=None, leave=False), clip, Path(output))
    return models | filler.report()


def _from_folder(
    frames: Iterable[Frame], folder: Path, total: int, invert: bool
) -> Iterator[tuple[Frame, Mask]]:
    paths = pictures_in(folder)
    if len(paths) != total:
        raise EraseError(
            f"{folder} has {len(paths)} masks for {total} frames; give one for each, or just the first."
        )
    for frame, path in zip(frames, paths, strict=False):
        try:
            yield frame, read_mask(path, frame.pixels, invert=invert, may_be_empty=True)
        except EraseError as error:
            raise EraseError(f"{path.name}: {error}") from error


def _tracked(
    eraser: Eraser, frames: Iterator[Frame], path: Path, invert: bool
) -> Iterator[tuple[Frame, Mask]]:
    first = next(frames)
    mask = read_mask(path, first.pixels, invert=invert)
    from eraselora.models.loading import choose_device
    from eraselora.video.tracking import Tracker

    tracker = Tracker(
        eraser.models.segmenter, choose_device(eraser.models.segmenter, eraser.analysis_device), mask
    )
    for frame in chain([first], frames):
        yield frame, tracker.follow(frame.pixels)
