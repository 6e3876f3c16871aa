"""Stand-ins for hosts that the tests do not have: another Docker engine, and a GPU's driver."""

import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

LOCAL_IMAGE = "local-image"
NOTHING_STARTS = "this engine starts nothing"


class StandInEngine(ThreadingUnixStreamServer):
    """Describes itself as it is told to, has some images, and notes what it is asked to do."""

    def __init__(self, folder):
        super().__init__(f"{folder}/engine.sock", _Handler)
        self.address = f"unix://{self.server_address}"
        self.product = "Engine"
        self.info = {
            "ServerVersion": "99.1",
            "DockerRootDir": folder,
            "MemoryLimit": True,
            "PidsLimit": True,
            "CgroupVersion": "2",
        }
        self.images = [LOCAL_IMAGE]
        self.pull_events = []
        self.posts = {}
        """The body of the last POST request to each path."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    @property
    def route(self):
        return re.sub(r"^/v[\d.]+", "", urlsplit(self.path).path)

    def do_GET(self):
        answers = {
            "/version": {"ApiVersion": "1.44", "Components": [{"Name": self.server.product}]},
            "/info": self.server.info,
            "/containers/json": [],
        }
        if self.route in answers:
            self.reply(200, answers[self.route])
        elif any(name in self.route for name in self.server.images):
            self.reply(200, {"Id": LOCAL_IMAGE, "Config": {}})
        else:
            self.reply(404, {"message": "No such image"})

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.posts[self.route] = body
        if self.route == "/images/create":
            self.reply(200, *self.server.pull_events)
        else:
            self.reply(500, {"message": NOTHING_STARTS})

    def do_DELETE(self):
        self.reply(404, {"message": "No such container"})

    def reply(self, status, *documents):
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in (*(json.dumps(document).encode() for document in documents), b""):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, *arguments):
        pass


@contextmanager
def serving_engine():
    # A socket's path may have only about 100 characters, which pytest's own folders exceed.
    with TemporaryDirectory() as folder, StandInEngine(folder) as engine:
        engine.daemon_threads = True
        threading.Thread(target=engine.serve_forever, args=[0.02]).start()
        try:
            yield engine
        finally:
            engine.shutdown()


def simulate_gpu(monkeypatch, driver="580.65.06", capability="9.0"):
    """Put an nvidia-smi on the path that lists one GPU."""
    program = Path("bin/nvidia-smi").resolve()
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\necho '0, GPU-1234, {driver}, {capability}, Simulated'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
