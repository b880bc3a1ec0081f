"""The requests that the editor's script makes, without a browser."""

import base64
import json
import secrets
import time
from pathlib import Path

import httpx


def token(number):
    """The Hub adds a new one to each request, and `spaces` reads the middle part."""
    return f"x.{base64.urlsafe_b64encode(json.dumps({}).encode()).decode()}.{number}"


class Tab:
    def __init__(self, address):
        self.visitor = secrets.token_hex(16)
        self.http = httpx.Client(base_url=address, timeout=600, headers={"x-ip-token": token(0)})

    def post(self, path, **request):
        return self.http.post(f"/editor/{self.visitor}/{path}", **request).raise_for_status().json()

    def get(self, path):
        return self.http.get(f"/editor/{self.visitor}/{path}")

    def view(self):
        return self.post("view")

    def act(self, do, **details):
        return self.answered(self.post("act", json={"do": do, **details}))

    def answered(self, view):
        """With the Gradio event sent, if the view's job asks for one."""
        if view.get("job") and view["job"]["wants_event"]:
            (start,) = (
                each
                for each in self.http.get("/config").json()["dependencies"]
                if each["api_name"] == "start"
            )
            event = {
                "data": [],
                "event_data": {"visitor": self.visitor},
                "session_hash": secrets.token_hex(6),
            }
            self.http.post(
                "/gradio_api/queue/join", json=event | {"fn_index": start["id"]}
            ).raise_for_status()
        return view

    def upload(self, photo, mask):
        for what, path in (("photo", photo), ("mask", mask)):
            view = self.post(
                f"upload/{what}", params={"name": Path(path).name}, content=Path(path).read_bytes()
            )
        return view

    def erase(self, do="erase", **settings):
        """The view once the job has ended."""
        said = self.act(do, settings=settings)["said"]
        while (view := self.answered(self.view())).get("job"):
            time.sleep(0.2)
        return view | {"said": said}
