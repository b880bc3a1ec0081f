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
    """`shown` is the last view that reached it. `http` is an address, or a client for one."""

    def __init__(self, http):
        self.visitor, self.shown = secrets.token_hex(16), {}
        options = {"timeout": 600, "headers": {"x-ip-token": token(0)}}
        self.http = httpx.Client(base_url=http, **options) if isinstance(http, str) else http

    def reopened(self):
        """The page that a reload gives, or a duplicate."""
        (tab := Tab(self.http)).post(f"resume/{self.visitor}")
        return tab

    def post(self, path, **request):
        self.shown = self.http.post(f"/editor/{self.visitor}/{path}", **request).raise_for_status().json()
        return self.shown

    def get(self, path, **query):
        return self.http.get(f"/editor/{self.visitor}/{path}", params=query)

    def download(self, what="result"):
        return self.get(f"download/{what}", picture=self.shown["photo"]["key"])

    def share(self, everything=False):
        """The link's id and address, or nothing if it was refused."""
        key = secrets.token_hex(16)
        self.act("share", key=key, picture=self.shown["photo"]["key"], everything=everything)
        return self.http.post("/shared/find", json={"key": key}).json()

    def send(self, what, content, name="photo.png"):
        return self.post(f"upload/{what}", params={"name": name}, content=content)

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

    def upload(self, photo, mask=None):
        self.send("photo", Path(photo).read_bytes(), Path(photo).name)
        return self.send("mask", Path(mask).read_bytes(), Path(mask).name) if mask else self.shown

    def settled(self):
        while self.answered(self.view()).get("pending"):
            time.sleep(0.02)
        return self.shown

    def erase(self, do="erase", **settings):
        """The view once the job has ended, and its breakdown has come."""
        said = self.act(do, settings=settings)["said"]
        while (view := self.answered(self.view())).get("job") or view.get("naming"):
            time.sleep(0.1)
        return view | {"said": said}
