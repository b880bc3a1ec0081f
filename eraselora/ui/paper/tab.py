"""The tab's parts, from the top."""

import gradio as gr

from eraselora.research.miniature.live import LiveMiniature
from eraselora.research.showing.showcase import load_showcase
from eraselora.ui.editor.service import Service
from eraselora.ui.paper.photo import OnThePhoto
from eraselora.ui.paper.toy import OnTheToy
from eraselora.ui.templates import macros
from eraselora.values.examples import SHOWCASE
from eraselora.values.settings import ASSETS

CLAIMS = ASSETS.parent / "docs/claims.md"


def paper_tab(service: Service) -> None:
    saved, texts = load_showcase(SHOWCASE), macros("paper.html")
    gr.HTML(texts.opening(has_backbone=service.eraser.backbone is not None))
    OnThePhoto(service, saved["photo"])
    gr.HTML(texts.toy())
    OnTheToy(LiveMiniature.apart(), saved["drawing"])
    gr.HTML(texts.method())
    gr.Markdown(CLAIMS.read_text("utf-8").replace("# ", "## "), elem_id="claims")  # a level down
    gr.HTML(texts.closing())
