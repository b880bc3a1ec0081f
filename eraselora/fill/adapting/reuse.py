"""Whether an adapter can serve another erase in its photo, and what is then left to train."""

from collections.abc import Iterable

import numpy as np

from eraselora.analyse.kinds import possible_backgrounds
from eraselora.fill.job import Job
from eraselora.formats.adapter import Adapter, Training
from eraselora.imaging.shapes import Box
from eraselora.values.scene import Region, Scene
from eraselora.values.settings import Recipe
from eraselora.values.sizes import fitted, resize_mask, size_of


def training_of(job: Job, windows: Iterable[Box], steps_left: int) -> Training:
    canvas = job.canvas
    unlearnt = canvas.labels == Region.TARGET.value
    for window in windows:
        unlearnt[window.slices] = canvas.labels[window.slices] != Region.BACKGROUND.value
    coarse = resize_mask(canvas.turned_back(unlearnt), fitted(canvas.size))
    return Training(job.tags, coarse, job.recipe.window_growth, steps_left)


def serves(adapter: Adapter, scene: Scene) -> bool:
    """It would paint back an object that it learnt as background, and knows nothing of other places."""
    if (training := adapter.training) is None:
        return False
    target = resize_mask(scene.mask, size_of(training.unlearnt))
    tags = possible_backgrounds(scene.background, scene.target)
    return set(tags) == set(training.tags) and bool(np.all(training.unlearnt[target]))


def continued(recipe: Recipe, adapter: Adapter) -> Recipe:
    """The steps that the adapter still lacks, at the resolution that it was trained at."""
    if (training := adapter.training) is None:
        return recipe.changed(steps=0)
    return recipe.changed(steps=min(recipe.steps, training.steps_left), window_growth=training.window_growth)
