"""The "Compare" tab: EraseLoRA beside the plain backbone and a rival, with the paper's scores."""

import secrets
from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from typing import Any

import gradio as gr

from eraselora import EraseError, Progress, Result, Scene
from eraselora.fill.engines import ENGINES
from eraselora.imaging.overlays import COLOURS, outlined
from eraselora.imaging.resize import proxy, resize_labels, size_of
from eraselora.research.evaluation.fidelity import psnr
from eraselora.research.evaluation.metrics import METRICS
from eraselora.research.evaluation.similarity import background_preservation
from eraselora.research.miniature.cases import draw_case
from eraselora.research.miniature.live import LiveMiniature
from eraselora.ui import fragments
from eraselora.ui.choices import Choices
from eraselora.ui.monitor import TITLES
from eraselora.ui.selecting import take_strokes
from eraselora.ui.studio import Studio
from eraselora.ui.view import Updates, View
from eraselora.ui.visit import Visit, Work
from eraselora.values.scene import Pixels, Region
from eraselora.values.settings import DINOV2, check_number

RIVALS = ("attentive-eraser", "attentive-eraser+bfe", "design-edit", "design-edit+bfe")
SHOWN_SIDE = 640
ON_THE_PHOTO = """\
Runs the plain model and a rival beside EraseLoRA, on the object that you marked in "Erase a photo".
It is one GPU call, and a shorter one if you have erased that object already."""
WITHOUT_A_GPU = """\
This server has no diffusion model, so the methods are compared on **a toy** that knows only 64 px
drawings. If you have marked an object in "Erase a photo", its draft is compared too."""
LEGEND = (
    "BG Sim. is how like the background the fill is, FG Sim. how like the objects, and BG Pres. how well "
    f"the rest is kept. Features are {DINOV2}'s, so the figures are not comparable with the paper's."
)


class Comparing:
    def __init__(self, studio: Studio, view: View, miniature: LiveMiniature) -> None:
        self.studio, self.view, self.miniature = studio, view, miniature
        self.has_backbone = studio.eraser.backbone is not None
        gr.Markdown(ON_THE_PHOTO if self.has_backbone else WITHOUT_A_GPU)
        with gr.Row(equal_height=True):
            self.rival = gr.Dropdown(
                [(ENGINES[name].title, name) for name in RIVALS], value=RIVALS[0], label="Rival"
            )
            self.drawing = gr.Number(
                1, label="Drawing", precision=0, min_width=100, visible=not self.has_backbone
            )
            self.button = gr.Button("Compare", variant="primary", elem_id="compare")
        self.board = gr.HTML(elem_id="comparison")

    def run(self, visit: Visit, rival: str, number: int, strokes: str, *settings: Any) -> Iterator[Updates]:
        if rival not in RIVALS:
            raise EraseError(f"Choose one of the rivals {', '.join(RIVALS)}.")
        if visit.current is not None:
            take_strokes(visit, strokes)
        marked = visit.current is not None and visit.current.mask.any()
        if self.has_backbone and not marked:
            raise EraseError('There is nothing to compare yet; mark an object in "Erase a photo".')
        choices, board = replace(Choices(*settings), method="eraselora"), ""
        try:
            if not self.has_backbone:
                board = yield from self._on_a_drawing(number, ["plain", rival, "eraselora"])
            if marked:
                methods = ["plain", rival, "eraselora"] if self.has_backbone else ["draft-no-bfe", "draft"]
                board += yield from self._on_the_photo(visit, choices, methods, board)
        except EraseError as error:
            board += fragments.notice(str(error))
        yield {self.board: board + fragments.notice(LEGEND, "small") * ("<figure" in board)}

    def _on_a_drawing(self, number: int, methods: list[str]) -> Generator[Updates, None, str]:
        check_number("The drawing", number, 0, 10**6)
        case, results = draw_case(number), {}
        for method in methods:
            yield {self.board: fragments.status(f"Running {ENGINES[method].title} on the drawing")}
            *_, result = self.miniature.stream(number, method=method)
            assert isinstance(result, Result)
            results[method] = result
        return self._panels("On a drawing, with the toy model", case.scene, results, case.truth)

    def _on_the_photo(
        self, visit: Visit, choices: Choices, methods: list[str], above: str
    ) -> Generator[Updates, None, str]:
        work, results = visit.work, {}
        for event in self.studio.compare(work, choices, methods, secrets.token_hex(16)):
            if isinstance(event, str):
                yield {self.board: above + fragments.status(event)}
            elif isinstance(event, Progress):
                if event.step == 1:
                    yield {self.board: above + fragments.status(TITLES[event.stage])}
            elif isinstance(event, Work):
                if visit.current is work:  # the main tab keeps what the GPU time bought
                    visit.advance(event)
                    yield self.view.everything(visit)
                work = event
            else:
                results = event
        assert work.scene is not None
        return self._panels("On your photo", work.scene, results)

    def _panels(
        self, title: str, scene: Scene, results: Mapping[str, Result], truth: Pixels | None = None
    ) -> str:
        photo = proxy(scene.photo.rgb, SHOWN_SIDE)
        labels = resize_labels(scene.labels, size_of(photo))
        mask = labels == Region.TARGET
        panels: list[fragments.Panel] = [("To erase", outlined(photo, mask, COLOURS["target"]), {})]
        for method, result in results.items():
            pixels = proxy(result.pixels, SHOWN_SIDE)
            scores = self.studio.cpu.similarity(photo, pixels, labels) | {
                "bg_pres": background_preservation(photo, pixels, mask)
            }
            scores |= {} if truth is None else {"psnr": psnr(pixels, truth, mask)}
            shown = {METRICS[name].title: METRICS[name].shown(value) for name, value in scores.items()}
            panels.append((ENGINES[method].title, pixels, shown))
        *_, ours = results.values()
        return fragments.comparison(title, panels) + fragments.report(ours.models, ours.notes)
