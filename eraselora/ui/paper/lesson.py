"""The "Watch it learn" tab: the miniature adapts live, on the CPU."""

from collections.abc import Iterator

import gradio as gr
from PIL import Image

from eraselora import Result
from eraselora.imaging.overlays import breakdown
from eraselora.research.miniature.cases import DrawnCase, draw_case
from eraselora.research.miniature.live import LiveMiniature
from eraselora.ui.running.monitor import Monitor
from eraselora.ui.templates import fragments

INTRODUCTION = """\
**This is a toy.** The miniature is a text-to-image model of a few megabytes that knows only these
64 px drawings. It runs the same adaptation code as the large model, on this server's CPU, with the
drawing's true labels. It has seen so many herds that it expects one more animal in any gap. Watch
it learn this picture's background instead."""
FIRST_DRAWING = 1  # sheep on grass
ZOOM = 6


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
        board = gr.HTML(fragments.panels(_task(draw_case(FIRST_DRAWING))), elem_id="lesson")
        button.click(
            self.run,
            [number, exclusion],
            board,
            api_visibility="private",
            show_progress="hidden",
            concurrency_limit=1,
        )

    def run(self, number: int | None, exclusion: bool) -> Iterator[str]:
        pictures, monitor = _task(case := draw_case(number := number or 0)), Monitor()
        yield fragments.panels(pictures) + fragments.status("Sampling the plain model")
        *_, plain = self.miniature.stream(number, steps=0)
        assert isinstance(plain, Result)
        pictures |= {"Plain model": plain.image, "EraseLoRA": plain.image}
        for event in self.miniature.stream(number, exclusion=bool(exclusion)):
            if isinstance(event, Result):
                pictures["EraseLoRA"] = event.image
                said = fragments.notice(
                    f"Plain model: {_verdict(case, plain)}. EraseLoRA: {_verdict(case, event)}."
                )
            elif event.stage == "draft":
                continue
            else:
                monitor.take(event)
                pictures["EraseLoRA"], said = event.preview or pictures["EraseLoRA"], monitor.status
            yield fragments.panels(pictures) + said + monitor.charts()


def _task(case: DrawnCase) -> dict[str, Image.Image]:
    return {"Erase the orange one": breakdown(case.scene, ZOOM)}


def _verdict(case: DrawnCase, result: Result) -> str:
    return "an animal grew back" if case.has_ghost(result.pixels) else "the gap is clean"
