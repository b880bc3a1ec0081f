"""A stand-in for the parts of the Hugging Face Hub that this project uses, on loopback."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Hub(ThreadingHTTPServer):
    """`files` is the Space's content, `downloads` has models' files by their paths, and `calls` the rest."""

    def __init__(self, files=(), gated=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.gated, self.calls = dict.fromkeys(files, b""), gated, {}
        self.downloads = {}
        self.address = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, path, body):
        if "/commit/" in path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    self.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del self.files[line["value"]["path"]]
            return {"commitUrl": f"{self.address}/spaces/me/eraser/commit/{'0' * 40}", "commitOid": "0" * 40}
        self.calls[path] = request = json.loads(body or "{}")
        if "/preupload/" in path:
            return {
                "files": [
                    each | {"uploadMode": "regular", "shouldIgnore": False} for each in request["files"]
                ]
            }
        if "/tree/" in path:
            return [{"type": "file", "path": name, "size": 0, "oid": "0"} for name in self.files]
        return {"url": f"{self.address}/{'buckets' if 'buckets' in path else 'spaces'}/me/eraser"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        if "/resolve/" in path:
            return self.send_file(path)
        answer = self.server.answer(path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        is_gated = any(name in path for name in self.server.gated)
        self.send_response(401 if is_gated else 200)
        if is_gated:
            self.send_header("X-Error-Code", "GatedRepo")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PUT = do_HEAD = do_GET

    def send_file(self, path):
        if (content := self.server.downloads.get(path)) is None:
            return self.send_error(403)
        self.send_response(200)
        self.send_header("X-Repo-Commit", path.split("/")[-2])
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content * (self.command == "GET"))

    def log_message(self, *_):
        pass
