"""The HTML that the server draws, from the templates in `texts/`."""

from typing import Any

from jinja2 import Environment, PackageLoader

from eraselora.formats.photos.write import data_url
from eraselora.imaging.overlays import TAG_COLOURS

TEMPLATES = Environment(loader=PackageLoader("eraselora.ui", "texts"), autoescape=True, trim_blocks=True)
TEMPLATES.filters["data_url"], TEMPLATES.globals["tag_colours"] = data_url, TAG_COLOURS
fragments: Any = TEMPLATES.get_template("fragments.html").module  # its macros are called as functions
