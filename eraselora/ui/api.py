"""The app for programs. Gradio makes MCP tools of the listed calls, and of their docstrings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import gradio as gr
from gradio.components.api_component import Api as ApiValue
from gradio.processing_utils import save_bytes_to_cache
from pydantic import TypeAdapter, ValidationError

from eraselora import EraseError
from eraselora.analyse.selection import Corners, Point
from eraselora.formats import files
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.formats.photos.read import decode_photo
from eraselora.imaging.resize import proxy, size_of
from eraselora.ui import erasing, opening
from eraselora.ui.choices import Choices
from eraselora.ui.desk import Desk, Step
from eraselora.ui.downloads import result_of
from eraselora.ui.share_page import link_to
from eraselora.ui.workshop import Workshop

MOST_PLACES = 64
_PLACES = TypeAdapter(tuple[list[Point], list[Corners]])


class Api:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        image, mask = (_file_input(name, workshop.scratch.cache) for name in ("image", "mask"))
        remove, link = (gr.Textbox(label=name, visible=False) for name in ("remove", "link"))
        settings, result = (_json(name, dict[str, Any]) for name in ("settings", "result"))
        points, boxes = (_json(name, list[list[int]]) for name in ("points", "boxes"))
        details, call = gr.Checkbox(label="details", visible=False), gr.Button(visible=False).click
        inputs = [image, mask, remove, settings, details, points, boxes]
        call(self.erase, inputs, result, api_name="erase", concurrency_limit=16)
        call(self.detect, image, result, api_name="detect")
        # These go by the client's session, and all MCP callers share one. So they are no tools.
        call(self.tags, None, result, api_name="tags", api_visibility="undocumented")
        call(self.share, None, link, api_name="share", api_visibility="undocumented")

    def erase(
        self,
        request: gr.Request,
        image: str,
        mask: str | None = None,
        remove: str | None = None,
        settings: dict[str, Any] | None = None,
        details: bool = False,
        points: list[Point] | None = None,
        boxes: list[Corners] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Remove objects or people from a photo, with their shadows, and fill in the background behind them.

        Say what to remove with at least one of remove, points, boxes and mask. The detect tool lists what
        is there. It takes a few seconds to a minute, and returns the edited photo in its own format and size.
        With details, that is the "image" of an object that also has "target" (what was erased), "confidence"
        (0 to 1) and "check" (reasons to look the result over).

        Args:
            image: The photo, as a public URL, a data: URL, or the URL of an upload or an earlier result.
            mask: A picture of the photo's proportions, white where to erase and black elsewhere.
            remove: Everyday kinds of object, such as "person" or "car, dog". Every one of them is erased.
            settings: Rarely needed. {"seed": 1} gives another fill; {"shadows": false} leaves shadows.
            details: True to get the verdict too, so that you can tell a doubtful result without looking.
            points: [[x, y], ...] in pixels from the top left. The one object at each is erased.
            boxes: [[left, top, right, bottom], ...] in pixels: the object that fits each, or all of the box.
        """
        with _as_api_error():
            desk = self.workshop.desks.empty()  # each call's own, since a client may make several at once
            with self.workshop.room:
                self._mark(desk, image, mask, (remove or "")[:200], *_places(points, boxes))
                if not isinstance(settings := settings or {}, dict):
                    raise EraseError('The settings are an object, such as {"seed": 1}.')
                choices = Choices.of(self.workshop.studio.eraser.recipe).changed(settings)
                job = erasing.begin(desk, self.workshop.studio, desk.step, choices)
            self.workshop.lane.join(job)
            shown = None
            for _ in job.follow():
                if (preview := job.preview) and preview is not shown:
                    file = self._file((shown := preview)[1], "preview.jpg")
                    yield {"image": file} if details else file
            self.workshop.desks.put(f"api-{request.session_hash}", desk)
            with self.workshop.room:
                content, suffix = result_of(desk.step).for_the_web()
            # A program may not ask for the notes, so the name says when the GPU was not to be had.
            file = self._file(content, ("draft" if desk.step.erasure.stand_in else "erased") + suffix)
            yield {"image": file} | _details(desk.step) if details else file

    def detect(self, image: str) -> dict[str, Any]:
        """List the objects and people in a photo, to choose which of them the erase tool should remove.

        Returns its "width", "height" and "objects", the largest first. Each has a "name" for erase's remove,
        a "box" [left, top, right, bottom] for erase's boxes, and an "area" in pixels.

        Args:
            image: The photo, as a public URL, a data: URL, or the URL of an upload or an earlier result.
        """
        with _as_api_error(), self.workshop.room:
            pixels = decode_photo(*_upload(image)).rgb
            found = self.workshop.studio.cpu.detect(proxy(pixels), size := size_of(pixels))
        objects = [each._asdict() | {"box": list(each.box)} for each in found]
        return {"width": size[0], "height": size[1], "objects": objects}

    def tags(self, request: gr.Request) -> dict[str, Any]:
        """The details of this client's last result."""
        with _as_api_error():
            return _details(self._desk(request, needs="result").step)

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

    def _mark(
        self, desk: Desk, image: str, mask: str | None, names: str, points: list[Point], boxes: list[Corners]
    ) -> None:
        if not (mask or names or points or boxes):
            raise EraseError("Give a mask or the name of what to remove, or points or boxes.")
        desk.advance(opening.photo_step(desk, *_upload(image)))
        if mask:
            desk.advance(opening.with_mask(desk, desk.step, *_upload(mask)))
        if names or points or boxes:
            step, cpu = desk.step, self.workshop.studio.cpu
            picks = cpu.pick(proxy(step.picture.load().pixels), step.picture.size, names, points, boxes)
            desk.advance(step.with_marks(step.load_marks().with_picks(picks), desk.shelf))

    def _file(self, content: bytes, name: str) -> dict[str, Any]:
        path = save_bytes_to_cache(content, name, str(self.workshop.scratch.cache))
        return gr.FileData(path=path, orig_name=name, size=len(content)).model_dump()


def _file_input(name: str, cache: Path) -> gr.File:
    """It also takes the address of an upload or a result of this server, which is all that an agent has.

    Gradio would try to download that, and refuses to on a private network.
    """
    component = gr.File(label=name, visible=False)
    fetch = component.async_move_resource_to_block_cache

    async def find_or_fetch(address: str) -> str | None:
        path = Path(unquote(str(address).partition("/gradio_api/file=")[2])).resolve()
        return await fetch(path if path.is_relative_to(cache.resolve()) and path.is_file() else address)

    component.async_move_resource_to_block_cache = find_or_fetch
    return component


def _json(name: str, kind: Any) -> Any:
    """Not `gr.JSON`: MCP refuses its schema as invalid, and a file inside it gets no address."""
    return ApiValue(None, TypeAdapter(kind).json_schema(), name)


def _upload(path: str | None) -> tuple[bytes, str]:
    if not path:
        raise EraseError("Give a photo.")
    return files.read_bytes(path, MAX_BYTES), Path(path).name


def _places(points: object, boxes: object) -> tuple[list[Point], list[Corners]]:
    try:
        valid_points, valid_boxes = _PLACES.validate_python((points or [], boxes or []))
    except ValidationError:
        raise EraseError(
            "Points are [[x, y]] and boxes [[left, top, right, bottom]], in whole pixels."
        ) from None
    if len(valid_points) + len(valid_boxes) > MOST_PLACES:
        raise EraseError(f"Give at most {MOST_PLACES} points and boxes, or a mask.")
    return valid_points, valid_boxes


def _details(step: Step) -> dict[str, Any]:
    """The breakdown, the verdict, what ran and the notes."""
    scene = (erased := step.erasure).source.load_work().scene
    names = {name: getattr(scene, name) for name in ("target", "non_targets", "background")}
    return names | asdict(step.verdict) | {"models": erased.models, "notes": erased.notes}


@contextmanager
def _as_api_error() -> Iterator[None]:
    try:
        yield
    except EraseError as error:
        sentence = re.sub(r"\S*eraselora-scratch\S*[\\/]", "", str(error))  # a file is known by its name
        raise gr.Error(escape(sentence, quote=False), print_exception=False) from None
