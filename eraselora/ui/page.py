"""The page's tabs, and how the server is launched."""

import os
import threading
from pathlib import Path
from typing import Any

import gradio as gr
import gradio.mcp

from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.imaging.overlays import COLOURS
from eraselora.research.miniature.live import LiveMiniature
from eraselora.ui import shares
from eraselora.ui.api import Api
from eraselora.ui.choices import BOUNDS, methods
from eraselora.ui.comparing import Comparing
from eraselora.ui.lesson import Lesson
from eraselora.ui.routes import STATIC, editor_routes
from eraselora.ui.scratch import Scratch
from eraselora.ui.share_page import share_routes
from eraselora.ui.shares import ShareStore
from eraselora.ui.studio import Studio
from eraselora.ui.workshop import Workshop
from eraselora.ui.zerogpu import keep_the_heap_small
from eraselora.values.examples import EXAMPLES
from eraselora.values.settings import ASSETS

TEXTS = Path(__file__).with_name("texts")
CLAIMS = ASSETS.parent / "docs/claims.md"
DELETION = "Your photos are deleted after an hour without use, unless you share them."
MAX_QUEUE = 256
HEADER = "<h1>EraseLoRA</h1><p>Mark something in a photo, and it is gone.</p>"
# Gradio runs this with `element`, `props` and `trigger` in scope.
START_EDITOR = """
import(`${window.gradio_config.root}/editor/static/main.js`)
    .then(({ start }) => start(element, props.facts, (visitor) => trigger("submit", { visitor })));
"""


def launch(studio: Studio, shortfall: str = "", **options: Any) -> Any:
    """`shortfall` says what this server lacks."""
    keep_the_heap_small()
    workshop = Workshop(studio, ShareStore.from_environment(), Scratch())
    # The MCP server has read that variable already, and would keep the photos that it is sent for ever.
    os.environ["GRADIO_TEMP_DIR"] = gradio.mcp.DEFAULT_TEMP_DIR = str(workshop.scratch.cache)
    page = build(workshop, shortfall).queue(max_size=MAX_QUEUE, default_concurrency_limit=2, api_open=False)
    workshop.scratch.spare_present()
    threading.Thread(target=workshop.keep_tidy, daemon=True).start()
    fonts = ["Inter", "ui-sans-serif", "system-ui", "sans-serif"]
    theme = gr.themes.Default(primary_hue="blue", neutral_hue="slate", radius_size="lg", font=fonts).set(
        body_text_color_subdued="*neutral_600",
        body_text_color_subdued_dark="*neutral_300",
        button_primary_background_fill="*primary_600",
        color_accent="*primary_600",
    )
    return page.launch(
        theme=theme,
        css_paths=[STATIC / "tabs.css"],
        footer_links=["api"],
        max_file_size=MAX_BYTES,
        blocked_paths=[str(workshop.store.folder), str(workshop.scratch.private)],
        app_kwargs={"routes": [*share_routes(workshop.store), *editor_routes(workshop).routes]},
        mcp_server=True,
        run_history=False,
        ssr_mode=False,
        **options,
    )


def build(workshop: Workshop, shortfall: str) -> gr.Blocks:
    def start(event: gr.EventData) -> None:
        workshop.start(str(event.visitor))

    with gr.Blocks(title="EraseLoRA", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(HEADER, elem_id="header")
        with gr.Tab("Erase"):
            editor = gr.HTML(
                html_template="",
                js_on_load=START_EDITOR,
                apply_default_css=False,
                facts=_facts(workshop, shortfall),
            )
            editor.submit(start, api_visibility="private", show_progress="hidden", trigger_mode="multiple")
        miniature = LiveMiniature.apart()
        with gr.Tab("Compare"):
            Comparing(workshop, miniature)
        with gr.Tab("Watch it learn"):
            Lesson(miniature)
        with gr.Tab("About"):
            gr.Markdown(
                "\n".join(each.read_text("utf-8") for each in (TEXTS / "about.md", CLAIMS)), elem_id="about"
            )
        Api(workshop)
    return page


def _facts(workshop: Workshop, shortfall: str) -> dict[str, Any]:
    """What the editor needs to know of this server."""
    eraser = workshop.studio.eraser
    if backbone := eraser.backbone_title:
        runs = f"This server adapts {backbone} to each photo."
    else:
        runs = "This server has no diffusion model, so it shows the best of several quick fills."
    life = (
        f"lasts {shares.LIFETIME_DAYS} days"
        if workshop.store.lasting
        else "ends at this Space's next restart"
    )
    return {
        "html": (TEXTS / "editor.html").read_text("utf-8"),
        "runs": f"{runs} {shortfall} {DELETION}",
        "sharing": f"Anyone with a link sees it, at up to {shares.LONGEST_SIDE} px, without EXIF. It {life}.",
        "link_days": shares.LIFETIME_DAYS,
        "examples": EXAMPLES,
        "colours": COLOURS,
        "methods": methods(has_backbone=bool(backbone)),
        "bounds": BOUNDS,
        "defaults": {"start": eraser.recipe.start, "window": eraser.recipe.window},
        "most_bytes": MAX_BYTES,
        "has": {"backbone": bool(backbone), "layout": bool(eraser.models.layout and not backbone)},
    }
