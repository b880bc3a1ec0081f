"""The methods side by side on the miniature, which adapts live on the CPU."""

from collections.abc import Iterator

import gradio as gr

from eraselora import Result
from eraselora.fill.engines import ENGINES
from eraselora.research.miniature.cases import draw_case
from eraselora.research.miniature.live import LiveMiniature
from eraselora.research.showing.comparisons import Comparison, Panel, drawing_methods, on_a_drawing
from eraselora.research.showing.showcase import FIRST_DRAWING
from eraselora.ui.paper.photo import rival_menu
from eraselora.ui.running.monitor import Monitor
from eraselora.ui.templates import fragments


class OnTheToy:
    def __init__(self, miniature: LiveMiniature, saved: Comparison) -> None:
        self.miniature = miniature
        with gr.Row(equal_height=True):
            number = gr.Number(
                FIRST_DRAWING + 1, label="Drawing", precision=0, minimum=0, maximum=10**6, min_width=100
            )
            rival = rival_menu("Rival on the toy")
            button = gr.Button("Watch it learn", variant="primary", elem_id="learn")
        board = gr.HTML(
            fragments.comparison(saved, f"Drawing {FIRST_DRAWING}, as it was saved."), elem_id="lesson"
        )
        options = {"api_visibility": "private", "show_progress": "hidden", "concurrency_limit": 1}
        button.click(self.run, [number, rival], board, **options)

    def run(self, number: int | None, rival: str) -> Iterator[str]:
        case, results = draw_case(number := number or 0), dict[str, Result]()
        for method in drawing_methods(rival):
            done, monitor, preview = on_a_drawing(case, results).panels, Monitor(), None
            yield fragments.panels(done) + fragments.status(ENGINES[method].title)
            for event in self.miniature.stream(number, method=method):
                if isinstance(event, Result):
                    results[method] = event
                elif event.stage != "draft":
                    monitor.take(event)
                    live = (
                        [Panel(ENGINES[method].title, preview)]
                        if (preview := event.preview or preview)
                        else []
                    )
                    yield fragments.panels(done + live) + monitor.status + monitor.charts()
        yield (
            fragments.comparison(on_a_drawing(case, results), f"Drawing {number}, just now.")
            + monitor.charts()
        )
