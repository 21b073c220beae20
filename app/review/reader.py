"""Reading episodes in another process. On a thread, HDF5 would keep the window waiting."""

import os
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from worldsim.app.process import Died, Process, Refused, Wake, answer_requests


class Purpose(IntEnum):
    """What the reader is asked for, most urgent first."""

    START, TRACKS, FRAMES, THUMBNAILS, SURVEY = range(5)


class Request(NamedTuple):
    work: Callable[[], Any]
    then: Callable[[Any], object]
    failed: Callable[[str], object]


class Reader:
    """Keeps one request for each purpose, the newest, and serves the lowest purpose first."""

    def __init__(self, wake: Wake) -> None:
        self._wake = wake
        self._process: Process | None = None
        self._waiting: dict[Purpose, Request] = {}
        self._sent: tuple[Purpose, Request] | None = None

    @property
    def busy(self) -> bool:
        return bool(self._sent or self._waiting)

    def has(self, purpose: Purpose) -> bool:
        return purpose in self._waiting or (self._sent is not None and self._sent[0] == purpose)

    def ask(
        self,
        purpose: Purpose,
        work: "partial[Any]",
        then: Callable[[Any], object],
        failed: Callable[[str], object],
    ) -> None:
        self._waiting[purpose] = Request(work, then, failed)
        self._wake()

    def start(self) -> Process:
        """Ahead of need, it spares the first request its wait."""
        self._process = self._process or Process(_serve, (), self._wake)
        return self._process

    def receive(self) -> None:
        for message in self._process.receive() if self._process else ():
            sent, self._sent = self._sent, None
            if isinstance(message, Died):
                self.close()  # the next request starts another
            if sent and isinstance(message, Refused | Died):
                sent[1].failed(message.reason)
            elif sent:
                sent[1].then(message)

    def send(self) -> None:
        if self._waiting and not self._sent:
            purpose = min(self._waiting)
            self._sent = purpose, self._waiting.pop(purpose)
            self.start().send(self._sent[1].work)

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None


def _serve(connection: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(2)  # the window and the world come first
    for module in ("h5py", "worldsim.app.review.review"):
        import_module(module)
    answer_requests(connection, lambda work: work())
