"""python -m harness.animation: records the README's animation from the real app, with its waits cut short."""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from harness.browsing import Visitor, launch
from harness.servers import ROOT, App, wait_for

VIEWPORT = {"width": 1040, "height": 660}


def record(visitor):
    """Each picture, with its milliseconds."""

    def frame(milliseconds, shows=None):
        if shows:
            expect(visitor.canvas).to_have_attribute("data-shows", shows)
        visitor.page.mouse.move(0, 0)
        visitor.page.wait_for_timeout(100)
        return Image.open(io.BytesIO(visitor.page.screenshot())), milliseconds

    def slide(*values):
        for value in values:
            visitor.page.get_by_label("Before and after").fill(str(value))
            yield frame(70)

    visitor.settle()
    visitor.page.wait_for_timeout(2000)  # for its pictures and fonts
    yield frame(2600)
    visitor.press("Try this one")
    yield frame(800, "preview,marks")
    yield frame(1000, "preview,breakdown")
    visitor.settle()
    yield frame(1200, "photo")
    yield from slide(8, 20, 35, 50, 62, 68, 68, 68, 68, 62, 50, 35, 20, 8, 0)
    visitor.press("Without exclusion")
    visitor.settle()
    visitor.page.wait_for_timeout(1000)
    yield frame(1800, "photo")
    yield from slide(85, 70, 60, 50, 40, 30, 15)
    visitor.page.get_by_label("Before and after").fill("0")
    yield frame(1400)
    wait_for(lambda: not visitor.view()["pending"])
    visitor.show("breakdown")
    yield frame(2200, "photo,breakdown")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        App(Path(folder), "app.py", "--profile", "cpu", "--inpainter", "none") as app,
        sync_playwright() as playwright,
    ):
        browser = launch(playwright)
        (first, *rest), durations = zip(
            *record(Visitor.at(browser, app.address, viewport=VIEWPORT)), strict=True
        )
    first.save(
        ROOT / "docs/app.webp", save_all=True, append_images=rest, duration=durations, loop=0, quality=75
    )


if __name__ == "__main__":
    main()
