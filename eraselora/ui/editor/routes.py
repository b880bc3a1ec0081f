"""The editor's requests. A visitor's files never enter Gradio's cache: only their own tab can fetch them."""

import tempfile
from collections.abc import Callable
from functools import partial
from mimetypes import guess_type
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import fastapi
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import ValidationError

from eraselora import EraseError
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.formats.scene_file import decode_scene
from eraselora.imaging.shapes import Box
from eraselora.ui.editor import layers, opening
from eraselora.ui.editor.actions import ACTION
from eraselora.ui.editor.downloads import download
from eraselora.ui.editor.service import Service
from eraselora.ui.sessions.session import Session
from eraselora.values import examples

STATIC = Path(__file__).parents[1] / "static"
MAX_ACTION_BYTES = 10**6
Visitor = Annotated[str, fastapi.Path(pattern="^[0-9a-f]{32}$")]
View = dict[str, Any]
Apply = Callable[[Callable[[], bytes], Session], None]  # it gets a function that reads the request's body


def editor_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/editor", include_in_schema=False)
    public = {path.name: path for folder in (STATIC, examples.SHOWCASE) for path in folder.iterdir()}

    @router.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in public:
            raise HTTPException(404)
        return FileResponse(public[name], headers={"Cache-Control": "no-cache"})

    @router.post("/{visitor}/resume/{earlier}")
    def resume(visitor: Visitor, earlier: Visitor) -> View:
        service.sessions.resume(visitor, earlier)
        return service.view(visitor)

    @router.post("/{visitor}/view")
    def view(visitor: Visitor) -> View:
        return service.view(visitor)

    @router.post("/{visitor}/act")
    async def act(visitor: Visitor, request: Request, once: str = "") -> View:
        def apply(read: Callable[[], bytes], session: Session) -> None:
            try:
                action = ACTION.validate_json(read())
            except ValidationError as error:
                raise EraseError("The page sent something that could not be read; reload it.") from error
            action.apply(service, session)

        return await receive(visitor, request, MAX_ACTION_BYTES, "That", apply, once)

    @router.post("/{visitor}/upload/{what}")
    async def upload(
        visitor: Visitor, what: Literal["photo", "mask", "scene"], name: str, request: Request, once: str = ""
    ) -> View:
        def apply(read: Callable[[], bytes], session: Session) -> None:
            if what == "scene":
                scene = service.files.run(lambda: decode_scene(read(), name))
                opening.open_scene(service, session, scene, name)
            elif what == "mask":
                service.files.run(lambda: opening.open_mask(session, read(), name))
            else:
                session.open(service.files.run(lambda: opening.photo_step(service, read(), name)))

        return await receive(visitor, request, MAX_BYTES * (1 + (what == "scene")), name, apply, once)

    async def receive(visitor: str, request: Request, limit: int, name: str, apply: Apply, once: str) -> View:
        """A large body waits on disk until it is its turn."""
        chunks = request.stream()
        try:
            with tempfile.SpooledTemporaryFile(MAX_ACTION_BYTES, dir=str(service.scratch.private())) as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > limit:
                        said = f"{name} is over the limit of {limit // 10**6} MB."
                        break
                    file.write(chunk)
                else:
                    file.seek(0)
                    return await run_in_threadpool(service.act, visitor, partial(apply, file.read), once)
        except OSError as error:
            said = service.storage.refusal_for(error)
            async for _ in chunks:  # a browser reads no answer until it has sent everything
                pass
        return await run_in_threadpool(service.view, visitor) | {"said": said}

    @router.get("/{visitor}/download/{what}")
    def take_away(
        visitor: Visitor, what: Literal["result", "jpeg", "pair", "scene", "evidence"], picture: str
    ) -> Response:
        step = (session := service.sessions.get(visitor)).showing(picture)
        content, name = service.files.run(download, step, session.settings, what, service.eraser)
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
            "Cache-Control": "no-store",
        }
        return Response(
            content, headers=headers, media_type=guess_type(name)[0] or "application/octet-stream"
        )

    @router.get("/{visitor}/{layer}/{key}")
    def picture(
        visitor: Visitor, layer: str, key: str, left: int = 0, top: int = 0, right: int = 0, bottom: int = 0
    ) -> Response:
        part = Box(left, top, right, bottom) if right else None
        encoded = service.pictures.run(layers.render, service.sessions.get(visitor), layer, key, part)
        if encoded is None:
            raise HTTPException(404)
        return Response(encoded[0], headers={"Cache-Control": "private, max-age=3600"}, media_type=encoded[1])

    return router
