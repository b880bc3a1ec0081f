"""The picture and words that a chat app shows for the app's own address.

Gradio's page names Gradio's own first, and replaces them only by script, which no chat app runs.
"""

import re
from typing import Any

from fastapi import Request, Response
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.types import Receive, Scope, Send

from eraselora.ui.sharing.routes import address_of
from eraselora.ui.templates import fragments

_GRADIOS_OWN = re.compile(rb'<meta\s+(?:property="og|name="twitter):[^>]*>')


class WithPreview(BaseHTTPMiddleware):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_app = (
            scope["type"] == "http" and scope["path"] == "/" and "share" not in Request(scope).query_params
        )
        await (super().__call__ if is_app else self.app)(scope, receive, send)

    async def dispatch(self, request: Request, call_next: Any) -> Response:
        page = await call_next(request)
        body = _GRADIOS_OWN.sub(b"", b"".join([part async for part in page.body_iterator]))
        ours = fragments.preview(f"{address_of(request)}/editor/static/preview.jpg")
        headers = {name: value for name, value in page.headers.items() if name != "content-length"}
        return Response(body.replace(b"<base ", ours.encode() + b"<base ", 1), page.status_code, headers)
