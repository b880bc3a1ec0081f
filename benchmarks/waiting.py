"""python -m benchmarks.waiting: in Chromium, from pressing Erase to the first preview and to the result."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from eraselora.values.examples import BENCHMARKED, example_files
from harness.browsing import Visitor, launch
from harness.servers import App, wait_for

LOOK_SECONDS = 5  # between choosing a photo and marking it
TIME_AN_ERASE = """async () => {
    const [started, canvas] = [performance.now(), document.querySelector("#editor canvas")];
    const until = async (holds) => {
        while (!holds(canvas.dataset.shows)) await new Promise((done) => setTimeout(done, 20));
        return (performance.now() - started) / 1000;
    };
    document.querySelector("#erase").click();
    const preview = await until((shows) => shows !== "photo,marks");
    return [preview, await until((shows) => ["photo", "photo,doubtful"].includes(shows))];
}"""


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        App(Path(folder), "app.py", "--profile", "cpu") as app,
        sync_playwright() as playwright,
    ):
        visitor = Visitor.at(launch(playwright), app.address)
        for name in BENCHMARKED:
            photo, mask = example_files(name)
            visitor.upload(photo)
            visitor.page.wait_for_timeout(1000 * LOOK_SECONDS)
            visitor.choose("mask", mask)
            expect(visitor.canvas).to_have_attribute("data-shows", "photo,marks")
            print("{}: preview {:.1f} s, result {:.1f} s".format(name, *visitor.page.evaluate(TIME_AN_ERASE)))
            wait_for(lambda: not visitor.view()["pending"])
            visitor.page.wait_for_timeout(1000 * LOOK_SECONDS)  # the server takes a head start on the result


if __name__ == "__main__":
    main()
