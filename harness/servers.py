"""The app in a process of its own, and stand-ins for ZeroGPU's scheduler and a chat server, on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import psutil

ROOT = Path(__file__).parents[1]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def under_accelerate(*arguments):
    """Run a script or a module in two processes."""
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    command = [sys.executable, *launch, "--main_process_port", str(free_port()), *arguments]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)


class ChatServer(ThreadingHTTPServer):
    """Plays `script` in order, and then its last line: a status, "hang", or (text, finish reason).

    It refuses the parameters in `unsupported`, as OpenAI's reasoning models do.
    """

    def __init__(self, *script, unsupported=()):
        super().__init__(("127.0.0.1", 0), _ChatHandler)
        self.script, self.requests, self.closing = list(script), [], threading.Event()
        self.address, self.unsupported = f"http://127.0.0.1:{self.server_port}/v1", unsupported
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(
            (self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        )
        line = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        if line == "hang":
            server.closing.wait()
            return
        if refused := [name for name in server.unsupported if name in server.requests[-1][1]]:
            status, body = 400, {"error": {"param": refused[0], "code": "unsupported_parameter"}}
        elif isinstance(line, int):
            status, body = line, {"error": {"message": f"No luck with {self.headers['Authorization']}"}}
        else:
            status, body = 200, {"choices": [{"message": {"content": line[0]}, "finish_reason": line[1]}]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class Host(ThreadingHTTPServer):
    """Another site, which shows an app as the Hub does: under a header, in a frame as tall as its content."""

    # For the app's frame. On the Hub, a script of Gradio's does this.
    REPORT_HEIGHT = """if (window !== top) setInterval(() => {
        parent.postMessage({ height: document.documentElement.scrollHeight }, "*");
    }, 50)"""

    def __init__(self, app):
        super().__init__(("127.0.0.1", 0), _HostHandler)
        self.app, self.address = app, f"http://localhost:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


_HOST_PAGE = """<!doctype html><meta name="viewport" content="width=device-width">
<body style="margin: 60px 0 0">
<iframe src="APP" scrolling="no" style="border: 0; height: 90vh; width: 100%"></iframe>
<script>
onmessage = ({ data }) => (document.querySelector("iframe").style.height = `${data.height}px`);
</script>
"""


class _HostHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(_HOST_PAGE.replace("APP", self.server.app).encode())

    def log_message(self, *_):
        pass


class App:
    def __init__(self, folder, *arguments, **variables):
        self.folder, port = folder, free_port()
        self.address, self.log = f"http://127.0.0.1:{port}", folder / "app.log"
        # Not with -m: the miniature's process would import it again, and `spaces` with it.
        scripted = "-c", "from harness.scripted_app import main; main()"
        self.command = [sys.executable, "-u", *(arguments or scripted)]
        self.environment = os.environ | variables
        self.environment |= {
            "GRADIO_SERVER_PORT": str(port),
            "GRADIO_TEMP_DIR": str(folder / "cache"),
            "GRADIO_ANALYTICS_ENABLED": "False",
            "ERASELORA_SHARE_DIR": str(folder / "shares"),
        }

    def __enter__(self):
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                self.command, cwd=ROOT, env=self.environment, stdout=log, stderr=subprocess.STDOUT
            )
        wait_for(lambda: "Running on" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def __exit__(self, *_):
        children = self.process.children(recursive=True) if self.process.poll() is None else []
        for process in [*children, self.process]:  # dropped workers live on
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def restart(self):
        self.__exit__()
        self.__enter__()


class Scheduler(ThreadingHTTPServer):
    """Records each call. Set `refusal` to a quota's figures, to an HTTP status, or to "hang up".

    Tokens in `expired` are refused as ZeroGPU refuses them.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _SchedulerHandler)
        self.calls, self.refusal, self.taken, self._taking = [], None, set(), threading.Lock()
        self.expired = set()
        self.variables = {
            "SPACES_ZERO_GPU": "true",
            "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{self.server_port}",
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def take_card(self):
        """Jobs that run at once get a card each, and `spaces` keeps one worker for each card."""
        with self._taking:
            self.taken.add(card := min(set(range(len(self.taken) + 1)) - self.taken))
        return card

    def queries(self, path):
        return [query for called, query in self.calls if called == path]


class _SchedulerHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if url.path == "/release":
            self.server.taken.discard(int(query["allowToken"]))
        self.server.calls.append((url.path, query))
        status, body = 200, None
        if url.path == "/schedule":
            refusal = 401 if query.get("token") in self.server.expired else self.server.refusal
            if refusal == "hang up":
                return
            card = None if refusal else self.server.take_card()
            grant = {"idle": True, "nvidiaIndex": card, "nvidiaUUID": "uuid", "allowToken": str(card)}
            status, body = (
                (refusal, None) if isinstance(refusal, int) else (429, refusal) if refusal else (200, grant)
            )
        content = json.dumps(body).encode() if body else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
