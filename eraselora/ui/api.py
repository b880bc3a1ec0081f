"""The app for programs. Gradio makes MCP tools of the listed calls, and of their docstrings."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import gradio as gr
from gradio.components.api_component import Api as ApiValue
from gradio.processing_utils import save_bytes_to_cache
from pydantic import TypeAdapter

from eraselora import EraseError
from eraselora.analyse.selection import Corners, Detection, Places, Point, Selector, read_places
from eraselora.formats import files
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.formats.photos.read import decode_photo
from eraselora.imaging.resize import proxy
from eraselora.ui.editor import downloads, erasing, opening
from eraselora.ui.editor.service import Service
from eraselora.ui.sessions.session import Session
from eraselora.ui.sessions.steps import Step
from eraselora.ui.settings import Settings
from eraselora.ui.sharing.routes import link_to
from eraselora.ui.sharing.store import id_of
from eraselora.values.sizes import size_of

MOST_PLACES = 64


class Api:
    def __init__(self, service: Service) -> None:
        self.service = service
        image, mask = (_file_input(name, service.scratch.cache) for name in ("image", "mask"))
        remove, link = (gr.Textbox(label=name, visible=False) for name in ("remove", "link"))
        settings, result = (_json(name, dict[str, Any]) for name in ("settings", "result"))
        places = (_json(name, list[list[int]]) for name in ("points", "boxes", "keep"))
        details, call = gr.Checkbox(label="details", visible=False), gr.Button(visible=False).click
        inputs = [image, mask, remove, settings, details, *places]
        call(self.erase, inputs, result, api_name="erase", concurrency_limit=16)
        call(self.detect, image, result, api_name="detect")
        # These go by the client's session, and all MCP callers share one. So they are no tools.
        call = partial(call, api_visibility="undocumented")
        call(self.tags, None, result, api_name="tags")
        call(self.share, None, link, api_name="share")
        call(self.private_link, None, link, api_name="private_link")
        call(self.unshare, link, None, api_name="unshare")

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
        keep: list[Point] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Remove objects or people from a photo, with their shadows, and fill in the background behind them.

        Say what to remove with at least one of remove, points, boxes and mask. The detect tool lists what
        is there. It takes a few seconds to a minute, and returns the edited photo in its own format and size.
        With details, that is the "image" of an object that also has "target" (what was erased), "confidence"
        (0 to 1) and "check" (reasons to look the result over).

        Args:
            image: The photo, as a public URL, a data: URL, or the URL of an upload or an earlier result.
            mask: A picture of the photo's proportions, white where to erase and black elsewhere.
            remove: Kinds of object, such as "people" or "cars and dogs". Every one of them is erased.
                Also "bystanders" (the people who are not the photo's subject), "wires" and "dust".
            settings: Rarely needed. {"seed": 1} gives another fill; {"shadows": false} leaves shadows.
            details: True to get the verdict too, so that you can tell a doubtful result without looking.
            points: [[x, y], ...] in pixels from the top left. The one object at each is erased.
            boxes: [[left, top, right, bottom], ...] in pixels: the object that fits each, or all of the box.
            keep: [[x, y], ...] in pixels. The object at each is spared, though remove names it.
        """
        with _as_api_error():
            if not isinstance(settings := settings or {}, dict):
                raise EraseError('The settings are an object, such as {"seed": 1}.')
            chosen = Settings().updated(settings, self.service.eraser)
            step = self._marked(image, mask, (remove or "")[:200], read_places(points, boxes, keep))
            job, shown = erasing.job_for(self.service, step, chosen), None
            for _ in self.service.queue.follow(job):
                if (preview := job.monitor.preview) and preview is not shown:
                    file = self._file((shown := preview)[1], "preview.jpg")
                    yield {"image": file} if details else file
            step, session = job.result, Session()  # only the last result is kept, with the keys to all links
            session.link_keys = self.service.sessions.get(_name(request)).link_keys
            session.advance(step)
            self.service.sessions.put(_name(request), session)
            content, suffix = self.service.files.run(lambda: downloads.result_of(step).for_the_web())
            # A program may not ask for the notes, so the name says when the GPU was not to be had.
            file = self._file(content, ("draft" if step.erasure.stand_in else "erased") + suffix)
            yield {"image": file} | _details(step) if details else file

    def detect(self, image: str) -> dict[str, Any]:
        """List the objects and people in a photo, to choose which of them the erase tool should remove.

        Returns its "width", "height" and "objects", the largest first. Each has a "name" for erase's remove,
        a "box" [left, top, right, bottom] for erase's boxes, and an "area" in pixels. Last come
        "bystanders", "wires" and "dust", if there are any; erase those by name, not by their box.

        Args:
            image: The photo, as a public URL, a data: URL, or the URL of an upload or an earlier result.
        """

        def look() -> tuple[tuple[int, int], list[Detection]]:
            pixels = decode_photo(*_upload(image)).rgb
            size = size_of(pixels)
            return size, self.service.runner.cpu.select(proxy(pixels), Selector.detections, size)

        with _as_api_error():
            (width, height), found = self.service.models.run(look)
        objects = [each._asdict() | {"box": list(each.box)} for each in found]
        return {"width": width, "height": height, "objects": objects}

    def tags(self, request: gr.Request) -> dict[str, Any]:
        """The details of this client's last result."""
        with _as_api_error():
            return _details(self._session(request, needs="result").step)

    def share(self, request: gr.Request) -> str:
        """The link to this client's last result. It shows the result alone."""
        with _as_api_error():
            session = self._session(request, needs="result to share")
            key = session.link_keys.setdefault((step := session.step).picture.key, secrets.token_hex(16))
            self.service.files.run(downloads.share, self.service, step, key, False)
        return link_to(id_of(key), request)

    def private_link(self, request: gr.Request) -> str:
        """That link with the key that deletes it."""
        with _as_api_error():
            session = self._session(request, needs="link")
            if not self.service.store.has(id_of(key := session.link_keys.get(session.step.picture.key, ""))):
                raise EraseError("There is no link to your last result; call /share first.")
        return f"{link_to(id_of(key), request)}&key={key}"

    def unshare(self, request: gr.Request, link: str) -> None:
        """Delete a link that this client made, or any link that is given with its key."""
        given = dict(parse_qsl(urlsplit(link or "").query))
        own = self.service.sessions.get(_name(request)).link_keys
        picture = next((each for each, key in own.items() if id_of(key) == given.get("share")), "")
        with _as_api_error():
            self.service.store.delete(given.get("share", ""), own.get(picture) or given.get("key", ""))
        own.pop(picture, None)

    def _session(self, request: gr.Request, needs: str) -> Session:
        if not (session := self.service.sessions.get(_name(request))).past:
            raise EraseError(f"There is no {needs} yet; erase something first.")
        return session

    def _marked(self, image: str, mask: str | None, names: str, places: Places) -> Step:
        points, boxes, keep = places
        if len(points) + len(boxes) + len(keep) > MOST_PLACES:
            raise EraseError(f"Give at most {MOST_PLACES} points and boxes, or a mask.")
        if not (mask or names or points or boxes):
            raise EraseError("Give a mask or the name of what to remove, or points or boxes.")
        if keep and not (names or points or boxes):
            raise EraseError("keep spares one of the objects that remove selects; name those too.")
        step = self.service.files.run(lambda: opening.photo_step(self.service, *_upload(image)))
        if mask:
            step = self.service.files.run(lambda: opening.with_mask(step, *_upload(mask)))
        if names or points or boxes:
            picks = self.service.select(step.picture, Selector.chosen, step.picture.size, names, *places)
            step = step.with_marks(step.load_marks().with_picks(picks))
        return step

    def _file(self, content: bytes, name: str) -> dict[str, Any]:
        try:
            path = save_bytes_to_cache(content, name, str(self.service.scratch.cache))
        except OSError as error:
            raise EraseError(self.service.storage.refusal_for(error)) from error
        return gr.FileData(path=path, orig_name=name, size=len(content)).model_dump()


def _name(request: gr.Request) -> str:
    return f"api-{request.session_hash}"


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


def _details(step: Step) -> dict[str, Any]:
    """The breakdown, the verdict, what ran and the notes."""
    scene = (erased := step.erasure).source.load_scene()
    names = {name: getattr(scene, name) for name in ("target", "non_targets", "background", "named_by")}
    return names | asdict(erased.verdicts[0]) | {"models": erased.models, "notes": erased.notes}


@contextmanager
def _as_api_error() -> Iterator[None]:
    try:
        yield
    except EraseError as error:
        sentence = re.sub(r"\S*eraselora-scratch\S*[\\/]", "", error.sentence)  # a file is known by its name
        raise gr.Error(escape(sentence, quote=False), print_exception=False) from None
