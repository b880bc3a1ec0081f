"""A stand-in for the parts of the Hugging Face Hub that this project uses, on loopback."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "1" * 40


class Hub(ThreadingHTTPServer):
    """`files` is the Space's content, `downloads` has models' files by their paths, and `calls` the rest."""

    def __init__(self, files=(), gated=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.gated, self.calls = dict.fromkeys(files, b""), gated, {}
        self.downloads, self.models = {}, {}
        self.readers = set()  # the tokens that may read gated models
        self.hardware, self.grants_hardware = None, True  # the Space's; None until it exists
        self.address = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def publish(self, name, folder):
        """Serve a saved model under that id, with a file that no loader wants."""
        paths = (path for path in folder.rglob("*") if path.is_file())
        self.models[name] = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        self.models[name]["sample.png"] = b"a picture"
        for file, content in self.models[name].items():
            self.downloads |= {f"/{name}/resolve/{each}/{file}": content for each in ("main", COMMIT)}

    def answer(self, path, body):
        for name, files in self.models.items():
            if path.startswith(f"/api/models/{name}/tree/"):
                return [
                    {"type": "file", "path": each, "size": len(files[each]), "oid": _sha(files[each])}
                    for each in files
                ]
            if path.startswith(f"/api/models/{name}"):
                return {"id": name, "sha": COMMIT, "siblings": [{"rfilename": each} for each in files]}
        if "/commit/" in path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    self.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del self.files[line["value"]["path"]]
            return {"commitUrl": f"{self.address}/spaces/me/eraser/commit/{'0' * 40}", "commitOid": "0" * 40}
        self.calls[path] = request = json.loads(body or "{}")
        if path.endswith("/repos/create"):
            self.hardware = self.hardware or request.get("hardware")
        if path.endswith("/hardware") and self.grants_hardware:
            self.hardware = request["flavor"]
        if path.endswith(("/runtime", "/hardware")):
            return {"stage": "RUNNING", "hardware": {"requested": self.hardware}}
        if "/preupload/" in path:
            return {
                "files": [
                    each | {"uploadMode": "regular", "shouldIgnore": False} for each in request["files"]
                ]
            }
        if "/tree/" in path:
            return [{"type": "file", "path": name, "size": 0, "oid": "0"} for name in self.files]
        return {"url": f"{self.address}/{'buckets' if 'buckets' in path else 'spaces'}/me/eraser"}


def _sha(content):
    return hashlib.sha256(content).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        is_gated = any(name in path for name in self.server.gated) and token not in self.server.readers
        if "/resolve/" in path and not is_gated:
            return self.send_file(path)
        answer = self.server.answer(path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response(401 if is_gated else 200)
        if is_gated:
            self.send_header("X-Error-Code", "GatedRepo")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PUT = do_HEAD = do_GET

    def send_file(self, path):
        if (content := self.server.downloads.get(path)) is None:
            is_published = any(path.startswith(f"/{name}/") for name in self.server.models)
            self.send_response(404 if is_published else 403)
            if is_published:
                self.send_header("X-Error-Code", "EntryNotFound")
            return self.end_headers()
        self.send_response(200)
        self.send_header("X-Repo-Commit", path.split("/")[4].replace("main", COMMIT))
        self.send_header("ETag", _sha(content))
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content * (self.command == "GET"))

    def log_message(self, *_):
        pass
