"""The paper's rivals, written from their descriptions. Each is a sampler on the frozen backbone."""

from dataclasses import replace

from eraselora.fill.brsa.repaint import Repaint
from eraselora.fill.brsa.sampling import Sampler
from eraselora.fill.job import Filled, Filling, Job
from eraselora.fill.rivals.attentive_eraser import AttentiveEraser
from eraselora.fill.rivals.design_edit import DesignEdit
from eraselora.values.progress import Progress


def plain(job: Job) -> Filling:
    return _sampled(job, Sampler)


def attentive(job: Job) -> Filling:
    return _sampled(job, AttentiveEraser)


def design(job: Job) -> Filling:
    return _sampled(job, DesignEdit)


def _sampled(job: Job, sampler: type[Sampler]) -> Filling:
    yield Progress("draft", 0, 1)
    yield Progress("draft", 1, 1, job.canvas.preview([]) if job.previews else None)
    repaint = Repaint(replace(job, tags=[]), job.canvas.holes, job.canvas.photo, sampler)
    samples = yield from repaint.run()
    how = f"{job.models.backbone_title}, by the {job.recipe.method} method"
    return Filled(samples, {"fill": how}, repaint.supervisor.notes)
