"""The mask editor: a proxy of the photo goes out, and strokes come back as coordinates.

`gr.ImageEditor` is not used because it misplaces a mask that the server supplies, which examples,
clicks and undo all do. Coordinates also leave an uploaded full-size mask exact where it is not touched.
"""

import secrets
from pathlib import Path
from typing import Annotated, Self

import cv2
import gradio as gr
import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from eraselora.formats.photos.write import data_url
from eraselora.imaging.overlays import COLOURS
from eraselora.imaging.resize import PROXY_SIDE, fitted, proxy, resize_mask, size_of
from eraselora.values.errors import EraseError
from eraselora.values.scene import Mask, Pixels

MAX_POINTS = 50_000
Coordinate = Annotated[float, Field(ge=-50, le=50)]  # a drag may leave the photo


class Stroke(BaseModel):
    """In units of the photo's longer side."""

    rub: bool
    radius: float = Field(gt=0, le=0.2)
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1)


class Drawing(BaseModel):
    """The editor's value. `revision` makes the browser redraw even if nothing else changed."""

    strokes: list[Stroke] = []
    photo: str = ""
    mask: str = ""
    revision: str = ""

    @classmethod
    def read(cls, value: str | None) -> Self:
        try:
            drawing = cls.model_validate_json(value or "{}")
        except ValidationError as error:
            raise EraseError("The brush strokes could not be read; reload the page.") from error
        if sum(len(stroke.points) for stroke in drawing.strokes) > MAX_POINTS:
            raise EraseError("There are too many brush strokes; upload the mask as a file.")
        return drawing

    def showing(self, photo: Pixels, mask: Mask) -> str:
        small = Image.fromarray(proxy(photo))
        marked = Image.new("RGBA", small.size)
        marked.paste(COLOURS["target"], mask=Image.fromarray(resize_mask(mask, small.size)))
        pictures = {
            "photo": data_url(small, "JPEG"),
            "mask": data_url(marked, "PNG"),
            "revision": secrets.token_hex(4),
        }
        return self.model_copy(update=pictures).model_dump_json()

    def onto(self, mask: Mask) -> Mask:
        if not self.strokes:
            return mask
        size, painted, rubbed = fitted(size_of(mask), PROXY_SIDE), 1, 2
        marks = np.zeros(size[::-1], np.uint8)
        for stroke in self.strokes:
            points = np.floor(np.array([stroke.points[0], *stroke.points]) * max(size)).astype(np.int32)
            width = max(1, round(2 * stroke.radius * max(size)))
            cv2.polylines(marks, [points], False, rubbed if stroke.rub else painted, width)
        added, removed = (resize_mask(marks == mark, size_of(mask)) for mark in (painted, rubbed))
        return (mask & ~removed) | added


def editor() -> gr.HTML:
    script = Path(__file__).with_suffix(".js").read_text("utf-8")
    return gr.HTML("", html_template="", js_on_load=script, colour=COLOURS["target"], elem_id="editor")
