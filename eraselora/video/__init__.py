"""Erasing an object from a clip (the paper's Fig. 23). Frames stream through, so memory stays level."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from tqdm import tqdm

from eraselora.eraser import Eraser
from eraselora.formats import files
from eraselora.formats.clips import Frame, check_format, count_frames, read_frames, write_clip
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import pictures_in
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask, Pixels
from eraselora.values.settings import MAX_SEED, check_number
from eraselora.video.filling import Filler
from eraselora.video.tracking import Follow, Tracker


def erase_video(
    eraser: Eraser,
    clip: files.PathLike,
    mask: files.PathLike | None,
    output: files.PathLike,
    *,
    remove: str | None = None,
    seed: int = 0,
    invert_mask: bool = False,
) -> dict[str, str]:
    """`mask` is the first frame's, or a folder with one for each frame. Returns what ran, by role.

    Without one, what goes by the name `remove` in the first frame is erased.
    """
    clip, output = Path(clip), Path(output)
    if (mask is None) == (remove is None):
        raise EraseError("Give either a mask or the name of what to remove.")
    check_number("seed", seed, 0, MAX_SEED)
    files.check_output(output, [clip, mask or clip])
    total, frames, tracker = count_frames(clip), read_frames(clip), None
    check_format(clip, output)
    if mask and Path(mask).is_dir():
        marked = _from_folder(frames, Path(mask), total, invert_mask)
    else:
        first = next(frames)
        if mask:
            found = eraser.without_loops(first.pixels, read_mask(mask, first.pixels, invert=invert_mask))
        else:
            found = eraser.select(first.pixels, remove or "", belongings=eraser.recipe.complete)
        tracker = Tracker(first, found, lambda *shown: _follower(eraser, *shown))
        marked = tracker.track(frames)

    filler = Filler(eraser, seed)
    dropped = write_clip(tqdm(filler.fill(marked), "frames", total, disable=None, leave=False), clip, output)
    report = filler.report() | (
        {"note": f"{output.suffix} cannot hold the {', '.join(dropped)}."} if dropped else {}
    )
    if tracker and tracker.lost:
        raise EraseError(
            f"The object was lost in frames {_spans(tracker.lost)}, which {output} has unchanged; "
            "if it is in sight there, give a folder with a mask for each frame."
        )
    return report | ({"tracker": eraser.models.segmenter} if tracker and tracker.is_following else {})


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


def _follower(eraser: Eraser, first: Pixels, mask: Mask) -> Follow:
    from eraselora.models.loading import choose_device
    from eraselora.video.memory import Follower

    name = eraser.models.segmenter
    return Follower(name, choose_device(name, eraser.analysis_device), first, mask)


def _spans(numbers: list[int]) -> str:
    runs = (
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])
    )
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
