"""What a shared link opens: a plain page with the result on it, which chat apps can preview."""

import os
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from PIL import Image
from starlette.routing import BaseRoute, Match, Route

from eraselora import EraseError
from eraselora.formats.photos.write import bare_file
from eraselora.formats.share_record import LONGEST_SIDE, Share
from eraselora.imaging.overlays import breakdown, labels
from eraselora.ui.sharing.store import ShareStore, id_of
from eraselora.ui.templates import TEMPLATES
from eraselora.values.scene import Photo

THUMBNAIL_SIDE = 192
Shown = Literal["erased", "small", "original", "breakdown"]
_UNCACHED = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}  # a deleted link must be gone


def link_to(share_id: str, request: Any) -> str:
    return f"{address_of(request)}/?share={share_id}"


def share_routes(store: ShareStore) -> list[BaseRoute]:
    router = APIRouter(prefix="/shared", include_in_schema=False)

    def opened(share_id: str) -> Share:
        try:
            return store.open(share_id)
        except EraseError as error:
            raise HTTPException(404, error.sentence) from None

    def page(request: Request) -> Response:
        query = request.query_params
        facts: dict[str, Any] = {
            "address": address_of(request),
            "id": query["share"],
            "key": query.get("key"),
        }
        try:
            facts["share"], status = (share := store.open(query["share"])), 200
            facts["labels"] = labels(share.scene) if share.scene else []
        except EraseError as error:
            facts["refusal"], status = error.sentence, 404
        return HTMLResponse(TEMPLATES.get_template("share.html").render(facts), status, _UNCACHED)

    @router.get("/{share_id}/{name}.{suffix}")
    def picture(share_id: str, name: Shown, suffix: Literal["png", "jpg"]) -> Response:
        if (photo := _picture(opened(share_id), name)) is None:
            raise HTTPException(404)
        format, side = (
            "PNG" if suffix == "png" else "JPEG",
            THUMBNAIL_SIDE if name == "small" else LONGEST_SIDE,
        )
        content = photo.file if (name, format) == ("erased", "PNG") else bare_file(photo, side, format)
        return Response(content, headers=_UNCACHED, media_type=Image.MIME[format])

    @router.post("/find")
    def find(request: Request, key: Annotated[str, Body(embed=True)]) -> dict[str, str]:
        """The link that was made with that key, if there is one."""
        return {"id": id_of(key), "address": link_to(id_of(key), request)} if store.has(id_of(key)) else {}

    @router.post("/{share_id}/delete")
    def delete(share_id: str, key: Annotated[str, Body(embed=True)]) -> dict[str, Any]:
        try:
            store.delete(share_id, key)
        except EraseError as error:
            return {"deleted": False, "said": str(error)}
        return {"deleted": True, "said": "The link was deleted."}

    return [_WithShare("/", page), *router.routes]


def _picture(share: Share, name: Shown) -> Photo | None:
    if name == "breakdown" and share.scene:
        return replace(share.scene.photo, rgb=np.asarray(breakdown(share.scene)), alpha=None)
    return share.result if name in ("erased", "small") else share.original


class _WithShare(Route):
    """Without `?share=`, the address is the app's own."""

    def matches(self, scope: Any) -> tuple[Match, Any]:
        is_link = scope["type"] == "http" and "share" in Request(scope).query_params
        return super().matches(scope) if is_link else (Match.NONE, {})


def address_of(request: Any) -> str:
    if host := os.environ.get("SPACE_HOST"):
        return "https://" + host.split(",")[0]
    return request.headers.get("origin") or str(request.base_url).rstrip("/")
