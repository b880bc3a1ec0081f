"""python -m benchmarks.long_day: a long day for the app, on loopback.

It drives the tests' app: the real editor's requests and the real miniature on the real ZeroGPU worker,
with a finder of red things in place of BFE's models. Each visitor's photo has its own colour in a corner.
"""

import argparse
import gc
import io
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from harness import drawn
from harness.servers import App, Scheduler
from harness.tabs import Tab

SHAPE = 3000, 4000
CANCEL_EVERY = 7
WARM_UP = 0.2  # of the visitors: by then the caches, which are bounded, are full


def visit(app: App, number: int, meadow: np.ndarray, ball: np.ndarray) -> str:
    """How it ended: "own", "cancelled", "told" with a sentence, or "wrong"."""
    gc.collect()  # httpx keeps each visitor's files in a cycle
    photo, mark = meadow.copy(), (0, 20 * (number % 12), 9 * (number // 12 % 28))
    photo[ball], photo[:64, :64] = drawn.RED, mark
    Image.fromarray(photo).save(path := app.folder / f"{number}.jpg", quality=90)
    (tab := Tab(app.address)).upload(path, app.folder / "mask.png")
    path.unlink()
    if number % CANCEL_EVERY == 0:
        tab.act("erase")
        tab.act("cancel")
        return "cancelled"
    view = tab.erase()
    if not view.get("result"):
        return "told" if view["said"] or view["failure"] else "wrong"
    result = np.asarray(Image.open(io.BytesIO(tab.download().content)))
    is_own = np.abs(result[32, 32] - np.array(mark)).max() < 4 and drawn.is_red(result[ball]).mean() < 0.05
    return "own" if is_own and "adapted" in view["result"]["models"]["fill"] else "wrong"


def megabytes(app: App) -> float:
    total = 0
    for each in [app.process, *app.process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=300)
    parser.add_argument("--at-once", type=int, default=6)
    arguments = parser.parse_args()
    meadow, ball = drawn.meadow(SHAPE), drawn.disc(SHAPE, 1200, 1900, 150)
    with (
        tempfile.TemporaryDirectory() as name,
        Scheduler() as scheduler,
        App(Path(name), **scheduler.variables) as app,
        ThreadPoolExecutor(arguments.at_once) as pool,
    ):
        Image.fromarray(ball).save(app.folder / "mask.png")
        visits = [pool.submit(visit, app, 1 + number, meadow, ball) for number in range(arguments.visitors)]
        samples = []
        while (done := sum(each.done() for each in visits)) < len(visits):
            samples.append((done, megabytes(app)))
            if len(samples) % 30 == 0:
                print("after {} visitors: {:.0f} MB".format(*samples[-1]), flush=True)
            time.sleep(2)
        disk = sum(path.stat().st_size for path in app.folder.rglob("*") if path.is_file()) / 1e6
    outcomes = [each.result() for each in visits]
    growth, _ = np.polyfit(
        *zip(*(each for each in samples if each[0] >= WARM_UP * len(visits)), strict=True), 1
    )
    print({name: outcomes.count(name) for name in ("own", "cancelled", "told", "wrong")})
    print(f"The server and its workers peaked at {max(size for _, size in samples):.0f} MB.")
    print(f"Each visitor added {growth:.1f} MB of memory, and {disk / len(visits):.1f} MB on disk.")
    return int("wrong" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
