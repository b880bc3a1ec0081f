"""Handlers for choosing a photo and marking it."""

from pathlib import Path

import gradio as gr

from eraselora.formats import files
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import MAX_BYTES, read_photo
from eraselora.formats.scene_file import decode_scene
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.imaging.shapes import grow, piece_at, solid
from eraselora.ui.editor import Drawing
from eraselora.ui.layout import EXAMPLES
from eraselora.ui.studio import Studio
from eraselora.ui.view import Updates, View
from eraselora.ui.visit import Visit, Work

CLICK_MARGIN = 0.004  # of the photo's longer side: SAM 2 cuts close


class Selecting:
    def __init__(self, studio: Studio, view: View) -> None:
        self.studio, self.view = studio, view

    def upload(self, visit: Visit, path: str) -> Updates:
        visit.begin(Work.on(read_photo(path)))
        return self.view.everything(visit)

    def example(self, visit: Visit, choice: gr.SelectData) -> Updates:
        photo = read_photo(path := EXAMPLES[choice.index])
        visit.begin(Work(photo, read_mask(path.with_suffix(".png"), photo.rgb.shape)))
        return self.view.everything(visit) | {self.view.ui.examples: gr.update(selected_index=None)}

    def load_scene(self, visit: Visit, path: str) -> Updates:
        visit.begin(Work.of(decode_scene(files.read_bytes(path, 2 * MAX_BYTES), Path(path).name)))
        return self.view.everything(visit)

    def head_start(self, visit: Visit) -> None:
        if visit.current is not None:
            self.studio.cpu.prepare(proxy(visit.current.photo.rgb))

    def upload_mask(self, visit: Visit, path: str) -> Updates:
        visit.advance(visit.work.with_mask(read_mask(path, visit.work.mask.shape)))
        return self.view.everything(visit)

    def click(self, visit: Visit, drawing: str, click: gr.SelectData) -> Updates:
        """Select the object under the pointer, or unselect what is selected there."""
        take_strokes(visit, drawing)
        work, small = visit.work, proxy(visit.work.photo.rgb)
        x, y = point_in(click, size_of(small))
        selected = resize_mask(work.mask, size_of(small))
        if selected[y, x]:
            mask = work.mask & ~resize_mask(grow(piece_at(selected, x, y), 1), size_of(work.mask))
        else:
            picked = solid(self.studio.cpu.pick(small, x, y))
            mask = work.mask | resize_mask(grow(picked, CLICK_MARGIN * max(picked.shape)), size_of(work.mask))
        visit.advance(work.with_mask(mask))
        return self.view.everything(visit)

    def erase_more(self, visit: Visit) -> Updates:
        if result := visit.work.result:
            visit.advance(Work.on(result.as_photo()))
        return self.view.everything(visit)

    def undo(self, visit: Visit, drawing: str) -> Updates:
        """The last stroke if there is one, or else the last step."""
        if strokes := Drawing.read(drawing).strokes:
            return self.view.selection(visit.work, Drawing(strokes=strokes[:-1]))
        visit.undo()
        return self.view.everything(visit)


def take_strokes(visit: Visit, drawing: str) -> None:
    visit.advance(visit.work.with_mask(Drawing.read(drawing).onto(visit.work.mask)))


def point_in(click: gr.SelectData, size: tuple[int, int]) -> tuple[int, int]:
    x, y = (min(max(0, int(value)), side - 1) for value, side in zip(click.index, size, strict=True))
    return x, y
