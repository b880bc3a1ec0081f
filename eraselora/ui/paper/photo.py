"""EraseLoRA beside other methods on the visitor's photo, with the paper's scores."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import gradio as gr

from eraselora import EraseError
from eraselora.fill.engines import ENGINES
from eraselora.research.showing.comparisons import DRAFTS, RIVALS, Comparison, on_a_photo
from eraselora.ui.editor import erasing
from eraselora.ui.editor.service import Service
from eraselora.ui.running.queue import QueuedJob
from eraselora.ui.sessions.session import Session
from eraselora.ui.templates import fragments

SAVED = (
    "Saved by the command “eraselora showcase”, on a CPU with no diffusion model. The photo and its marks "
    "were the best of about 75 tries at showing the effect: a fill that copies seldom grows a whole "
    "look-alike."
)
# The editor's script keeps the visitor's id.
WITH_VISITOR = "(_, rival) => [document.getElementById('editor').dataset.visitor, rival]"


def rival_menu(label: str, *, visible: bool = True) -> gr.Dropdown:
    choices = [(ENGINES[name].title, name) for name in RIVALS]
    return gr.Dropdown(choices, value=RIVALS[0], label=label, filterable=False, visible=visible)


class OnThePhoto:
    def __init__(self, service: Service, saved: Comparison) -> None:
        self.service, self.runner = service, service.runner
        self.has_backbone = service.eraser.backbone is not None
        with gr.Row(equal_height=True):
            rival = rival_menu("Rival", visible=self.has_backbone)
            button = gr.Button("Compare on my photo", variant="primary", elem_id="compare")
        status, board = gr.HTML(), gr.HTML(fragments.comparison(saved, SAVED), elem_id="comparison")
        inputs, outputs = [gr.Textbox(visible=False), rival], [board, status]
        options = {"api_visibility": "private", "show_progress": "hidden", "concurrency_limit": 8}
        button.click(self.run, inputs, outputs, js=WITH_VISITOR, **options)

    def run(self, visitor: str, rival: str) -> Iterator[tuple[object, str]]:
        """The comparison, and a line on how it is going."""
        session = self.service.sessions.get(visitor)
        try:
            if not (session.past and session.step.subject.marks):
                raise EraseError(
                    'There is nothing to compare yet; in "Erase", tap an example or mark an object.'
                )
            job = QueuedJob(partial(self._compare, session, rival), math.prod(session.step.picture.size))
            for _ in self.service.queue.follow(job):
                yield gr.skip(), job.monitor.status or fragments.status("Waiting for your turn")
            yield fragments.comparison(job.result, "Your photo, just now."), ""
        except EraseError as error:
            yield gr.skip(), fragments.notice(error.sentence)

    def _compare(self, session: Session, rival: str, job: QueuedJob) -> None:
        step, settings = session.step, session.settings.with_changes(method="eraselora", exclusion=True)
        settings, source = settings.updated({}, self.service.eraser), step.whole_subject()
        task = self.runner.analyse(replace(source.load_task(), settings=settings), job.report)
        if self.has_backbone:
            methods = ["plain", rival, "eraselora"]
            task = replace(task, adapter=erasing.earlier_adapter(session.trained, source, settings))
            task, best, own = self.runner.compare(
                task, self.runner.draft(task, job.report), methods, job.report
            )
            results = dict(zip(methods, own, strict=True))
            with session.lock:  # the GPU time has bought a result too, which the visitor may not have yet
                if session.step is step and (source is step or step.erasure.stand_in):
                    source, reused = (
                        source.with_scene(task.scene, task.analysis),
                        task.usable_adapter(self.service.eraser),
                    )
                    session.show(erasing.result_step(source, task, best, reused))
                    erasing.add_variants(session.step, best)
        else:
            results = {name: self.runner.draft(task.with_changes(method=name), job.report) for name in DRAFTS}
        job.result = on_a_photo(task.scene, results, self.runner.cpu.similarity)
