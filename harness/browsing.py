"""A person at the page, in a headless browser: with a mouse at a desk, or with fingers on a phone."""

import io
import math
import shutil

import httpx
import numpy as np
from PIL import Image
from playwright.sync_api import expect

from harness import drawn
from harness.servers import wait_for

PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)
DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True},
}


def launch(playwright):
    """The system's Chromium, or else Playwright's. The headless shell takes far less processor time."""
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
    )


class Visitor:
    def __init__(self, page, *, touch=False):
        self.page, self.touch = page, page.context.new_cdp_session(page) if touch else None
        self.errors, self.app = [], page.main_frame  # another frame, if the page embeds the app
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.errors.append(error))

    @classmethod
    def at(cls, browser, address, device="desktop", **options):
        page = browser.new_context(**DEVICES[device] | options).new_page()
        visitor = cls(page, touch=device == "phone")
        page.goto(address)
        visitor.app = page.frames[-1]
        return visitor

    @property
    def canvas(self):
        return self.find("#editor canvas")

    def find(self, selector, **options):
        return self.app.locator(selector, **options)

    def duplicate(self):
        with self.page.expect_popup() as popup:
            self.page.evaluate("void window.open(location.href)")
        return Visitor(popup.value)

    def button(self, name):
        return self.app.get_by_role("button", name=name, exact=True).locator("visible=true").first

    def press(self, name):
        self.button(name).tap() if self.touch else self.button(name).click()

    def expand(self, name):
        if self.find("details:not([open]) > summary", has_text=name).count():
            self.find("summary", has_text=name).click()

    def sees(self, text):
        expect(self.app.get_by_text(text).locator("visible=true").first).to_be_visible()

    def is_on(self, what):
        expect(self.find(f"[data-show={what}]")).to_have_attribute("aria-pressed", "true")

    def show(self, what):
        self.press(what.title())
        self.is_on(what)

    def settle(self):
        expect(self.find("#editor")).to_have_attribute("aria-busy", "false")

    def upload(self, photo, mask=None):
        self.choose("photo", photo)
        if mask:
            self.choose("mask", mask)

    def choose(self, what, path):
        self.find(f"[data-upload={what}]").set_input_files(path)
        self.settle()

    def set(self, name, value):
        self.expand("Settings")
        field = self.find(f"#settings [name={name}]")
        if name == "method":
            field.select_option(value)
        else:
            field.set_checked(value) if isinstance(value, bool) else field.fill(str(value))

    def fetch(self, path, method="get"):
        """From this tab's own session."""
        visitor, origin = self.find("#editor").get_attribute("data-visitor"), self.app.evaluate("origin")
        return httpx.request(method, f"{origin}/editor/{visitor}/{path}", timeout=PATIENCE / 1000)

    def view(self):
        self.settle()
        return self.fetch("view", "post").json()

    def marks(self, query=""):
        """At the size that the page is sent them in."""
        if not (key := self.view().get("marks")):
            return np.zeros((1, 1), bool)
        return np.asarray(Image.open(io.BytesIO(self.fetch(f"marks/{key}{query}").content)))[..., 3] == 0x99

    def place(self, x, y):
        """Where a point, in shares of the unzoomed photo, is on the screen."""
        self.canvas.scroll_into_view_if_needed()
        box, shape = self.canvas.bounding_box(), float(self.find("#editor").evaluate(_SHAPE))
        height = min(box["height"], box["width"] / shape)
        left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        return left + (x - 0.5) * height * shape, top + (y - 0.5) * height

    def drag(self, *points):
        """One point is a tap."""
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
        (x, y), box = self.place(x, y), self.canvas.bounding_box()
        return self.canvas.evaluate(_COLOUR, [x - box["x"], y - box["y"]])

    def waits_to_see(self, place, *, red):
        wait_for(lambda: bool(drawn.is_red(np.array(self.shown_at(*place)))) == red, seconds=30)

    def circle(self, x, y, across, down):
        turns = np.linspace(0, 5.9, 14).tolist()
        self.drag(*((x + across * math.cos(turn), y + down * math.sin(turn)) for turn in turns))

    def erase(self, button="Erase"):
        self.settle()
        self.press(button)
        self.settle()
        expect(self.find("#download")).to_be_visible()

    def download(self, button="Download"):
        with self.page.expect_download() as download:
            self.press(button)
        return download.value

    def result(self):
        self.settle()
        return np.asarray(Image.open(self.download().path()).convert("RGB"))


_SHAPE = "editor => editor.style.getPropertyValue('--shape')"
_COLOUR = """(canvas, place) => {
    const at = place.map((value) => value * devicePixelRatio);
    return [...canvas.getContext("2d").getImageData(...at, 1, 1).data].slice(0, 3);
}"""
