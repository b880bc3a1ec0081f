"""Pieces of HTML. Every text that a user or a model wrote is escaped here."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import cycle

import cv2
import numpy as np
from PIL import Image

from eraselora.formats.photos.write import data_url
from eraselora.imaging.overlays import TAG_COLOURS
from eraselora.imaging.resize import resize, size_of
from eraselora.values.scene import Pixels

Panel = tuple[str, Pixels, Mapping[str, str]]  # a title, a picture, and its scores
LOSSES = {"recon": "reconstruction", "align": "alignment", "div": "diversity"}
WAITING = '<div class="waiting" role="progressbar" aria-label="Progress"></div>'


def notice(text: str, kind: str = "note") -> str:
    return f'<p class="{kind}" role="status">{escape(text)}</p>'


def report(models: Mapping[str, str], notes: Iterable[str] = ()) -> str:
    """What ran, and what the visitor should know."""
    rows = "".join(f"<dt>{escape(role)}</dt><dd>{escape(model)}</dd>" for role, model in models.items())
    return "".join(map(notice, notes)) + f'<dl class="models">{rows}</dl>'


def status(title: str, step: int = 0, steps: int = 0, seconds_left: float | None = None) -> str:
    """A stage with a bar; without `steps`, the bar just shows activity."""
    detail = f"step {step} of {steps}" if steps else ""
    if seconds_left is not None:
        detail += f", about {max(1, round(seconds_left))} s left"
    bar = f'<progress value="{step}" max="{steps}" aria-label="Progress"></progress>' if steps else WAITING
    return f'<div class="status"><b>{escape(title)}</b><span>{detail}</span>{bar}</div>'


def loss_curves(history: Sequence[Mapping[str, float]]) -> str:
    """Smoothed, since each step draws its own noise level. Each curve has its own scale."""
    figures = []
    for name in LOSSES:
        if len(values := np.array([losses[name] for losses in history if name in losses])) < 2:
            continue
        window = np.ones(1 + len(values) // 8)
        values = np.convolve(values, window / len(window), "valid")
        heights = 38 - 36 * (values - values.min()) / (np.ptp(values) or 1)
        points = " ".join(
            f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, 100, len(values)), heights, strict=True)
        )
        curve = f'<svg viewBox="0 0 100 40" preserveAspectRatio="none"><polyline points="{points}"/></svg>'
        figures.append(f"<figure>{curve}<figcaption>{LOSSES[name]} {values[-1]:.3f}</figcaption></figure>")
    return _strip("Losses", figures)


def puzzle(picture: Image.Image, tags: Sequence[str]) -> str:
    pairs = [*zip(tags, cycle(TAG_COLOURS), strict=False), ("other objects", "black")]
    key = "".join(f'<li><i style="background: {colour}"></i>{escape(tag)}</li>' for tag, colour in pairs)
    image = f'<img alt="The photo, coloured by the tags below" src="{data_url(picture, "PNG")}">'
    return f'<h4>The puzzle: which tag leads where</h4><figure class="puzzle">{image}<ul>{key}</ul></figure>'


def tag_maps(maps: Mapping[str, np.ndarray], photo: Pixels) -> str:
    figures = []
    for tag, share in maps.items():
        heat = cv2.applyColorMap((255 * share).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[..., ::-1]
        blend = Image.blend(Image.fromarray(resize(photo, size_of(share))), Image.fromarray(heat), 0.75)
        picture = f'<img alt="" src="{data_url(blend, "JPEG")}">'
        figures.append(f"<figure>{picture}<figcaption>{escape(tag)}</figcaption></figure>")
    legend = (
        '<p class="legend">none <i></i> all. Where a map is yellow, the model paints with that tag in mind. '
        "The puzzle loss asks that one tag leads at each place, and that each leads somewhere in the gap.</p>"
    )
    return _strip("Each background tag's share of the attention", figures) + legend * bool(figures)


def comparison(title: str, panels: Sequence[Panel]) -> str:
    figures = []
    for name, pixels, scores in panels:
        drawing = max(pixels.shape) < 128
        source = data_url(Image.fromarray(pixels), "PNG" if drawing else "JPEG")
        rows = "".join(f"<dt>{metric}</dt><dd>{value}</dd>" for metric, value in scores.items())
        picture = f'<img alt="" class="{"drawing" * drawing}" src="{source}">'
        figures.append(f"<figure>{picture}<figcaption><b>{name}</b><dl>{rows}</dl></figcaption></figure>")
    return f'<h3>{title}</h3><div class="panels">{"".join(figures)}</div>'


def _strip(title: str, figures: Sequence[str]) -> str:
    return f'<h4>{title}</h4><div class="strip">{"".join(figures)}</div>' if figures else ""
