"""The "Compare" tab: EraseLoRA beside the plain backbone and a rival, with the paper's scores."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import gradio as gr
from PIL import Image

from eraselora import EraseError, Progress, Result, Scene
from eraselora.fill.engines import ENGINES
from eraselora.imaging.overlays import COLOURS, outlined
from eraselora.imaging.resize import proxy, resize_labels
from eraselora.research.evaluation.fidelity import psnr
from eraselora.research.evaluation.metrics import METRICS
from eraselora.research.evaluation.similarity import background_preservation
from eraselora.research.miniature.cases import draw_case
from eraselora.research.miniature.live import LiveMiniature
from eraselora.ui.editor import erasing
from eraselora.ui.editor.service import Service
from eraselora.ui.running.queue import QueuedJob
from eraselora.ui.sessions.session import Session
from eraselora.ui.templates import fragments
from eraselora.values.scene import Pixels, Region
from eraselora.values.settings import DINOV2, check_number
from eraselora.values.sizes import size_of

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
    def __init__(self, service: Service, miniature: LiveMiniature) -> None:
        self.service, self.runner, self.miniature = service, service.runner, miniature
        self.has_backbone = service.eraser.backbone is not None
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
        session = self.service.sessions.get(visitor)
        pixels = math.prod(session.step.picture.size) if session.past else 0
        job = QueuedJob(partial(self._compare, session, ["plain", rival, "eraselora"], number), pixels)
        try:
            for _ in self.service.queue.follow(job):
                yield job.monitor.status or fragments.status("Waiting for your turn")
            yield job.result + fragments.notice(LEGEND, "small")
        except EraseError as error:
            yield fragments.notice(str(error))

    def _compare(self, session: Session, methods: list[str], number: int, job: QueuedJob) -> None:
        marked = bool(session.past and session.step.subject.marks)
        if self.has_backbone and not marked:
            raise EraseError('There is nothing to compare yet; mark an object in "Erase".')
        drawing = "" if self.has_backbone else self._on_a_drawing(number, methods, job)
        job.result = drawing + (self._on_the_photo(session, methods, job) if marked else "")

    def _on_a_drawing(self, number: int, methods: list[str], job: QueuedJob) -> str:
        check_number("The drawing", number, 0, 10**6)
        case, results = draw_case(number), {}
        for done, method in enumerate(methods):
            job.report(Progress("sample", done, len(methods)))
            *_, result = self.miniature.stream(number, method=method)
            assert isinstance(result, Result)
            results[method] = result
        return self._panels("On a drawing, with the toy model", case.scene, results, case.truth)

    def _on_the_photo(self, session: Session, methods: list[str], job: QueuedJob) -> str:
        step, settings = session.step, session.settings.with_changes(method="eraselora", exclusion=True)
        settings, source = settings.updated({}, self.service.eraser), step.subject
        task = self.runner.analyse(replace(source.load_task(), settings=settings), job.report)
        if not self.has_backbone:
            drafts = {
                name: self.runner.draft(task.with_changes(method=name), job.report)
                for name in ("draft-no-bfe", "draft")
            }
            return self._panels("On your photo", task.scene, drafts)
        task = replace(task, adapter=erasing.earlier_adapter(session.trained, source, settings))
        task, best, own = self.runner.compare(task, self.runner.draft(task, job.report), methods, job.report)
        with session.lock:  # the GPU time has bought a result too, which the visitor may not have yet
            if session.step is step and (source is step or step.erasure.stand_in):
                reused = task.usable_adapter(self.service.eraser)
                session.show(erasing.result_step(source, task, best, reused))
                erasing.add_variants(session.step, best)
        return self._panels("On your photo", task.scene, dict(zip(methods, own, strict=True)))

    def _panels(
        self, title: str, scene: Scene, results: Mapping[str, Result], truth: Pixels | None = None
    ) -> str:
        photo = proxy(scene.photo.rgb, SHOWN_SIDE)
        labels = resize_labels(scene.labels, size_of(photo))
        mask = labels == Region.TARGET
        pictures = {"To erase": Image.fromarray(outlined(photo, mask, COLOURS["target"]))}
        metric, ranked, shown = "bg_sim" if truth is None else "psnr", {}, {}
        for method, result in results.items():
            pixels, name = proxy(result.pixels, SHOWN_SIDE), ENGINES[method].title
            scores = self.runner.cpu.similarity(photo, pixels, labels)
            scores |= {"bg_pres": background_preservation(photo, pixels, mask)}
            scores |= {} if truth is None else {"psnr": psnr(pixels, truth, mask)}
            pictures[name], ranked[name] = Image.fromarray(pixels), scores[metric]
            shown[name] = {METRICS[each].title: METRICS[each].shown(value) for each, value in scores.items()}
        return fragments.comparison(title, pictures, shown, winner(ranked, metric), result)


def winner(scores: Mapping[str, float], metric: str) -> str:
    first, second, *_ = sorted(scores, key=lambda name: -scores[name])
    title, lead = METRICS[metric].title.rstrip(" ↑"), METRICS[metric].shown(scores[first] - scores[second])
    outcome = f"“{first}” scored best on {title}, {lead} above “{second}”"
    outcome = outcome if float(lead) else f"“{first}” and “{second}” scored the same on {title.rstrip('.')}"
    return f"{outcome}. One picture proves little: “About” has the verdicts over many."
