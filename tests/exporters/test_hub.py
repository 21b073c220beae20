"""`hf://` names, through the real Hub client and a small stand-in for the Hub on the loopback."""

import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlparse

import painted
import pytest

from worldsim.exporters import export_dataset
from worldsim.recorders import Dataset

COMMIT = "c" * 40


@pytest.fixture
def hub(tmp_path):
    root = export_dataset(painted.record("source", [4, 5]), "lerobot").path
    (root / "worldsim.json").unlink()
    files = {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}
    sizes = {name: len(content) for name, content in files.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, status, headers = unquote(urlparse(self.path).path), 200, {"X-Repo-Commit": COMMIT}
            if "/lab/demos/" not in f"{path}/":
                status, body, headers = 404, b"{}", {"X-Error-Code": "RepoNotFound"}
            elif "/resolve/" in path:
                body = files[path.partition(f"{COMMIT}/")[2]]
            elif "/tree/" in path:
                listing = [
                    {"type": "file", "path": name, "size": size, "oid": COMMIT}
                    for name, size in sizes.items()
                ]
                body = json.dumps(listing).encode()
            else:
                siblings = [{"rfilename": name, "size": size} for name, size in sizes.items()]
                body = json.dumps({"id": "lab/demos", "sha": COMMIT, "siblings": siblings}).encode()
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

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02]).start()

        def run(name, dataset="real", **settings):
            # The client reads its settings when it is imported, so each import is a process of its own.
            inherited = {
                k: v for k, v in os.environ.items() if not k.startswith("HF_") and "proxy" not in k.lower()
            }
            settings |= {
                "HF_HOME": str(tmp_path / "hf"),
                "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            }
            command = [
                "-c",
                "from worldsim.app.cli import main; main()",
                "import",
                name,
                "--dataset",
                dataset,
            ]
            return subprocess.run(
                [sys.executable, *command], env=inherited | settings, capture_output=True, text=True
            )

        yield run, sizes
        server.shutdown()


def test_a_hub_dataset_imports_and_then_does_so_offline(hub):
    run, _ = hub
    assert "is not in its cache" in run("hf://lab/demos", HF_HUB_OFFLINE="1").stderr
    for result in (run("hf://lab/demos"), run("hf://datasets/lab/demos@main", "offline", HF_HUB_OFFLINE="1")):
        assert result.returncode == 0, result.stderr
    assert [episode.origin.source for episode in Dataset("real")] == ["hf://lab/demos#0", "hf://lab/demos#1"]
    assert [painted.shown(frame)[0] for frame in Dataset("offline")[1].frames()] == list(range(1000, 1005))


def test_hub_trouble_gets_one_line(hub):
    run, sizes = hub
    sizes["videos/huge.mp4"] = 10**17
    for name, message in (
        ("hf://lab/absent", "has no dataset hf://lab/absent"),
        ("hf://demos", "looks like hf://owner/name"),
        ("hf://lab/demos", "GB free"),
    ):
        result = run(name)
        assert result.returncode == 1 and result.stderr.count("\n") == 1 and message in result.stderr
