"""The page: which event runs which handler, and how the server is launched."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from eraselora.formats.photos.read import MAX_BYTES
from eraselora.research.miniature.live import LiveMiniature
from eraselora.ui import ON_ZEROGPU, fragments
from eraselora.ui.choices import Choices
from eraselora.ui.comparing import Comparing
from eraselora.ui.correcting import Correcting
from eraselora.ui.erasing import Erasing
from eraselora.ui.layout import Layout
from eraselora.ui.lesson import Lesson
from eraselora.ui.refusals import for_page
from eraselora.ui.selecting import Selecting
from eraselora.ui.shares import ShareStore
from eraselora.ui.sharing import Sharing
from eraselora.ui.studio import Studio
from eraselora.ui.view import View
from eraselora.ui.visit import Visit

HERE = Path(__file__).parent
KEPT_SECONDS = 3600  # uploads, previews and an idle visitor's work
MAX_VISITS = 256
MAX_QUEUE = 48
# Erases share one lane. ZeroGPU gives each its own worker; elsewhere they share one backbone.
ERASE_LANE = {"concurrency_id": "erase", "concurrency_limit": 4 if ON_ZEROGPU else 1}
HEADER = "<h1>EraseLoRA</h1><p>Mark an object and it is gone, with no look-alike growing back.</p>"


def launch(studio: Studio, **options: Any) -> Any:
    store = ShareStore.from_environment()
    store.sweep()
    page = build(studio, store).queue(max_size=MAX_QUEUE, default_concurrency_limit=2, api_open=False)
    fonts = ["Inter", "ui-sans-serif", "system-ui", "sans-serif"]
    theme = gr.themes.Default(primary_hue="blue", neutral_hue="slate", radius_size="lg", font=fonts)
    return page.launch(
        theme=theme.set(
            body_text_color_subdued="*neutral_600", button_primary_background_fill="*primary_600"
        ),
        css_paths=[HERE / "style.css"],
        footer_links=["api"],
        max_file_size=MAX_BYTES,
        blocked_paths=[str(store.folder)],
        state_session_capacity=MAX_VISITS,
        run_history=False,
        ssr_mode=False,
        **options,
    )


def build(studio: Studio, store: ShareStore) -> gr.Blocks:
    eraser = studio.eraser
    with gr.Blocks(title="EraseLoRA", analytics_enabled=False, delete_cache=(600, KEPT_SECONDS)) as page:
        gr.HTML(HEADER, elem_id="header")
        visit = gr.State(Visit(), time_to_live=KEPT_SECONDS)
        with gr.Tab("Erase a photo"):
            layout = Layout(
                Choices.of(eraser.recipe),
                has_backbone=eraser.backbone is not None,
                has_layout=eraser.models.layout is not None,
                lasting_links=store.lasting,
            )
            gr.HTML(fragments.notice(_what_runs(studio), "small"))
        view, miniature = View(layout), LiveMiniature.apart()
        with gr.Tab("Compare"):
            comparing = Comparing(studio, view, miniature)
        with gr.Tab("Watch it learn"):
            Lesson(miniature)
        with gr.Tab("How it works"):
            gr.Markdown((HERE / "about.md").read_text("utf-8"), elem_id="about")
        _wire(page, visit, view, comparing, studio, store)
    return page


def _what_runs(studio: Studio) -> str:
    kept = "Uploads are deleted after about an hour; nothing else is kept unless you share it."
    if backbone := studio.eraser.backbone_title:
        return f"This server adapts {backbone} to each photo. {kept}"
    guide = f", following a layout by {layout}" if (layout := studio.eraser.models.layout) else ""
    return f"This server has no diffusion model: it copies the photo's own background{guide}. {kept}"


def _wire(
    page: gr.Blocks, visit: gr.State, view: View, comparing: Comparing, studio: Studio, store: ShareStore
) -> None:
    ui = view.ui
    selecting, correcting = Selecting(studio, view), Correcting(studio, view)
    erasing, sharing = Erasing(studio, view), Sharing(store, view)
    widgets = [widget for widget in vars(ui).values() if not isinstance(widget, list)]
    outputs = list(dict.fromkeys([visit, *widgets, *ui.choices, comparing.board]))

    def on(
        trigger: Any, handler: Callable[..., Any], *inputs: Any, spinner: Any = None, **options: Any
    ) -> Any:
        progress = {"show_progress_on": spinner} if spinner else {"show_progress": "hidden"}
        handler = for_page(handler, visit)
        return trigger(
            handler,
            [visit, *inputs],
            outputs,
            api_name="page",
            api_visibility="private",
            **progress,
            **options,
        )

    opened = [
        on(ui.upload.upload, selecting.upload, ui.upload, spinner=ui.upload),
        on(ui.examples.select, selecting.example),
        on(ui.load_scene.upload, selecting.load_scene, ui.load_scene),
        on(ui.more.click, selecting.erase_more),
    ]
    opened[0].then(lambda: None, None, ui.upload, api_visibility="private")
    for event in opened:
        event.success(None, js="() => window.scrollTo({top: 0, behavior: 'smooth'})")
        event.success(
            selecting.head_start,
            visit,
            api_visibility="private",
            concurrency_id="head start",
            concurrency_limit=1,
        )
    on(ui.upload_mask.upload, selecting.upload_mask, ui.upload_mask)
    on(ui.editor.select, selecting.click, ui.editor, spinner=ui.editor)
    on(ui.undo.click, selecting.undo, ui.editor)

    on(ui.look.click, correcting.look, ui.editor, spinner=ui.editor).success(None, js=_reveal("tags"))
    on(ui.overlay.select, correcting.click, ui.action, ui.shape, spinner=ui.overlay)
    on(ui.move.click, correcting.move, ui.tag, ui.group)
    on(ui.background.submit, correcting.name_background, ui.background)
    on(ui.save_scene.click, correcting.save_scene).success(None, js=_PRESS_SCENE_FILE)

    runs = [
        on(ui.erase.click, erasing.erase, ui.editor, *ui.choices, **ERASE_LANE),
        on(ui.again.click, erasing.another_seed, *ui.choices, **ERASE_LANE),
    ]
    ui.erase.click(None, js=_reveal("slider"))
    for run in runs:
        on(run.failure, erasing.cancel)  # such as a full queue
    on(ui.cancel.click, erasing.cancel, cancels=runs, queue=False)
    on(ui.finish.click, erasing.finish_now, queue=False)
    on(ui.zoom.input, erasing.zoom, ui.zoom)

    compared = comparing.rival, comparing.drawing, ui.editor, *ui.choices
    on(comparing.button.click, comparing.run, *compared, **ERASE_LANE)

    on(page.load, sharing.open)
    on(ui.share.click, sharing.make, ui.share_all)
    on(ui.delete_made.click, sharing.delete)
    on(ui.delete_opened.click, sharing.delete)

    image, mask, result = (gr.File(label=name, visible=False) for name in ("image", "mask", "result"))
    unseen = gr.Button(visible=False)
    unseen.click(erasing.api, [visit, image, mask], [visit, result], api_name="erase", **ERASE_LANE)
    unseen.click(sharing.api, visit, gr.Textbox(label="link", visible=False), api_name="share")


_PRESS_SCENE_FILE = "() => setTimeout(() => document.getElementById('scene-file').click(), 200)"


def _reveal(element: str) -> str:
    scroll = f"document.getElementById('{element}')?.scrollIntoView({{block: 'nearest', behavior: 'smooth'}})"
    return f"() => setTimeout(() => {scroll}, 900)"
