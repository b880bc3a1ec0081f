"""The "Watch it learn" tab: the miniature adapts live, on the CPU."""

from collections.abc import Iterator
from typing import Any

import gradio as gr
from PIL import Image

from eraselora import Progress, Result
from eraselora.imaging.overlays import breakdown
from eraselora.research.miniature.cases import DrawnCase, draw_case
from eraselora.research.miniature.live import LiveMiniature
from eraselora.research.miniature.world import SIZE
from eraselora.ui import fragments
from eraselora.ui.monitor import Monitor

INTRODUCTION = """\
**This is a toy.** The miniature is a text-to-image model of a few megabytes that knows only these
64 px drawings. It runs the same adaptation code as the large model, on this server's CPU, with the
drawing's true labels. It has seen so many herds that it expects one more animal in any gap. Watch
it learn this picture's background instead."""
FIRST_DRAWING = 1  # sheep on grass
ZOOM = 6
SHOWN_SIDE = ZOOM * SIZE


class Lesson:
    def __init__(self, miniature: LiveMiniature) -> None:
        self.miniature = miniature
        gr.Markdown(INTRODUCTION)
        with gr.Row(equal_height=True):
            number = gr.Number(
                FIRST_DRAWING, label="Drawing", precision=0, minimum=0, maximum=10**6, min_width=100
            )
            exclusion = gr.Checkbox(True, label="Exclude the look-alikes", min_width=200)
            button = gr.Button("Watch it learn", variant="primary", elem_id="learn")
        with gr.Row():
            task = _panel("Erase the orange one", value=breakdown(draw_case(FIRST_DRAWING).scene, ZOOM))
            plain, adapted = _panel("Plain model", visible=False), _panel("EraseLoRA", visible=False)
        status, charts = gr.HTML(elem_id="lesson-status"), gr.HTML()
        self.outputs = task, plain, adapted, status, charts
        button.click(
            self.run,
            [number, exclusion],
            list(self.outputs),
            api_visibility="private",
            show_progress="hidden",
            concurrency_limit=1,
        )

    def run(self, number: int | None, exclusion: bool) -> Iterator[dict[Any, Any]]:
        task, plain, adapted, status, charts = self.outputs
        case = draw_case(number := number or 0)
        monitor = Monitor(case.scene.photo.rgb)
        yield {
            task: breakdown(case.scene, ZOOM),
            status: fragments.status("Sampling the plain model"),
            charts: "",
        }
        *_, unadapted = self.miniature.stream(number, steps=0)
        assert isinstance(unadapted, Result)
        yield {plain: _shown(unadapted.image), adapted: _shown(unadapted.image)}
        for event in self.miniature.stream(number, exclusion=bool(exclusion)):
            if not isinstance(event, Progress):
                verdict = f"Plain model: {_verdict(case, unadapted)}. EraseLoRA: {_verdict(case, event)}."
                yield {adapted: _shown(event.image), status: fragments.notice(verdict)}
            elif event.stage != "draft" and monitor.take(event):
                picture = {adapted: _shown(event.preview)} if event.preview else {}
                yield picture | {status: monitor.status(event), charts: monitor.charts()}


def _verdict(case: DrawnCase, result: Result) -> str:
    return "an animal grew back" if case.has_ghost(result.pixels) else "the gap is clean"


def _panel(label: str, **options: Any) -> gr.Image:
    return gr.Image(label=label, interactive=False, buttons=[], format="png", height=SHOWN_SIDE, **options)


def _enlarged(picture: Image.Image) -> Image.Image:
    return picture.resize((SHOWN_SIDE, SHOWN_SIDE), Image.Resampling.NEAREST)


def _shown(picture: Image.Image) -> Any:
    return gr.update(value=_enlarged(picture), visible=True)
