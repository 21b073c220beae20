"""Work in another process, which can be slow or die without taking the window with it."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, Protocol

from worldsim.recorders.errors import WorldsimError, one_line

Wake = Callable[[], object]  # called from any thread when there is something new to look at


class Refused(NamedTuple):
    """The answer to a request that was wrong. The process carries on."""

    reason: str


class Died(NamedTuple):
    reason: str


class Link(Protocol):
    """Send one request, and the next only after its answer, so that sending never waits."""

    def send(self, request: object) -> None: ...

    def receive(self) -> list[Any]: ...

    def close(self) -> None: ...


class Process:
    """Runs `serve(connection, *arguments)`, and ends when its parent does."""

    def __init__(self, serve: Callable[..., None], arguments: tuple[object, ...], wake: Wake) -> None:
        # Compiling a world makes a semaphore. Python frees it once the process is killed, and would warn.
        os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
        context = multiprocessing.get_context("spawn")  # a fork of Qt and its threads is not safe
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=(serve, theirs, arguments), daemon=True)
        self._inbox: deque[Any] = deque()
        self._closed = False
        self.wake = wake
        self._process.start()
        theirs.close()
        self._listener = threading.Thread(target=self._listen, name="worldsim-listen", daemon=True)
        self._listener.start()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def send(self, request: object) -> None:
        with suppress(OSError):  # it has died, which `receive` reports
            self._connection.send(request)

    def receive(self) -> list[Any]:
        return [self._inbox.popleft() for _ in range(len(self._inbox))]

    def wait(self, seconds: float) -> None:
        self._listener.join(seconds)

    def close(self) -> None:
        self._closed = True
        self._process.kill()

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._deliver(self._connection.recv())
        self._process.join()
        code = self._process.exitcode
        killed = code == -9  # which is how Linux and macOS take memory back
        self._deliver(Died("it was killed, perhaps for lack of memory" if killed else f"exit code {code}"))

    def _deliver(self, message: object) -> None:
        if not self._closed:
            self._inbox.append(message)
            self.wake()


def answer_requests(connection: Connection, answer: Callable[[Any], object]) -> None:
    while True:
        request = connection.recv()
        try:
            connection.send(answer(request))
        except WorldsimError as error:
            connection.send(Refused(one_line(error)))


def _run(serve: Callable[..., None], connection: Connection, arguments: tuple[object, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    try:
        serve(connection, *arguments)
    except Exception as error:
        with suppress(OSError):  # the parent has gone
            reason = "it ran out of memory" if isinstance(error, MemoryError) else one_line(error)
            connection.send(Refused(reason) if isinstance(error, WorldsimError) else Died(reason))
