"""The widgets of the main tab. `view` says what they show, and `page` what they do."""

from typing import get_args

import gradio as gr

from eraselora.analyse.corrections import Group
from eraselora.ui import shares
from eraselora.ui.choices import BOUNDS, Choices, methods
from eraselora.ui.editor import editor
from eraselora.values.settings import ASSETS

EXAMPLES = [ASSETS / "examples" / f"{name}.jpg" for name in ("rocket", "coins", "astronaut", "tower")]
ADD, REMOVE, ADD_SHADOW, REMOVE_SHADOW = (
    "Add a non-target",
    "Remove a non-target",
    "Add shadow",
    "Remove shadow",
)
POINT, BOX = "By point", "By box (two corners)"


def picture(**options: object) -> gr.Image:
    return gr.Image(interactive=False, show_label=False, buttons=[], format="jpeg", **options)


def heading(text: str) -> None:
    gr.HTML(f"<h3>{text}</h3>")


class Layout:
    def __init__(
        self, defaults: Choices, *, has_backbone: bool, has_layout: bool, lasting_links: bool
    ) -> None:
        self.message = gr.HTML(visible=False, elem_id="message")
        self._shared()
        with gr.Row(elem_id="workspace") as self.workspace:
            with gr.Column(elem_classes="card idle", min_width=320) as self.selection_card:
                self._selection(defaults, has_backbone, has_layout)
            with gr.Column(elem_classes="card", min_width=320, visible=False) as self.result_card:
                self._result(lasting_links)
        with gr.Row(elem_classes="card", visible=False) as self.breakdown_card:
            self._breakdown()
        self._start()

    def _shared(self) -> None:
        with gr.Column(elem_classes="card", visible=False) as self.shared_card:
            heading("A shared result")
            self.shared_picture = picture(elem_id="shared")
            self.shared_report = gr.HTML()
            self.shared_download = gr.DownloadButton("Download", size="md")
        self.delete_opened = gr.Button("Delete this link", variant="stop", size="md", visible=False)

    def _start(self) -> None:
        with gr.Column(elem_id="start"):
            heading("Choose a photo")
            self.upload = gr.File(label="Your photo", show_label=False, height=150, elem_id="upload")
            self.examples = gr.Gallery(
                EXAMPLES,
                label="Or try an example",
                columns=4,
                allow_preview=False,
                buttons=[],
                object_fit="cover",
                elem_id="examples",
            )
            self.load_scene = gr.UploadButton("Load a saved scene", size="sm", elem_classes="quiet")

    def _selection(self, defaults: Choices, has_backbone: bool, has_layout: bool) -> None:
        heading("Mark what should go")
        self.editor = editor()
        with gr.Row():
            shadows = gr.Checkbox(defaults.shadows, label="Its shadow too", container=False, min_width=130)
            complete = gr.Checkbox(
                defaults.complete, label="Parts that I missed too", container=False, min_width=180
            )
        self.erase = gr.Button("Erase", variant="primary", elem_id="erase")
        with gr.Row():
            self.look = gr.Button("See the breakdown first", size="md", min_width=220)
            self.upload_mask = gr.UploadButton("Upload a mask", size="md", min_width=130)
            self.undo = gr.Button("Undo", size="md", min_width=70)
        with gr.Accordion("Method settings", open=False):
            options = [(title, name) for name, title in methods(has_backbone=has_backbone).items()]
            method = gr.Dropdown(options, value=defaults.method, label="Method")
            adapt_layout = gr.Checkbox(
                defaults.adapt_layout,
                label="Train a LoRA on this photo",
                info="Adapts the layout model in about ten seconds. The change is usually slight.",
                visible=has_layout and not has_backbone,
            )
            with gr.Column(visible=has_backbone):
                rank = gr.Slider(*BOUNDS["rank"], defaults.rank, step=1, precision=0, label="LoRA rank")
                steps = gr.Slider(
                    *BOUNDS["steps"], defaults.steps, step=1, precision=0, label="Adaptation steps"
                )
                weight = gr.Slider(
                    *BOUNDS["puzzle_weight"], defaults.puzzle_weight, step=0.01, label="Puzzle weight"
                )
                recon = gr.Checkbox(defaults.recon, label="Reconstruction loss")
                puzzle = gr.Checkbox(defaults.puzzle, label="Puzzle loss")
            exclusion = gr.Checkbox(defaults.exclusion, label="Exclude the non-targets")
            self.seed = gr.Number(defaults.seed, label="Seed", precision=0)
        self.choices = [
            rank,
            steps,
            weight,
            recon,
            puzzle,
            exclusion,
            self.seed,
            shadows,
            complete,
            method,
            adapt_layout,
        ]  # in the order of `Choices`

    def _result(self, lasting_links: bool) -> None:
        heading("Result")
        self.status = gr.HTML(visible=False, elem_id="status")
        self.slider = gr.ImageSlider(
            show_label=False,
            interactive=False,
            format="jpeg",
            buttons=["fullscreen"],
            max_height=480,
            elem_id="slider",
        )
        with gr.Row(visible=False) as self.running:
            self.finish = gr.Button("Finish now", size="md", min_width=110)
            self.cancel = gr.Button("Cancel", size="md", min_width=110, variant="stop")
        with gr.Column(visible=False) as self.finished:
            self.zoom = gr.Checkbox(label="Zoom in on the change", container=False)
            with gr.Row():
                self.download = gr.DownloadButton("Download", size="md", min_width=110, elem_id="download")
                self.again = gr.Button("Another seed", size="md", min_width=110)
                self.more = gr.Button("Erase something more", size="md", min_width=190)
            self.report = gr.HTML(elem_id="report")
            with gr.Accordion("Share", open=False):
                self._sharing(lasting_links)
        self.charts = gr.HTML(visible=False, elem_id="charts")

    def _sharing(self, lasting: bool) -> None:
        life = f"lasts {shares.LIFETIME_DAYS} days" if lasting else "ends at this Space's next restart"
        gr.Markdown(
            f"Anyone with the link sees the result, at up to {shares.LONGEST_SIDE} px, without EXIF or GPS. "
            f"A link {life}. The store holds {shares.CAPACITY // 10**9} GB and takes no more when full."
        )
        self.share_all = gr.Checkbox(label="Also share the original, the breakdown and the settings")
        self.share = gr.Button("Make a link", size="md")
        with gr.Column(visible=False) as self.links:
            self.link = gr.Textbox(label="Link to share", elem_id="link", interactive=False, buttons=["copy"])
            self.private_link = gr.Textbox(
                label="Private link, to delete it later",
                elem_id="private-link",
                interactive=False,
                buttons=["copy"],
            )
            self.delete_made = gr.Button("Delete the link", variant="stop", size="md")

    def _breakdown(self) -> None:
        with gr.Column(min_width=320):
            heading("Breakdown")
            self.overlay = picture(elem_id="overlay", elem_classes="clickable")
            self.action = gr.Radio(
                [ADD, REMOVE, ADD_SHADOW, REMOVE_SHADOW], value=ADD, label="Click the picture to correct it"
            )
            self.shape = gr.Radio([POINT, BOX], value=POINT, show_label=False, container=False)
        with gr.Column(min_width=320):
            self.tags = gr.HTML(elem_id="tags")
            self.background = gr.Textbox(
                label="Background tags",
                info="Separated by commas.",
                max_length=400,
                max_lines=1,
                submit_btn="Apply",
            )
            with gr.Row(equal_height=True):
                self.tag = gr.Dropdown(label="Move the tag", allow_custom_value=True, min_width=120)
                self.group = gr.Dropdown(list(get_args(Group)), value="background", label="to", min_width=120)
            with gr.Row():
                self.move = gr.Button("Move", size="md", min_width=110)
                self.save_scene = gr.Button("Save the scene", size="md", min_width=110)
            self.scene_file = gr.DownloadButton(elem_id="scene-file")
