"""Erasers that download nothing."""

from eraselora import Eraser
from eraselora.values.settings import MINIATURE

FLAGS = ["--layout", "none", "--inpainter", "none", "--ranker", "none"]
TOY = f"{MINIATURE}/."  # under its own name it is refused for anything but its drawings


def eraser(profile="cpu", **settings):
    return Eraser(profile, **{"layout": None, "inpainter": None, "ranker": None} | settings)
