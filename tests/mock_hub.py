"""A small stand-in for the Hugging Face Hub, on the loopback, with one repository."""

import hashlib
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import unquote, urlparse

COMMIT = "c" * 40


@contextmanager
def mock_hub(repository, folder, cache):
    """Serves a folder. A test may change `files` and `sizes`, and read what was `sent`."""
    files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    sizes, sent = {name: len(content) for name, content in files.items()}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, status, headers = unquote(urlparse(self.path).path), 200, {"X-Repo-Commit": COMMIT}
            if f"/{repository}/" not in f"{path}/":
                status, body, headers = 404, b"{}", {"X-Error-Code": "RepoNotFound"}
            elif path.endswith("/revision/absent"):
                status, body, headers = 404, b"{}", {"X-Error-Code": "RevisionNotFound"}
            elif "/resolve/" in path:
                name = path.partition("/resolve/")[2].partition("/")[2]
                body = files[name]
                sent.extend([name] * (self.command == "GET"))
            elif "/tree/" in path:
                listing = [
                    {"type": "file", "path": name, "size": size, "oid": COMMIT}
                    for name, size in sizes.items()
                ]
                body = json.dumps(listing).encode()
            else:
                siblings = [{"rfilename": name, "size": size} for name, size in sizes.items()]
                body = json.dumps({"id": repository, "sha": COMMIT, "siblings": siblings}).encode()
            self.send_response(status)
            for header in {
                **headers,
                "Content-Length": len(body),
                "ETag": hashlib.sha1(body).hexdigest(),
            }.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    def python(code, *arguments, **settings):
        # The client reads its settings when it is imported, so each use is a process of its own.
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith("HF_") and "proxy" not in k.lower()
        }
        settings |= {"HF_HOME": str(cache), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        return subprocess.run(
            [sys.executable, "-c", code, *arguments], env=inherited | settings, capture_output=True, text=True
        )

    def worldsim(*arguments, **settings):
        return python("from worldsim.app.cli import main; main()", *arguments, **settings)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield SimpleNamespace(files=files, sizes=sizes, sent=sent, python=python, worldsim=worldsim)
        finally:
            server.shutdown()
