"""The results that the app opens with, in one folder: comparisons, thumbnails and a preview picture."""

import io
import json
from dataclasses import asdict, replace
from pathlib import Path

from PIL import Image, ImageOps

from eraselora.eraser import Eraser
from eraselora.formats import files
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import read_photo
from eraselora.imaging.captioned import captioned
from eraselora.research.miniature.cases import draw_case
from eraselora.research.miniature.live import LiveMiniature
from eraselora.research.showing import comparisons
from eraselora.research.showing.comparisons import Comparison, Panel
from eraselora.values.examples import EXAMPLES, example_files
from eraselora.values.settings import DINOV2

FIRST_DRAWING = 1  # sheep on grass
THUMBNAIL_SIDE = 240
PREVIEW_PANEL = 398, 630  # three of them make the 1200 x 630 that chat apps ask for
CAPTIONS = "To erase", "Without exclusion", "With exclusion"


def make_showcase(eraser: Eraser, folder: Path) -> None:
    from eraselora.models.loading import CPU
    from eraselora.research.evaluation.similarity import Similarity

    files.make_folder(folder)
    for name in EXAMPLES:
        photo = read_photo(example_files(name)[0]).rgb
        mask = read_mask(example_files(name)[1], photo)
        _save(
            comparisons.marked(photo, mask, comparisons.close_up(mask), THUMBNAIL_SIDE),
            folder / f"{name}.jpg",
        )

    scene, toy = eraser.analyse(*example_files(next(iter(EXAMPLES)))), LiveMiniature()
    results = {method: eraser.erase(scene, method=method) for method in comparisons.DRAFTS}
    real = comparisons.on_a_photo(scene, results, Similarity(DINOV2, CPU))
    parts = (ImageOps.fit(_image(each), PREVIEW_PANEL, centering=real.spot) for each in real.panels)
    _save(captioned(dict(zip(CAPTIONS, parts, strict=True))), folder / "preview.jpg")

    results = {method: toy.erase(FIRST_DRAWING, method) for method in comparisons.drawing_methods()}
    drawn = comparisons.on_a_drawing(draw_case(FIRST_DRAWING), results)
    record = {
        "photo": _saved(real, folder, "photo-{}.jpg"),
        "drawing": _saved(drawn, folder, "drawing-{}.png"),
    }
    files.write_bytes(folder / "showcase.json", json.dumps(record, indent=1, default=asdict).encode() + b"\n")


def load_showcase(folder: Path) -> dict[str, Comparison]:
    """The comparisons "photo" and "drawing". Their pictures are the names of files in that folder."""
    return {
        name: Comparison(**each | {"panels": [Panel(**panel) for panel in each["panels"]]})
        for name, each in json.loads((folder / "showcase.json").read_bytes()).items()
    }


def _saved(comparison: Comparison, folder: Path, pattern: str) -> Comparison:
    panels = []
    for number, panel in enumerate(comparison.panels):
        _save(_image(panel), folder / pattern.format(number))
        panels.append(replace(panel, picture=pattern.format(number)))
    return replace(comparison, panels=panels)


def _image(panel: Panel) -> Image.Image:
    assert isinstance(panel.picture, Image.Image)
    return panel.picture


def _save(picture: Image.Image, path: Path) -> None:
    picture.save(content := io.BytesIO(), Image.registered_extensions()[path.suffix], quality=86)
    files.write_bytes(path, content.getvalue())
