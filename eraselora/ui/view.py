"""What the widgets show for a given state of the work."""

from dataclasses import astuple
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache

from eraselora.imaging import overlays
from eraselora.imaging.resize import proxy, size_of
from eraselora.imaging.shapes import Box
from eraselora.result import Result
from eraselora.ui import fragments
from eraselora.ui.choices import Choices
from eraselora.ui.editor import Drawing
from eraselora.ui.layout import Layout
from eraselora.ui.visit import Visit, Work
from eraselora.values.scene import Mask, Pixels

Updates = dict[Any, Any]


def shown(value: Any) -> Any:
    return gr.update(value=value, visible=True)


def before_and_after(before: Pixels, after: Pixels, changed: Mask) -> Any:
    """The divider starts left of the change, or the object would seem to be there still."""
    percent = 100 * Box.around(changed).left // changed.shape[1]
    return gr.update(value=(before, after), slider_position=min(50, max(3, percent - 4)))


def cached(content: bytes, name: str, widget: Any) -> str:
    """A file for the browser, in the cache that Gradio cleans."""
    return save_bytes_to_cache(content, name, widget.GRADIO_CACHE)


def result_file(result: Result, widget: Any, stem: str = "erased") -> str:
    content, suffix = result.for_the_web()
    return cached(content, stem + suffix, widget)


class View:
    def __init__(self, layout: Layout) -> None:
        self.ui = layout

    def everything(self, visit: Visit) -> Updates:
        ui = self.ui
        return (
            {widget: gr.update(visible=False) for widget in (ui.message, ui.shared_card, ui.charts)}
            | {ui.selection_card: gr.update(elem_classes=["card"])}
            | self.selection(visit.work)
            | self.outcome(visit)
        )

    def selection(self, work: Work, drawing: Drawing | None = None) -> Updates:
        return {self.ui.editor: (drawing or Drawing()).showing(work.photo.rgb, work.mask)}

    def outcome(self, visit: Visit) -> Updates:
        """The page at rest: the breakdown and the result, each if there is one."""
        ui, work = self.ui, visit.work
        updates = self.busy(False) | self.breakdown(work)
        updates |= {
            ui.result_card: gr.update(visible=work.result is not None),
            ui.links: gr.update(visible=False),
        }
        if work.result is not None:
            updates |= {
                ui.slider: self.pair(work.result, zoom=False),
                ui.zoom: False,
                ui.download: result_file(work.result, ui.download),
                ui.report: fragments.report(work.result.models, work.result.notes),
            }
        return updates

    def breakdown(self, work: Work) -> Updates:
        ui, scene = self.ui, work.scene
        if scene is None:
            return {ui.breakdown_card: gr.update(visible=False)}
        names = list(dict.fromkeys([*scene.non_targets, *scene.background, *scene.target, *scene.dropped]))
        return {
            ui.breakdown_card: gr.update(visible=True),
            ui.overlay: overlays.numbered_breakdown(scene),
            ui.tags: fragments.tags(scene)
            + ("" if work.result else fragments.report(scene.models, scene.notes)),
            ui.background: ", ".join(scene.background),
            ui.tag: gr.update(choices=names, value=names[0] if names else None),
        }

    def busy(self, running: bool) -> Updates:
        ui = self.ui
        return {
            ui.erase: gr.update(interactive=not running),
            ui.look: gr.update(interactive=not running),
            ui.status: gr.update(visible=running),
            ui.running: gr.update(visible=running),
            ui.finished: gr.update(visible=not running),
        }

    def choices(self, choices: Choices) -> Updates:
        return dict(zip(self.ui.choices, astuple(choices), strict=True))

    @staticmethod
    def pair(result: Result, *, zoom: bool) -> Any:
        box = Box(0, 0, *size_of(result.pixels))
        if zoom:
            change = Box.around(result.changed)
            box = change.padded(max(16, max(change.size) // 3), box.size)
        before, after = proxy(result.original.rgb[box.slices]), proxy(result.pixels[box.slices])
        return before_and_after(before, after, result.changed[box.slices])
