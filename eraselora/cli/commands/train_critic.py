"""eraselora train-critic"""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from eraselora import EraseError, Eraser
from eraselora.cli.commands import settings_of
from eraselora.formats import files
from eraselora.formats.photos.read import pictures_in, read_photo
from eraselora.imaging.resize import proxy, resize
from eraselora.models.close_ups import SIDE
from eraselora.models.critic import CriticFeatures
from eraselora.models.loading import choose_device
from eraselora.research.critic.examples import FilledHole, fill_random_hole
from eraselora.research.critic.fit import fit_head
from eraselora.values.scene import Pixels
from eraselora.values.settings import MAX_SEED, check_number

PHOTO_SIDE, LEAST_SIDE = 640, 64


def run(arguments: Namespace) -> None:
    check_number("holes", arguments.holes, 1, 10**6)
    check_number("seed", arguments.seed, 0, MAX_SEED)
    if not arguments.photos.is_dir():
        raise EraseError(f"There is no folder {arguments.photos}; check the path.")
    if not (paths := pictures_in(arguments.photos)):
        raise EraseError(f"There are no photos in {arguments.photos}; name the folder that holds them.")
    files.check_output(arguments.output, paths)
    eraser, random = Eraser(**settings_of(arguments)), np.random.default_rng(arguments.seed)
    if (ranker := eraser.models.ranker) is None:
        raise EraseError("The critic sees through a ranker; name one with --ranker.")
    encoder = CriticFeatures(ranker, choose_device(ranker, eraser.analysis_device))
    paths = [paths[index] for index in random.permutation(len(paths))[: arguments.holes]]
    means = [encoder.features([resize(_read(path), (SIDE, SIDE))])[0].mean(axis=0) for path in paths]

    def holes() -> Iterator[FilledHole]:
        for number in tqdm(range(arguments.holes), "holes", disable=None, leave=False):
            photo, stranger = (_read(paths[index % len(paths)]) for index in (number, number + 1))
            photo = photo[:, ::-1].copy() if random.random() < 0.5 else photo
            yield fill_random_hole(photo, stranger, eraser.layout, random)

    fit_head(encoder, np.mean(means, axis=0), holes()).save(arguments.output)
    print(
        f"Trained on {arguments.holes} holes in {len(paths)} photos. Use it with --critic {arguments.output}"
    )


def _read(path: Path) -> Pixels:
    photo = proxy(read_photo(path).rgb, PHOTO_SIDE)
    if min(photo.shape[:2]) < LEAST_SIDE:
        raise EraseError(f"{path} is too small or too narrow to learn from; take it out of the folder.")
    return photo
