"""A person at the page, in headless Chromium: with a mouse at a desk, or with fingers on a phone."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from harness.servers import wait_for

PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)
DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True},
}


class Visitor:
    def __init__(self, page, *, touch=False):
        self.page, self.touch = page, page.context.new_cdp_session(page) if touch else None
        self.errors, self.canvas = [], page.locator("#editor canvas")
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.errors.append(error))

    @classmethod
    def at(cls, browser, address, device="desktop", **options):
        visitor = cls(browser.new_context(**DEVICES[device], **options).new_page(), touch=device == "phone")
        visitor.page.goto(address)
        return visitor

    def duplicate(self):
        with self.page.expect_popup() as popup:
            self.page.evaluate("void window.open(location.href)")
        return Visitor(popup.value)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).locator("visible=true").first

    def press(self, name):
        self.button(name).tap() if self.touch else self.button(name).click()

    def expand(self, name):
        if self.page.locator("details:not([open]) > summary", has_text=name).count():
            self.page.locator("summary", has_text=name).click()

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def settle(self):
        expect(self.page.locator("#editor")).to_have_attribute("aria-busy", "false")

    def upload(self, photo, mask=None):
        self.choose("photo", photo)
        if mask:
            self.choose("mask", mask)

    def choose(self, what, path):
        self.page.locator(f"[data-upload={what}]").set_input_files(path)
        self.settle()

    def set(self, name, value):
        self.expand("Settings")
        field = self.page.locator(f"#settings [name={name}]")
        field.set_checked(value) if isinstance(value, bool) else field.fill(str(value))

    def fetch(self, path, method="get"):
        """From this tab's own session."""
        visitor = self.page.locator("#editor").get_attribute("data-visitor")
        origin = self.page.evaluate("location.origin")
        return self.page.request.fetch(f"{origin}/editor/{visitor}/{path}", method=method)

    def view(self):
        self.settle()
        return self.fetch("view", "post").json()

    def marks(self, query=""):
        """At the size that the page is sent them in."""
        if not (key := self.view().get("marks")):
            return np.zeros((1, 1), bool)
        return np.asarray(Image.open(io.BytesIO(self.fetch(f"marks/{key}{query}").body())))[..., 3] == 0x99

    def place(self, x, y):
        """Where a point, in shares of the unzoomed photo, is on the screen."""
        self.canvas.scroll_into_view_if_needed()
        box, shape = self.canvas.bounding_box(), float(self.page.locator("#editor").evaluate(_SHAPE))
        height = min(box["height"], box["width"] / shape)
        left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        return left + (x - 0.5) * height * shape, top + (y - 0.5) * height

    def drag(self, *points):
        """One point is a click."""
        first, *rest = [self.place(*point) for point in points]
        if self.touch:
            return self.fingers([first], *([point] for point in rest))
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def fingers(self, *moments):
        kinds = ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"]
        for kind, places in zip(kinds, [*moments, []], strict=True):
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(places)]
            self.touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def zoom_in(self, x, y, factor):
        x, y = self.place(x, y)
        if self.touch:
            spans = np.geomspace(8, 8 * factor, 6).tolist()
            return self.fingers(*([(x - span, y), (x + span, y)] for span in spans))
        self.page.mouse.move(x, y)
        self.page.mouse.wheel(0, -500 * float(np.log(factor)))
        self.page.mouse.move(0, 0)

    def shown_at(self, x, y):
        """The canvas's own colour there."""
        wait_for(lambda: self.canvas.get_attribute("data-shows"))
        return self.canvas.evaluate(_COLOUR, self.place(x, y))

    def erase(self, button="Erase"):
        self.press(button)
        self.settle()
        expect(self.page.locator("#download")).to_be_visible()

    def download(self, button="Download"):
        with self.page.expect_download() as download:
            self.press(button)
        return download.value

    def result(self):
        return np.asarray(Image.open(self.download().path()).convert("RGB"))


_SHAPE = "editor => editor.style.getPropertyValue('--shape')"
_COLOUR = """(canvas, [x, y]) => {
    const { left, top } = canvas.getBoundingClientRect();
    const at = [x - left, y - top].map((value) => value * devicePixelRatio);
    return [...canvas.getContext("2d").getImageData(...at, 1, 1).data].slice(0, 3);
}"""
