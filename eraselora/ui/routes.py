"""The editor's requests. A visitor's files never enter Gradio's cache: only their own tab can fetch them."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import fastapi
from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import ValidationError

from eraselora import EraseError
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.imaging.shapes import Box
from eraselora.ui import layers, opening
from eraselora.ui.actions import ACTION, Hands
from eraselora.ui.downloads import download
from eraselora.ui.share_page import link_to
from eraselora.ui.workshop import Workshop
from eraselora.values import examples

STATIC = Path(__file__).with_name("static")
MAX_ACTION_BYTES = 10**6
Visitor = Annotated[str, fastapi.Path(pattern="^[0-9a-f]{32}$")]
View = dict[str, Any]


def editor_routes(workshop: Workshop) -> APIRouter:
    router = APIRouter(prefix="/editor", include_in_schema=False)
    public = {path.name: path for folder in (STATIC, examples.FOLDER) for path in folder.iterdir()}

    @router.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in public:
            raise HTTPException(404)
        return FileResponse(public[name], headers={"Cache-Control": "no-cache"})

    @router.post("/{visitor}/view")
    def view(visitor: Visitor) -> View:
        return workshop.view(visitor)

    @router.post("/{visitor}/act")
    async def act(visitor: Visitor, request: Request, once: str = "") -> View:
        def apply(hands: Hands, content: bytes) -> None:
            try:
                action = ACTION.validate_json(content)
            except ValidationError as error:
                raise EraseError("The page sent something that could not be read; reload it.") from error
            action.apply(hands)

        return await receive(visitor, request, MAX_ACTION_BYTES, "That", apply, once)

    @router.post("/{visitor}/upload/{what}")
    async def upload(
        visitor: Visitor, what: Literal["photo", "mask", "scene"], name: str, request: Request, once: str = ""
    ) -> View:
        def apply(hands: Hands, content: bytes) -> None:
            desk = hands.desk
            if what == "scene":
                opening.open_scene(desk, hands.studio, content, name)
            elif what == "mask":
                desk.advance(opening.with_mask(desk, desk.step, content, name))
            else:
                desk.advance(opening.photo_step(desk, content, name))

        return await receive(visitor, request, MAX_BYTES * (1 + (what == "scene")), name, apply, once)

    async def receive(
        visitor: str,
        request: Request,
        limit: int,
        name: str,
        apply: Callable[[Hands, bytes], None],
        once: str,
    ) -> View:
        """The body waits on disk until there is room to work on it."""
        with tempfile.SpooledTemporaryFile(MAX_ACTION_BYTES, dir=str(workshop.scratch.private)) as file:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > limit:
                    return workshop.view(visitor) | {
                        "said": f"{name} is over the limit of {limit // 10**6} MB."
                    }
                file.write(chunk)
            file.seek(0)
            return await run_in_threadpool(
                workshop.act, visitor, lambda hands: apply(hands, file.read()), once
            )

    @router.post("/{visitor}/share")
    def share(visitor: Visitor, request: Request, everything: Annotated[bool, Body(embed=True)]) -> View:
        made: View = {}

        def apply(hands: Hands) -> None:
            share_id, key = workshop.share(hands.desk, everything=everything)
            made["link"] = {"id": share_id, "key": key, "address": link_to(share_id, request)}

        return workshop.act(visitor, apply) | made

    @router.get("/{visitor}/download/{what}")
    def take_away(visitor: Visitor, what: Literal["result", "jpeg", "scene", "evidence"]) -> Response:
        try:
            with workshop.room:
                content, name = download(workshop.desks.get(visitor), what, workshop.studio.eraser)
        except EraseError as error:
            raise HTTPException(409, str(error)) from None
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
            "Cache-Control": "no-store",
        }
        return Response(content, headers=headers, media_type="application/octet-stream")

    @router.get("/{visitor}/{layer}/{key}")
    def picture(
        visitor: Visitor, layer: str, key: str, left: int = 0, top: int = 0, right: int = 0, bottom: int = 0
    ) -> Response:
        with workshop.room:
            part = Box(left, top, right, bottom) if right else None
            if (encoded := layers.render(workshop.desks.get(visitor), layer, key, part)) is None:
                raise HTTPException(404)
        return Response(encoded[0], headers={"Cache-Control": "private, max-age=3600"}, media_type=encoded[1])

    return router
