"""What a shared link opens: a plain page with the result on it, which chat apps can preview."""

import io
import os
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from PIL import Image
from starlette.routing import BaseRoute, Match, Route

from eraselora import EraseError
from eraselora.formats.photos.write import colour_profile
from eraselora.ui.sharing.store import ShareStore, id_of
from eraselora.ui.templates import TEMPLATES

_UNCACHED = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}  # a deleted link must be gone


def link_to(share_id: str, request: Any) -> str:
    return f"{_address(request)}/?share={share_id}"


def share_routes(store: ShareStore) -> list[BaseRoute]:
    router = APIRouter(prefix="/shared", include_in_schema=False)

    def page(request: Request) -> Response:
        query = request.query_params
        facts: dict[str, Any] = {"address": _address(request), "id": query["share"], "key": query.get("key")}
        try:
            facts["share"], status = store.open(query["share"]), 200
        except EraseError as error:
            facts["refusal"], status = str(error), 404
        return HTMLResponse(TEMPLATES.get_template("share.html").render(facts), status, _UNCACHED)

    @router.get("/{share_id}/{name}")
    def picture(share_id: str, name: Literal["erased.png", "erased.jpg", "original.jpg"]) -> Response:
        try:
            share = store.open(share_id)
        except EraseError as error:
            raise HTTPException(404, str(error)) from None
        if name == "erased.png":
            return Response(share.result.file, headers=_UNCACHED, media_type="image/png")
        if (photo := share.result if name == "erased.jpg" else share.original) is None:
            raise HTTPException(404)
        Image.fromarray(photo.rgb).save(
            content := io.BytesIO(), "JPEG", quality=88, icc_profile=colour_profile(photo)
        )
        return Response(content.getvalue(), headers=_UNCACHED, media_type="image/jpeg")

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


class _WithShare(Route):
    """Without `?share=`, the address is the app's own."""

    def matches(self, scope: Any) -> tuple[Match, Any]:
        is_link = scope["type"] == "http" and "share" in Request(scope).query_params
        return super().matches(scope) if is_link else (Match.NONE, {})


def _address(request: Any) -> str:
    if host := os.environ.get("SPACE_HOST"):
        return "https://" + host.split(",")[0]
    return request.headers.get("origin") or str(request.base_url).rstrip("/")
