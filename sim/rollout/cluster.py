"""Sharing episodes among Ray's workers. They come back in order, and only the caller records them."""

import logging
import os
import secrets
import socket
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from worldsim.recorders import Origin, WorldsimError
from worldsim.recorders.errors import one_line
from worldsim.recorders.extras import missing_extra
from worldsim.sim.catalogue import make_env
from worldsim.sim.policies.client import last_line
from worldsim.sim.policies.faults import Fault
from worldsim.sim.rollout.runner import Event, Job, Runner
from worldsim.sim.world import World

ATTEMPTS = 3  # at an episode whose worker dies
AHEAD = 3  # episodes for each worker that may wait behind a slow one
LARGEST_EPISODE = 10**9  # bytes of pictures; it is held in memory on its way back
STORE_BYTES = 2**28  # of a cluster of our own; what does not fit goes through the disk

_runners: dict[str, Runner] = {}  # in a worker: the one for the present command


class Workers(NamedTuple):
    processes: int | None = None  # by default one, or with an address one for each of the cluster's CPUs
    address: str | None = None  # of a Ray cluster; without it, one is started on this machine
    gpus: float = 0  # that each worker reserves

    @property
    def alone(self) -> bool:
        return self.address is None and self.processes in (None, 1)

    def require_room(self, world: World, steps: int) -> None:
        size = steps * sum(3 * camera.height * camera.width for camera in world.data_spec.cameras)
        if not self.alone and size > LARGEST_EPISODE:
            raise WorldsimError(
                f"An episode of {steps} steps has {size / 1e9:.1f} GB of pictures, and a worker can send "
                f"{LARGEST_EPISODE / 1e9:g} GB. Use fewer --steps, or one process."
            )


@contextmanager
def connected(workers: Workers) -> Iterator[Workers]:
    """Gives the workers with their count. A script's own connection to Ray is used, and left open."""
    if workers.alone:
        yield workers
        return
    try:
        import ray
    except ImportError:
        raise missing_extra("Running on several workers", "ray") from None
    ours = not ray.is_initialized()
    try:
        if ours:
            _connect(workers)
        resources = ray.cluster_resources()
        if workers.gpus > resources.get("GPU", 0) or not resources.get("CPU"):
            raise WorldsimError(f"The Ray cluster has no {'GPU' if workers.gpus else 'CPU'} for a worker.")
        yield workers._replace(processes=workers.processes or int(resources["CPU"]))
    finally:
        if ours:
            ray.shutdown()


def run_jobs(world: World, jobs: Iterable[Job], workers: Workers) -> Generator[Iterable[Event], None, None]:
    """One for each job, in order. Read each to its end before the next. The workers are `connected`."""
    if workers.alone:
        with closing(Runner(world)) as runner:
            yield from map(runner.episode, jobs)
    else:
        yield from _on_ray(world.origin, iter(jobs), workers)


@contextmanager
def on_loopback() -> Iterator[None]:
    """Round the start of a Ray node: it listens on this machine alone, and calls no other."""
    from unittest.mock import patch

    from ray._private import ray_constants, services

    settings = {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0", "RAY_USAGE_STATS_ENABLED": "0"}
    # With the dashboard and the statistics off, its API server would still ask which cloud it is in.
    with (
        patch.dict(os.environ, settings),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.object(services, "start_api_server", return_value=(None, None)),
    ):
        yield


def _connect(workers: Workers) -> None:
    import ray

    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if workers.address is not None:
            _require_listener(workers.address)
            ray.init(workers.address, **quiet)
            return
        with on_loopback():
            sizes: dict[str, Any] = {"num_cpus": workers.processes, "object_store_memory": STORE_BYTES}
            ray.init("local", include_dashboard=False, **sizes, **quiet)
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        place = f"join the Ray cluster at {workers.address}" if workers.address else "start Ray"
        raise WorldsimError(f"Cannot {place}: {one_line(error):.300}") from error


def _require_listener(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if address != "auto":
        place = urlsplit(address if "://" in address else f"//{address}")
        if not place.hostname or not place.port:
            raise ValueError("--ray takes HOST:PORT or auto.")
        socket.create_connection((place.hostname, place.port), timeout=10).close()


def _on_ray(world: Origin, jobs: Iterator[Job], workers: Workers) -> Iterator[list[Event]]:
    import ray

    task = ray.remote(num_cpus=1, num_gpus=workers.gpus, max_retries=ATTEMPTS - 1, max_calls=0)(_episode)
    count, command = workers.processes or 1, secrets.token_hex(8)
    sent: deque[Any] = deque()
    try:
        while True:
            running = ray.wait(list(sent), num_returns=len(sent), timeout=0)[1] if sent else []
            while len(running) < count and len(sent) < AHEAD * count and (job := next(jobs, None)):
                sent.append(task.remote(command, world, job))
                running.append(sent[-1])
            if not sent:
                return
            if sent[0] in running:
                ray.wait(running)
            else:
                yield _collected(sent.popleft())
    finally:
        for reference in sent:
            ray.cancel(reference)


def _collected(reference: Any) -> list[Event]:
    import ray
    from ray import exceptions

    try:
        events: list[Event] = ray.get(reference)
    except (exceptions.WorkerCrashedError, exceptions.NodeDiedError, exceptions.OutOfMemoryError):
        return [Fault(kind="died", reason=f"Its worker died {ATTEMPTS} times, perhaps for lack of memory.")]
    except exceptions.RayError as error:
        raise WorldsimError(f"A worker failed: {last_line(str(error))}") from error
    return events


def _episode(command: str, world: Origin, job: Job) -> list[Event]:
    if command not in _runners:
        while _runners:
            _runners.popitem()[1].close()
        opened = make_env(world.world or "")
        if opened.origin.weights != world.weights:
            raise WorldsimError(f"Its copy of {world.world} has other weights than this machine's.")
        _runners[command] = Runner(opened)
    return list(_runners[command].episode(job))
