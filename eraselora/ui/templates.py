"""The HTML that the server draws, from the templates in `texts/`."""

from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader
from lucide.jinja import lucide

from eraselora.formats.photos.write import data_url
from eraselora.imaging.overlays import TAG_COLOURS
from eraselora.research.evaluation.metrics import METRICS
from eraselora.values.settings import short_name

TEMPLATES = Environment(loader=PackageLoader("eraselora.ui", "texts"), autoescape=True, trim_blocks=True)
TEMPLATES.filters |= {"data_url": data_url, "short_name": short_name}
TEMPLATES.globals["icon"] = partial(lucide, size=20, aria_hidden="true")
TEMPLATES.globals |= {"tag_colours": TAG_COLOURS, "metrics": METRICS}


def macros(name: str) -> Any:
    """A template's macros, to call as functions."""
    return TEMPLATES.get_template(name).module


fragments = macros("fragments.html")
