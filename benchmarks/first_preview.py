"""python -m benchmarks.first_preview: in Chromium, from pressing Erase to the first picture of a fill."""

import shutil
import tempfile
from pathlib import Path

from eraselora.ui.layout import EXAMPLES
from playwright.sync_api import sync_playwright

from harness.servers import App

# Resolves once the slider has loaded two different pictures.
WAIT_FOR_A_FILL = """async () => {
    const started = performance.now();
    document.querySelector("#erase").click();
    const loaded = () => [...document.querySelectorAll("#slider img")].filter(each => each.naturalWidth);
    while (new Set(loaded().map(each => each.src)).size < 2) await new Promise(requestAnimationFrame);
    return (performance.now() - started) / 1000;
}"""


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        App(Path(folder), "app.py", "--profile", "cpu") as app,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for number, example in enumerate(EXAMPLES):
            page.goto(app.address)
            page.locator("#examples .thumbnail-item").nth(number).click()
            page.locator("#editor img[src]").wait_for()
            page.wait_for_timeout(3000)  # a visitor's look at the photo
            print(f"{example.stem}: {page.evaluate(WAIT_FOR_A_FILL):.1f} s")
            page.locator("#download").wait_for()


if __name__ == "__main__":
    main()
