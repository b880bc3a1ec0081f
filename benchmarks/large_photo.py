"""python -m benchmarks.large_photo: time and memory of the `cpu` profile at 4.8 and 48 megapixels."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from eraselora import Eraser
from eraselora.values.settings import ASSETS

SIZES = [(2680, 1790), (8480, 5660)]


def write_photo(folder: Path, size: tuple[int, int]) -> None:
    """The stairs example, enlarged, with grain so that it costs what a real file would."""
    enlarged = np.asarray(Image.open(ASSETS / "examples/stairs.jpg").resize(size))
    grain = np.random.default_rng(0).integers(0, 9, (size[1], size[0], 1), np.uint8)
    Image.fromarray(np.minimum(enlarged, 246) + grain).save(folder / "photo.jpg", quality=92)
    Image.open(ASSETS / "examples/stairs.png").resize(size).save(folder / "mask.png")


def main() -> None:
    eraser = Eraser("cpu")
    eraser.load()
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            write_photo(folder := Path(name), size)
            started = time.perf_counter()
            eraser.erase(eraser.analyse(folder / "photo.jpg", folder / "mask.png")).save(folder / "out.jpg")
            seconds, peak = (
                time.perf_counter() - started,
                resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
            )
            print(f"{size[0] * size[1] / 1e6:.1f} MP: {seconds:.0f} s, peak {peak:.1f} GB")


if __name__ == "__main__":
    main()
