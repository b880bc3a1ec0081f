"""Handlers for the main button, and for the same job through the API."""

import io
import secrets
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gradio as gr

from eraselora import EraseError, Progress
from eraselora.formats.photos.masks import check_mask, read_mask
from eraselora.formats.photos.read import read_photo
from eraselora.imaging.resize import proxy, resize
from eraselora.ui import fragments
from eraselora.ui.choices import Choices
from eraselora.ui.monitor import Monitor
from eraselora.ui.refusals import as_api_error
from eraselora.ui.selecting import take_strokes
from eraselora.ui.studio import Studio
from eraselora.ui.view import Updates, View, before_and_after, cached, result_file, shown
from eraselora.ui.visit import Visit, Work
from eraselora.values.settings import MAX_SEED


class Erasing:
    def __init__(self, studio: Studio, view: View) -> None:
        self.studio, self.view = studio, view

    def erase(self, visit: Visit, drawing: str, *settings: Any) -> Iterator[Updates]:
        take_strokes(visit, drawing)
        check_mask(visit.work.mask)
        yield from self._run(visit, Choices(*settings))

    def another_seed(self, visit: Visit, *settings: Any) -> Iterator[Updates]:
        choices = Choices(*settings)
        yield from self._run(visit, replace(choices, seed=(choices.seed + 1) % (MAX_SEED + 1)))

    def finish_now(self, visit: Visit) -> None:
        if visit.job:
            self.studio.finish_now(visit.job)

    def cancel(self, visit: Visit) -> Updates:
        visit.job = None
        return self.view.outcome(visit) | {self.view.ui.charts: gr.update(visible=False)}

    def zoom(self, visit: Visit, zoom: bool) -> Updates:
        result = visit.work.result
        return {self.view.ui.slider: self.view.pair(result, zoom=zoom)} if result else {}

    def _run(self, visit: Visit, choices: Choices) -> Iterator[Updates]:
        try:
            yield from self._follow(visit, choices)
        except EraseError:
            yield self.cancel(visit)
            raise

    def _follow(self, visit: Visit, choices: Choices) -> Iterator[Updates]:
        ui, view, start = self.view.ui, self.view, visit.work
        before = proxy(start.photo.rgb)
        monitor = Monitor(before)
        visit.job = job = secrets.token_hex(16)
        yield (
            view.busy(True)
            | view.selection(start)
            | view.breakdown(start)
            | {
                ui.result_card: gr.update(visible=True),
                ui.status: shown(fragments.status("Starting")),
                ui.slider: before_and_after(before, before, start.mask),
                ui.finish: gr.update(visible=False),
                ui.charts: gr.update(visible=False),
                ui.seed: choices.seed,
            }
        )
        for event in self.studio.erase(start, choices, job):
            if visit.job != job or visit.current is not start:
                break  # the visitor has moved on, and this result would land on other work
            if isinstance(event, str):
                yield {ui.status: fragments.status(event)}
            elif isinstance(event, Progress):
                if monitor.take(event):
                    updates = {
                        ui.status: monitor.status(event),
                        ui.finish: gr.update(visible=event.stage == "adapt"),
                    }
                    if charts := monitor.charts():
                        updates[ui.charts] = shown(charts)
                    if event.preview:
                        updates[ui.slider] = (resize(before, event.preview.size), event.preview)
                    yield updates
            elif event.result is None:
                visit.current = start = event if start.result is None else start
                yield view.breakdown(event)
            else:
                visit.advance(event)
                yield view.outcome(visit)

    def api(self, visit: Visit, image: str, mask: str) -> Iterator[tuple[Visit, str]]:
        """Erase what the mask marks in white. Streams JPEG previews, and ends with the result file."""
        with as_api_error():
            yield from self._files(visit, image, mask)

    def _files(self, visit: Visit, image: str, mask: str) -> Iterator[tuple[Visit, str]]:
        photo, widget = read_photo(image), self.view.ui.download
        work = Work(photo, read_mask(mask, photo.rgb.shape))
        for event in self.studio.erase(work, Choices.of(self.studio.eraser.recipe), secrets.token_hex(16)):
            if isinstance(event, Progress) and event.preview:
                event.preview.save(content := io.BytesIO(), "JPEG", quality=88)
                yield visit, cached(content.getvalue(), "preview.jpg", widget)
            elif isinstance(event, Work) and event.result:
                visit.begin(event)
                # A program sees no notes, so the name says when the GPU was not to be had.
                yield visit, result_file(event.result, widget, "draft" if event.stand_in else "erased")
