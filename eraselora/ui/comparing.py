"""The "Compare" tab: EraseLoRA beside the plain backbone and a rival, with the paper's scores."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import gradio as gr

from eraselora import EraseError, Result, Scene
from eraselora.fill.engines import ENGINES
from eraselora.imaging.overlays import COLOURS, outlined
from eraselora.imaging.resize import proxy, resize_labels, size_of
from eraselora.research.evaluation.fidelity import psnr
from eraselora.research.evaluation.metrics import METRICS
from eraselora.research.evaluation.similarity import background_preservation
from eraselora.research.miniature.cases import draw_case
from eraselora.research.miniature.live import LiveMiniature
from eraselora.ui import erasing, fragments
from eraselora.ui.desk import Desk
from eraselora.ui.lane import Job
from eraselora.ui.workshop import Workshop
from eraselora.values.scene import Pixels, Region
from eraselora.values.settings import DINOV2, check_number

RIVALS = ("attentive-eraser", "attentive-eraser+bfe", "design-edit", "design-edit+bfe")
SHOWN_SIDE = 640
ON_THE_PHOTO = """\
Runs the plain model and a rival beside EraseLoRA, on the object that you marked in "Erase".
It is one GPU call, and a shorter one if you have erased that object already."""
WITHOUT_A_GPU = """\
This server has no diffusion model, so the methods are compared on **a toy** that knows only 64 px
drawings. If you have marked an object in "Erase", its draft is compared too."""
LEGEND = (
    "BG Sim. is how like the background the fill is, FG Sim. how like the objects, and BG Pres. how well "
    f"the rest is kept. Features are {DINOV2}'s, so the figures are not comparable with the paper's."
)


# The editor's script keeps the visitor's id.
WITH_VISITOR = "(_, rival, drawing) => [document.getElementById('editor').dataset.visitor, rival, drawing]"


class Comparing:
    def __init__(self, workshop: Workshop, miniature: LiveMiniature) -> None:
        self.workshop, self.studio, self.miniature = workshop, workshop.studio, miniature
        self.has_backbone = self.studio.eraser.backbone is not None
        gr.Markdown(ON_THE_PHOTO if self.has_backbone else WITHOUT_A_GPU)
        with gr.Row(equal_height=True):
            rival = gr.Dropdown(
                [(ENGINES[name].title, name) for name in RIVALS], value=RIVALS[0], label="Rival"
            )
            drawing = gr.Number(1, label="Drawing", precision=0, min_width=100, visible=not self.has_backbone)
            button = gr.Button("Compare", variant="primary", elem_id="compare")
        inputs, board = [gr.Textbox(visible=False), rival, drawing], gr.HTML(elem_id="comparison")
        button.click(
            self.run,
            inputs,
            board,
            js=WITH_VISITOR,
            api_visibility="private",
            show_progress="hidden",
            concurrency_limit=8,
        )

    def run(self, visitor: str, rival: str, number: int) -> Iterator[str]:
        desk, boards = self.workshop.desks.get(visitor), list[str]()
        pixels = math.prod(desk.step.picture.size) if desk.past else 0
        self.workshop.lane.join(job := Job(partial(self._compare, desk, rival, number, boards), pixels))
        try:
            for _ in job.follow():
                yield "".join(boards) + (job.status or fragments.status("Waiting for your turn"))
        except EraseError as error:
            boards.append(fragments.notice(str(error)))
        yield (board := "".join(boards)) + fragments.notice(LEGEND, "small") * ("<figure" in board)

    def _compare(self, desk: Desk, rival: str, number: int, boards: list[str], job: Job) -> None:
        methods, marked = ["plain", rival, "eraselora"], bool(desk.past and desk.step.subject.marks)
        if self.has_backbone and not marked:
            raise EraseError('There is nothing to compare yet; mark an object in "Erase".')
        if not self.has_backbone:
            boards.append(self._on_a_drawing(number, methods, job))
        if marked:
            boards.append(
                self._on_the_photo(desk, methods if self.has_backbone else ["draft-no-bfe", "draft"], job)
            )

    def _on_a_drawing(self, number: int, methods: list[str], job: Job) -> str:
        check_number("The drawing", number, 0, 10**6)
        case, results = draw_case(number), {}
        for method in methods:
            job.report(fragments.status(f"Running {ENGINES[method].title} on the drawing"))
            *_, result = self.miniature.stream(number, method=method)
            assert isinstance(result, Result)
            results[method] = result
        return self._panels("On a drawing, with the toy model", case.scene, results, case.truth)

    def _on_the_photo(self, desk: Desk, methods: list[str], job: Job) -> str:
        """The visitor's adapter is reused, and a result that the GPU time buys goes to their desk."""
        step, choices = desk.step, replace(desk.choices, method="eraselora", exclusion=True)
        source, work = step.subject, step.subject.load_work()
        kept = erasing.adapter_for(desk, source, choices)
        events = self.studio.compare(work, choices, methods, job.key, kept.get() if kept else None)
        work, outcome, _ = erasing.watch(job, events, work)
        results = dict(zip(methods, outcome.compared, strict=True))
        with desk.lock:
            if self.has_backbone and desk.step is step and (source is step or step.erasure.stand_in):
                erasing.show(desk, erasing.erased(desk, source, work, choices, outcome.result))
                erasing.add_variants(desk, desk.step.erasure, outcome.result)
        assert work.scene is not None
        return self._panels("On your photo", work.scene, results)

    def _panels(
        self, title: str, scene: Scene, results: Mapping[str, Result], truth: Pixels | None = None
    ) -> str:
        photo = proxy(scene.photo.rgb, SHOWN_SIDE)
        labels = resize_labels(scene.labels, size_of(photo))
        mask = labels == Region.TARGET
        panels: list[fragments.Panel] = [("To erase", outlined(photo, mask, COLOURS["target"]), {})]
        metric, ranked = "bg_sim" if truth is None else "psnr", {}
        for method, result in results.items():
            pixels = proxy(result.pixels, SHOWN_SIDE)
            scores = self.studio.cpu.similarity(photo, pixels, labels)
            scores |= {"bg_pres": background_preservation(photo, pixels, mask)}
            scores |= {} if truth is None else {"psnr": psnr(pixels, truth, mask)}
            shown = {METRICS[name].title: METRICS[name].shown(value) for name, value in scores.items()}
            panels.append((ENGINES[method].title, pixels, shown))
            ranked[ENGINES[method].title] = scores[metric]
        *_, ours = results.values()
        verdict = fragments.notice(winner(ranked, metric))
        return fragments.comparison(title, panels) + verdict + fragments.report(ours.models, ours.notes)


def winner(scores: Mapping[str, float], metric: str) -> str:
    first, second, *_ = sorted(scores, key=lambda name: -scores[name])
    title, lead = METRICS[metric].title.rstrip(" ↑"), METRICS[metric].shown(scores[first] - scores[second])
    outcome = f"“{first}” scored best on {title}, {lead} above “{second}”"
    outcome = outcome if float(lead) else f"“{first}” and “{second}” scored the same on {title.rstrip('.')}"
    return f"{outcome}. One picture proves little: “About” has the verdicts over many."
