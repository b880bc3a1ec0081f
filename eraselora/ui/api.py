"""The app for programs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache

from eraselora import EraseError
from eraselora.formats import files
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.ui import erasing, opening
from eraselora.ui.actions import Hands, SelectNamed
from eraselora.ui.choices import Choices
from eraselora.ui.desk import Desk
from eraselora.ui.downloads import result_of
from eraselora.ui.share_page import link_to
from eraselora.ui.workshop import Workshop


class Api:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        image, mask, result = (gr.File(label=name, visible=False) for name in ("image", "mask", "result"))
        remove, link = (gr.Textbox(label=name, visible=False) for name in ("remove", "link"))
        settings, tags = (gr.JSON(label=name, visible=False) for name in ("settings", "tags"))
        unseen = gr.Button(visible=False)
        unseen.click(
            self.erase, [image, mask, remove, settings], result, api_name="erase", concurrency_limit=16
        )
        unseen.click(self.tags, None, tags, api_name="tags")
        unseen.click(self.share, None, link, api_name="share")

    def erase(
        self,
        request: gr.Request,
        image: str | None,
        mask: str | None = None,
        remove: str | None = None,
        settings: dict[str, Any] | None = None,
    ) -> Iterator[str]:
        """Erase what the mask marks in white, or every object named by `remove`.

        Streams JPEG previews, and ends with the result file.
        """
        with _as_api_error():
            desk = self.workshop.desks.empty()  # each call's own, since a client may make several at once
            with self.workshop.room:
                self._mark(desk, image, mask, remove)
                if not isinstance(settings := settings or {}, dict):
                    raise EraseError('The settings are an object, such as {"seed": 1}.')
                choices = Choices.of(self.workshop.studio.eraser.recipe).changed(settings)
                job = erasing.begin(desk, self.workshop.studio, desk.step, choices)
            self.workshop.lane.join(job)
            shown = None
            for _ in job.follow():
                if (preview := job.preview) and preview is not shown:
                    yield self._file((shown := preview)[1], "preview.jpg")
            self.workshop.desks.put(f"api-{request.session_hash}", desk)
            with self.workshop.room:
                content, suffix = result_of(desk.step).for_the_web()
            # A program sees no notes, so the name says when the GPU was not to be had.
            yield self._file(content, ("draft" if desk.step.erasure.stand_in else "erased") + suffix)

    def tags(self, request: gr.Request) -> dict[str, Any]:
        """The breakdown of this client's last result, with its verdict, what ran and the notes."""
        with _as_api_error():
            erased = (step := self._desk(request, needs="result").step).erasure
        scene = erased.source.load_work().scene
        names = {name: getattr(scene, name) for name in ("target", "non_targets", "background")}
        return names | asdict(step.verdict) | {"models": erased.models, "notes": erased.notes}

    def share(self, request: gr.Request) -> str:
        """The link to this client's last result. It shows the result alone."""
        with _as_api_error():
            share_id, _ = self.workshop.share(self._desk(request, needs="result to share"), everything=False)
        return link_to(share_id, request)

    def _desk(self, request: gr.Request, needs: str) -> Desk:
        desk = self.workshop.desks.get(f"api-{request.session_hash}")
        if not desk.past:
            raise EraseError(f"There is no {needs} yet; erase something first.")
        return desk

    def _mark(self, desk: Desk, image: str | None, mask: str | None, remove: str | None) -> None:
        if not image or not (mask or remove):
            raise EraseError("Give a photo, and a mask or the name of what to remove.")
        desk.advance(opening.photo_step(desk, files.read_bytes(image, MAX_BYTES), Path(image).name))
        if mask:
            desk.advance(
                opening.with_mask(desk, desk.step, files.read_bytes(mask, MAX_BYTES), Path(mask).name)
            )
        if remove:
            SelectNamed(do="name", name=remove[:200]).apply(
                Hands(desk, self.workshop.studio, self.workshop.store, [])
            )

    def _file(self, content: bytes, name: str) -> str:
        return save_bytes_to_cache(content, name, str(self.workshop.scratch.cache))


@contextmanager
def _as_api_error() -> Iterator[None]:
    try:
        yield
    except EraseError as error:
        sentence = re.sub(r"\S*eraselora-scratch\S*[\\/]", "", str(error))  # a file is known by its name
        raise gr.Error(escape(sentence, quote=False), print_exception=False) from None
