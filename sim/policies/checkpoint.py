"""A LeRobot checkpoint, served from the user's own LeRobot environment."""

import json
import os
import secrets
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgpack
import websockets

from worldsim.recorders import Spec, WorldsimError
from worldsim.recorders.framing import View
from worldsim.sim.policies.client import Client, last_line
from worldsim.sim.policies.driver import Backend
from worldsim.sim.policies.faults import PolicyError
from worldsim.sim.policies.inputs import STATE, TASK, framed_views
from worldsim.sim.policies.source import PolicySource

LOAD_SECONDS = 900
SERVER = Path(__file__).with_name("lerobot_server.py")
# Both run as plain Python, so the server borrows them, and nothing need be installed beside LeRobot.
LENT = {module.__name__: str(Path(module.__path__[0]).parent) for module in (msgpack, websockets)}


class Checkpoint(Backend):
    """LeRobot keeps the history and the chunks itself, so it is asked at every step."""

    def __init__(self, source: PolicySource) -> None:
        self._source, self._running = source, ExitStack()
        self._client: Client | None = None
        self._reset: dict[str, int] = {}
        self.wants = self._serve().metadata

    def begin(self, seed: int) -> None:
        self._reset = {"reset": seed}
        if self._client is None:
            self._serve()

    def infer(self, inputs: dict[str, Any]) -> Any:
        assert self._client is not None
        reset, self._reset = self._reset, {}
        try:
            return self._client.infer(inputs | reset)
        except PolicyError:
            self.close()  # it may be stuck, so the next episode gets a new one
            raise

    def close(self) -> None:
        self._client = None
        self._running.close()

    def _serve(self) -> Client:
        source, key = self._source, secrets.token_hex(16)
        order = {"folder": str(source.checkpoint()), "execute": source.execute, "key": key, "lent": LENT}
        environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
        environment["PYTHONIOENCODING"] = "utf-8"  # of its log
        with ExitStack() as stack:
            log, reader = stack.enter_context(tempfile.TemporaryFile()), ThreadPoolExecutor(1)
            stack.callback(reader.shutdown, wait=False)
            command, pipe = [source.interpreter(), "-Bu", str(SERVER)], subprocess.PIPE
            server = subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=log, env=environment
            )
            stack.enter_context(server)
            stack.callback(server.kill)
            assert server.stdin and server.stdout
            try:
                server.stdin.write(json.dumps(order).encode() + b"\n")
                port = int(reader.submit(server.stdout.readline).result(LOAD_SECONDS))
            except (OSError, ValueError) as error:
                log.seek(0)
                cause = last_line(log.read().decode(errors="replace"))
                cause = f"it took over {LOAD_SECONDS} s" if isinstance(error, TimeoutError) else cause
                raise PolicyError(
                    "not opened", f"{source.python} cannot load {source.name}: {cause}"
                ) from None
            client = Client(f"ws://127.0.0.1:{port}", f"Checkpoint {source.name}", source.timeout, key)
            stack.callback(client.close)
            client.begin(0)
            self._client, self._running = client, stack.pop_all()
        return client


def fitted(wants: dict[str, Any], spec: Spec, source: PolicySource) -> tuple[dict[str, str], dict[str, View]]:
    """The keys and views that give a checkpoint what its server says that it takes."""
    for what, size in ((STATE, len(spec.state)), ("action", len(spec.action))):
        if wants[what] not in (None, size):
            raise WorldsimError(
                f"The {what} has size {wants[what]} in {source.name}, and {size} in this world."
            )
    sizes, views = wants["cameras"], framed_views(spec, source)
    if unknown := sorted(source.keys.keys() - {*sizes, "observation.state", TASK}):
        raise WorldsimError(f"--keys names {unknown[0]!r}, but {source.name} takes {', '.join(sizes)}.")
    alone = len(sizes) == len(views) == 1
    cameras = {
        key: spec.camera_names[0] if alone else key.removeprefix("observation.images.") for key in sizes
    }
    cameras = {key: name for key in sizes if (name := source.keys.get(key, cameras[key])) in views}
    missing = [key for key in sizes if key not in cameras]
    if missing and not (cameras and wants["any_cameras"]):
        raise WorldsimError(
            f"{source.name} takes {missing[0]}, and this world has {', '.join(views)}. "
            f"Pair them: --keys {missing[0]}={spec.camera_names[0]}"
        )
    if source.size is None and not wants["any_cameras"]:
        views |= {name: _resized(views[name], sizes[key], source) for key, name in cameras.items()}
    return cameras | {"observation.state": STATE, TASK: TASK} | source.keys, views


def _resized(view: View, size: list[int], source: PolicySource) -> View:
    height, width = size
    if abs(view.box[2] / view.box[3] * height / width - 1) > 0.03:
        raise WorldsimError(
            f"{source.name} takes pictures of {width}×{height}, which is not the shape of camera {view.old}. "
            "Give the --crop or --size that its data was exported with."
        )
    return View.of(view.old, view.box, view.old.name, height, width)
