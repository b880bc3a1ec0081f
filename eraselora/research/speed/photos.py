"""Whole photos of 640 x 480, with the models warm and no head start."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from eraselora.eraser import Eraser
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import read_photo
from eraselora.imaging.resize import resize
from eraselora.research.evaluation.meter import Meter
from eraselora.research.speed.plain_photo import PlainPipeline
from eraselora.research.speed.race import Timings, race
from eraselora.research.speed.random_sd3 import TAGS
from eraselora.values.examples import BENCHMARKED, example_files
from eraselora.values.scene import Mask, Photo, Pixels, Scene
from eraselora.values.sizes import resize_mask

SIZE = 640, 480
Marked = tuple[Pixels, Mask]


def example_photos() -> list[Marked]:
    photos = {mask: read_photo(photo).rgb for photo, mask in map(example_files, BENCHMARKED)}
    return sized((photo, read_mask(mask, photo)) for mask, photo in photos.items())


def sized(photos: Iterable[Marked]) -> list[Marked]:
    return [(resize(photo, SIZE), resize_mask(mask, SIZE)) for photo, mask in photos]


def race_photos(
    eraser: Eraser, photos: Sequence[Marked], plain: PlainPipeline | None = None, *, analyse: bool = True
) -> Timings:
    def ours(meter: Meter, marked: Marked) -> None:
        scene = Scene(Photo(marked[0]), marked[1])
        if analyse:
            scene = eraser.analyse_marked(scene.photo, scene.mask)
            meter.lap("analyse")
        # With fewer than two tags, an adaptation would skip its puzzle loss and look faster.
        meter.follow(eraser.stream(replace(scene, background=TAGS)))

    # The warm-up is a mirror image, so that nothing of a timed photo is remembered.
    tasks = [(photos[0][0][:, ::-1].copy(), photos[0][1][:, ::-1].copy()), *photos]
    return race(
        "photo", {"baseline": partial(_plain, plain), "ours": ours} if plain else {"ours": ours}, tasks
    )


def _plain(pipeline: PlainPipeline, meter: Meter, marked: Marked) -> None:
    others = pipeline.analyse(*marked)
    meter.lap("analyse")
    pipeline.erase(*marked, others)
    meter.lap("draft")
