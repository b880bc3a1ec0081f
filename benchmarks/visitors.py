"""python -m benchmarks.visitors: a crowd and a long day for the app, on loopback.

It drives the tests' app: the real page and the real miniature on the real ZeroGPU worker, with a
finder of red things in place of BFE's models. Each visitor's photo has its own colour in a corner.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gradio_client import Client, handle_file
from PIL import Image

from harness import drawn
from harness.servers import App, Scheduler, wait_for

CANCEL_EVERY = 7


def erase(client: Client, folder: Path, number: int, *, cancel: bool = False) -> bool:
    """Whether the visitor got their own photo back, adapted and not just drafted."""
    scene, mark = drawn.balls((192, 256)), (0, 1 + number % 250, 1 + number // 250)
    scene.photo.rgb[0, 0] = mark
    paths = [folder / f"{number}-{name}.png" for name in ("photo", "mask")]
    for path, pixels in zip(paths, (scene.photo.rgb, scene.mask), strict=True):
        Image.fromarray(pixels).save(path)
    job = client.submit(*map(handle_file, paths), api_name="/erase")
    if cancel:
        wait_for(lambda: len(job.outputs()) >= 3 or job.done())
        job.cancel()
        return True
    result = Path(job.result())
    return result.name == "erased.png" and Image.open(result).getpixel((0, 0)) == mark


def megabytes(app: App) -> int:
    return (
        sum(each.memory_full_info().pss for each in [app.process, *app.process.children(recursive=True)])
        // 10**6
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=8)
    parser.add_argument("--erases", type=int, default=100)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        Scheduler() as scheduler,
        App(Path(name), **scheduler.variables) as app,
    ):
        folder = Path(name)
        clients = [
            Client(app.address, verbose=False, download_files=folder) for _ in range(arguments.visitors)
        ]
        started = time.perf_counter()
        with ThreadPoolExecutor(len(clients)) as pool:
            crowd = list(pool.map(lambda number: erase(clients[number], folder, number), range(len(clients))))
        seconds = time.perf_counter() - started
        print(f"{sum(crowd)} of {len(crowd)} at once got their own result, in {seconds:.0f} s")

        row = []
        for turn in range(1, arguments.erases + 1):
            cancel = turn % CANCEL_EVERY == 0
            own = erase(clients[turn % len(clients)], folder, len(clients) + turn, cancel=cancel)
            row += [] if cancel else [own]
            wait_for(lambda: len(scheduler.queries("/release")) == len(scheduler.queries("/schedule")))
            if turn % 20 == 0:
                print(f"after {turn} erases: {megabytes(app)} MB in the server and its workers", flush=True)
        print(f"{sum(row)} of {len(row)} in a row got their own result; the rest were cancelled")
        for client in clients:
            client.close()
    return 0 if all(crowd + row) else 1


if __name__ == "__main__":
    sys.exit(main())
