"""python -m benchmarks.visitors: how long one visitor waits because of the others.

It runs the app with the `cpu` profile's real models, and sends the editor's own requests. Each photo is an
example, enlarged, with grain of its own, so that no model has seen it before.
"""

import argparse
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle
from pathlib import Path

import numpy as np
from PIL import Image

from eraselora.imaging.shapes import innermost
from eraselora.values.examples import BENCHMARKED, example_files
from harness import drawn
from harness.servers import App
from harness.tabs import Tab

BUSY_VISITORS, CLICKING_VISITORS, CLOSED_TABS = 10, 20, 3


class TimedTab(Tab):
    seeds = count()

    def __init__(self, app, megapixels, example="stairs"):
        super().__init__(app.address)
        photo, mask = map(Image.open, example_files(example))
        scale = (megapixels * 1e6 / photo.width / photo.height) ** 0.5
        enlarged = np.asarray(photo.convert("RGB").resize([round(side * scale) for side in photo.size]))
        grain = np.random.default_rng(next(self.seeds)).integers(0, 9, (*enlarged.shape[:2], 1), np.uint8)
        self.photo = drawn.encoded(np.minimum(enlarged, 246) + grain, "JPEG", quality=90)
        self.place = [each / max(mask.size) for each in innermost(np.asarray(mask.convert("1")))[:2]]

    def open(self):
        self.get(f"photo/{self.send('photo', self.photo, 'photo.jpg')['photo']['key']}")
        return self

    def click(self):
        return timed(lambda: self.act("select", radius=0.005, points=[self.place]))

    def stroke(self):
        """The seconds until it is answered, and until the picture of the marks has arrived too."""
        points = np.random.default_rng(next(self.seeds)).normal(0, 0.004, (40, 2)).cumsum(axis=0) + 0.3
        answered = timed(lambda: self.act("brush", radius=0.02, points=points.tolist()))
        return answered, answered + timed(lambda: self.get(f"marks/{self.shown['marks']}").raise_for_status())


def timed(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def strokes(visitor, seconds):
    times, until = [], time.monotonic() + seconds
    while time.monotonic() < until:
        times.append(visitor.stroke())
        visitor.act("undo")
        time.sleep(0.3)
    (answered, drawn), worst = np.percentile(times, 95, axis=0), np.max(times, axis=0)[0]
    return f"{answered:.2f} s, {drawn:.2f} s with its picture (95% of {len(times)}); at worst {worst:.2f} s"


def strokes_beside_others(app, megapixels, seconds):
    def keep_busy(example):
        erased = 0
        for visitor in (each for each in visitors[example] if not over.is_set()):
            visitor.open().click()
            if visitor.erase().get("result"):
                erased += visitor.get(f"photo/{visitor.shown['photo']['key']}").is_success
        return erased

    examples, over = list(zip(range(BUSY_VISITORS), cycle(BENCHMARKED), strict=False)), threading.Event()
    visitors = {each: [TimedTab(app, megapixels, each[1]) for _ in range(4)] for each in examples}
    (eleventh := TimedTab(app, megapixels).open()).settled()
    time.sleep(5)
    print("a stroke, alone:", strokes(eleventh, 10), flush=True)
    with ThreadPoolExecutor(BUSY_VISITORS) as pool:
        erased = pool.map(keep_busy, examples)
        print(f"beside {BUSY_VISITORS} visitors:", strokes(eleventh, seconds), flush=True)
        over.set()
    print(f"they finished {sum(erased)} erases", flush=True)


def second_clicks(app, megapixels):
    visitors = [TimedTab(app, megapixels) for _ in range(CLICKING_VISITORS)]
    firsts = []
    for visitor in visitors:
        firsts.append(visitor.open().click())
        visitor.act("undo")
    (other := TimedTab(app, megapixels).open()).click()
    other.erase()
    for step in range(8):  # each is a new picture for the models to look at
        other.act("restore", radius=0.001, points=[[other.place[0] + step / 500, other.place[1]]])
        other.settled()
    time.sleep(10)
    seconds = [visitor.click() for visitor in visitors]
    print(
        f"a first click: {np.median(firsts):.2f} s. A second, by the first visitor: {seconds[0]:.2f} s;",
        end=" ",
    )
    print(f"by the {CLICKING_VISITORS}th: {seconds[-1]:.2f} s; at worst: {max(seconds):.2f} s", flush=True)


def after_closed_tabs(app, megapixels):
    def erase_behind(closing):
        *others, visitor = visitors = [TimedTab(app, megapixels).open() for _ in range(closing + 1)]
        for each in visitors:
            each.click()
            each.settled()
        time.sleep(5)
        for each in others:
            each.act("erase")
        seconds = timed(visitor.erase)
        visitor.settled()
        return seconds

    for closing in (0, 1, CLOSED_TABS):
        seconds = np.median([erase_behind(closing) for _ in range(3)])
        print(f"an erase behind {closing} closed tabs: {seconds:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=float, default=12)
    parser.add_argument("--seconds", type=float, default=60, help="of strokes beside the others")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, App(Path(folder), "app.py", "--profile", "cpu") as app:
        strokes_beside_others(app, arguments.megapixels, arguments.seconds)
        second_clicks(app, arguments.megapixels)
        after_closed_tabs(app, arguments.megapixels)
        print(f"errors in the server's log: {app.log.read_text().count('Traceback')}")


if __name__ == "__main__":
    main()
