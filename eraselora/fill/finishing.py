"""From an engine's fills to the result. It needs no GPU, so it may run in another process than they did."""

from functools import partial

from eraselora.fill.choosing import best_first
from eraselora.fill.job import Filled, Job
from eraselora.fill.verdicts import verdicts_on
from eraselora.result import Result, RunnerUp
from eraselora.values.scene import SourceType


def finished(job: Job, filled: Filled) -> Result:
    scene, canvas, critic = job.scene, job.canvas, job.models.critic
    if critic and filled.draft and job.recipe.choose_best:
        filled = best_first(job, filled)
    best, *others = filled.ranked
    pixels = canvas.paste(best)
    source_type = SourceType.PARTLY_GENERATED if filled.generative else SourceType.EDITED
    verdict, *verdicts = verdicts_on(job, pixels, filled.ranked)
    return Result(
        canvas.turned_back(pixels),
        canvas.turned_back(canvas.changed),
        scene.photo,
        scene.models | ({"ranker": critic.name} if critic else {}) | filled.models,
        job.notes + filled.notes,
        scene.sources,
        filled.adapter,
        best,
        [
            RunnerUp(partial(canvas.result_of, fills), each)
            for fills, each in zip(others, verdicts, strict=True)
        ],
        verdict,
        source_type if job.recipe.source_type else SourceType.UNSTATED,
    )
