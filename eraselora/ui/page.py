"""The page's tabs, and how the server is launched."""

import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import gradio as gr
import gradio.mcp
from anyio.to_thread import current_default_thread_limiter
from fastapi.middleware import Middleware
from fastapi.responses import PlainTextResponse

from eraselora import EraseError
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.formats.share_record import LONGEST_SIDE
from eraselora.imaging.overlays import COLOURS
from eraselora.research.showing.showcase import load_showcase
from eraselora.ui import settings
from eraselora.ui.api import Api
from eraselora.ui.editor.routes import STATIC, editor_routes
from eraselora.ui.editor.service import Service
from eraselora.ui.paper.tab import paper_tab
from eraselora.ui.running.runner import Runner
from eraselora.ui.running.zerogpu import keep_the_heap_small
from eraselora.ui.sessions.scratch import Scratch
from eraselora.ui.sharing.preview import WithPreview
from eraselora.ui.sharing.routes import share_routes
from eraselora.ui.sharing.store import LIFETIME_DAYS, ShareStore
from eraselora.ui.starting import best_eraser
from eraselora.ui.templates import TEMPLATES, fragments
from eraselora.ui.theme import THEME
from eraselora.values.examples import EXAMPLES, SHOWCASE
from eraselora.values.settings import PAGE_SETTINGS

MAX_QUEUE = 256
# Gradio runs this with `element`, `props` and `trigger` in scope.
START_EDITOR = """
import(`${window.gradio_config.root}/editor/static/main.js`)
    .then(({ start }) => start(element, props.facts, (visitor) => trigger("submit", { visitor })));
"""


def serve(options: dict[str, Any], *, host: str | None = None, public: bool = False) -> None:
    """`options` are keywords for `Eraser`."""
    eraser, shortfall = best_eraser(options)
    if shortfall:
        print(f"note: {shortfall}", flush=True)
    launch(Runner.around(eraser), shortfall, server_name=host, share=public or None)


def launch(runner: Runner, shortfall: str = "", **options: Any) -> Any:
    """`shortfall` says what this server lacks."""
    keep_the_heap_small()
    service = Service(runner, ShareStore.from_environment(), Scratch())
    # The MCP server has read that variable already, and would keep the photos that it is sent for ever.
    os.environ["GRADIO_TEMP_DIR"] = gradio.mcp.DEFAULT_TEMP_DIR = str(service.scratch.cache)
    page = build(service, shortfall).queue(max_size=MAX_QUEUE, default_concurrency_limit=2, api_open=False)
    service.scratch.remove_on_signals()
    threading.Thread(target=service.keep_tidy, daemon=True).start()
    return page.launch(
        theme=THEME,
        css_paths=[STATIC / "page.css"],
        favicon_path=STATIC / "favicon.svg",
        footer_links=["api"],
        max_file_size=MAX_BYTES,
        blocked_paths=[str(service.store.folder), str(service.scratch.private())],
        app_kwargs=app_options(service),
        mcp_server=True,
        run_history=False,
        ssr_mode=False,
        **options,
    )


def app_options(service: Service) -> dict[str, Any]:
    """For the FastAPI app that Gradio makes."""
    return {
        "routes": [*share_routes(service.store), *editor_routes(service).routes],
        "middleware": [Middleware(WithPreview)],
        "lifespan": _with_more_threads,
        "exception_handlers": {
            EraseError: lambda _, error: PlainTextResponse(error.sentence, 409),
            OSError: lambda _, error: PlainTextResponse(service.storage.refusal_for(error), 507),
        },
    }


@asynccontextmanager
async def _with_more_threads(app: object) -> AsyncIterator[None]:
    """More than all the `Workers` can hold waiting, so that a stroke always finds one free."""
    current_default_thread_limiter().total_tokens = 160
    yield


def build(service: Service, shortfall: str) -> gr.Blocks:
    def start(event: gr.EventData) -> None:
        service.start(str(event.visitor))

    with gr.Blocks(title="EraseLoRA", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(fragments.wordmark(), elem_id="header")
        with gr.Tab("Erase"):
            editor = gr.HTML(
                html_template="",
                js_on_load=START_EDITOR,
                apply_default_css=False,
                facts=_facts(service, shortfall),
            )
            editor.submit(start, api_visibility="private", show_progress="hidden", trigger_mode="multiple")
        with gr.Tab("The paper", elem_id="paper"):
            paper_tab(service)
        Api(service)
    return page


def _facts(service: Service, shortfall: str) -> dict[str, Any]:
    """What the editor needs to know of this server."""
    eraser = service.eraser
    html = TEMPLATES.get_template("editor.html").render(
        proof=load_showcase(SHOWCASE)["photo"],
        examples=EXAMPLES,
        backbone=eraser.backbone_title,
        has_layout=bool(eraser.models.layout),
        shortfall=shortfall,
        methods=settings.methods(eraser),
        bounds={name: each.page for name, each in PAGE_SETTINGS.items()},
        defaults=settings.defaults(eraser),
        link_side=LONGEST_SIDE,
        link_days=LIFETIME_DAYS if service.store.lasting else None,
    )
    return {
        "html": html,
        "link_days": LIFETIME_DAYS,
        "colours": COLOURS,
        "most_bytes": MAX_BYTES,
        "has_backbone": bool(eraser.backbone_title),
    }
