"""Loopback servers of files and of git repositories, which can be told to misbehave."""

import hashlib
import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
}


def git(folder, *arguments, stdin=b""):
    """Run git in a folder, and return what it prints."""
    command = ["git", "-C", folder, *arguments]
    output = subprocess.check_output(command, input=stdin, env=os.environ | GIT_ENVIRONMENT)
    return output.decode().strip()


class Server(ThreadingHTTPServer):
    """Serves the files and the git repositories in a folder.

    Each request takes the next of `faults`, which is None for a proper answer, an HTTP status, a
    status with its headers, "cut" or "stall". The last two send half of the body.
    """

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.host = f"127.0.0.1:{self.server_port}"
        self.address = f"http://{self.host}"
        self.faults = []
        self.honours_ranges = True
        self.sends_tags = True
        self.filters = True
        self.requests = []
        self.bytes_sent = 0
        self.closing = threading.Event()

    def commit(self, name, files):
        """Commit files to a repository, which may be new, and return its address and the commit."""
        repository = self.folder / name
        repository.mkdir(exist_ok=True)
        for path, content in files.items():
            (repository / path).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                (repository / path).symlink_to(content)
            else:
                data = content.encode() if isinstance(content, str) else content
                (repository / path).write_bytes(data)
        git(repository, "init", "--quiet")
        git(repository, "add", "--all", "--force")
        git(repository, "commit", "--quiet", "--message=Add files")
        return f"{self.address}/{name}", git(repository, "rev-parse", "HEAD")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append(self.headers)
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int | tuple):
            status, headers = fault if isinstance(fault, tuple) else (fault, {})
            body = b""
        elif "git-upload-pack" in self.path:
            status, headers, body = self._from_git(request)
        else:
            status, headers, body = self._from_file()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if fault in ("cut", "stall"):
            body = body[: len(body) // 2]
        self.server.bytes_sent += len(body)
        with suppress(ConnectionError):
            self.wfile.write(body)
        if fault == "stall":
            self.server.closing.wait()

    def do_POST(self):
        self.do_GET()

    def _from_file(self):
        path = self.server.folder / self.path.lstrip("/")
        if not path.is_file():
            return 404, {}, b""
        body = path.read_bytes()
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        headers = {"ETag": tag} if self.server.sends_tags else {}
        wanted = self.headers.get("Range")
        if not wanted or not self.server.honours_ranges or self.headers.get("If-Range", tag) != tag:
            return 200, headers, body
        start = int(wanted.removeprefix("bytes=").removesuffix("-"))
        if start >= len(body):
            return 416, {"Content-Range": f"bytes */{len(body)}"}, b""
        headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
        return 206, headers, body[start:]

    def _from_git(self, request):
        path, _, query = self.path.partition("?")
        variables = GIT_ENVIRONMENT | {
            "PATH": os.defpath + os.pathsep + os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        command = ["git", "-c", f"uploadpack.allowFilter={self.server.filters}", "http-backend"]
        answer = subprocess.run(command, input=request, env=variables, capture_output=True).stdout
        head, _, body = answer.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body


@contextmanager
def serving(folder):
    """Yield a running server of this folder."""
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
