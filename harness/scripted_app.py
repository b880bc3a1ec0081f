"""The real app and the real miniature, with BFE's models replaced by a finder of red things.

With ZeroGPU's variables set, it uses the real `spaces` worker on the CPU.
"""

from eraselora.ui import ON_ZEROGPU  # isort: skip  (first, as in the app: it imports `spaces`)

import json
import os

import numpy as np

from eraselora import Eraser
from eraselora.analyse.analyst import Analyst
from eraselora.analyse.locators.base import Found, Locator
from eraselora.analyse.reasoners.base import Reasoner
from eraselora.imaging.shapes import Box, pieces
from eraselora.models import memo
from eraselora.ui.running.runner import Runner
from eraselora.ui.running.stages import Stages
from eraselora.values.tags import Tags
from harness import drawn, offline

CRASHES = (0, 0, 0)  # a photo with this first pixel makes the large reasoner raise


class RedThings(Locator):
    def __init__(self):
        super().__init__(Blind())

    def survey(self, photo):
        """A tall one is a person, who may wear a tie."""
        things = [piece for piece in pieces(drawn.is_red(photo), 8) if piece.sum() > 20]
        ties = pieces((photo == drawn.TIE).all(axis=2), 8)
        return [Found("person" if _is_tall(each) else "ball", 1.0, each) for each in things] + [
            Found("tie", 1.0, each) for each in ties
        ]


def _is_tall(mask):
    width, height = Box.around(mask).size
    return height > 2.5 * width


class Blind:
    """A segmenter that goes by its prompt and by colour."""

    def features(self, photo):
        return []

    def grid(self, photo):
        return np.zeros((8, 8, 2), np.float32)

    def candidates(self, photo, x, y):
        """A disc, and the whole surface if that is no red thing."""
        channel = photo.argmax(axis=2)
        surface = [] if drawn.is_red(photo)[int(y), int(x)] else [channel == channel[int(y), int(x)]]
        return [drawn.disc(photo.shape, x, y, 8), *surface]

    def outline(self, photo, boxes):
        return [drawn.block(photo.shape, *box) & drawn.is_red(photo) for box in boxes]


class Says(Reasoner):
    def __init__(self, *background, fragile=False):
        self.background, self.fragile, self.calls = list(background), fragile, 0

    def describe(self, query, *, retry):
        self.calls += 1
        if self.fragile and tuple(query.photo[0, 0]) == CRASHES:
            raise RuntimeError("a crash in the worker")
        return Tags(["ball"], [], self.background)

    def name_surfaces(self, query, surfaces):
        names = ["sky" if query.photo[surface][:, 2].mean() > 150 else "lawn" for surface in surfaces]
        for name in names:
            query.noted("What is this?", name)
        return names


def light_analyst():
    return Analyst(Says(), RedThings(), {"reasoner": "light"})


def runner(**recipe):
    eraser = Eraser(
        "miniature", backbone=offline.TOY, **({"steps": 6, "sampling_steps": 4, "samples": 3} | recipe)
    )
    eraser.analyst = Analyst(
        Says("green grass", "blue sky", fragile=True), RedThings(), {"reasoner": "large"}
    )
    eraser.load()
    light = offline.eraser()
    light.analyst = light_analyst()
    return Runner(eraser, Stages(light))


def use_the_cpu_as_the_gpu():
    from importlib.resources import files

    from spaces.zero import config
    from spaces.zero import torch as gpu

    gpu.init = gpu.move = lambda *args, **kwargs: None
    gpu.pack = lambda: 0  # the real one deletes weights from the hub's cache
    card = json.loads((files("spaces.zero") / "configs.json").read_text())[1]
    config.get_config = lambda: card
    # Here, unlike on a Space, the CPU's models run in the process that forks.
    lock = memo._lock
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def main():
    from eraselora.ui.page import launch

    if ON_ZEROGPU:
        use_the_cpu_as_the_gpu()
    launch(runner())
