"""The client's side of openpi's protocol."""

import socket
import threading
from contextlib import ExitStack, suppress
from typing import Any

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

from worldsim.recorders.errors import one_line
from worldsim.sim.policies.driver import Backend
from worldsim.sim.policies.faults import PolicyError
from worldsim.sim.policies.wire import LARGEST_MESSAGE, pack, unpack


class Client(Backend):
    """After a fault it connects anew, so that a late answer is never taken for the next one."""

    def __init__(self, address: str, name: str, timeout: float, key: str | None) -> None:
        self._address, self._name, self._timeout = address, name, timeout
        self._headers = {"Authorization": f"Api-Key {key}"} if key else {}
        self._connection: ClientConnection | None = None
        self._opened = ExitStack()
        self.metadata: dict[str, Any] = {}

    def begin(self, seed: int) -> None:
        """The protocol has no reset, so the seed goes nowhere."""
        if self._connection is not None:
            return
        try:
            # No pings: a server answers none while it infers.
            self._connection = self._opened.enter_context(
                connect(
                    self._address,
                    additional_headers=self._headers,
                    compression=None,
                    proxy=None,
                    ping_interval=None,
                    max_size=LARGEST_MESSAGE,
                    open_timeout=self._timeout,
                    close_timeout=1,
                )
            )
        except TimeoutError:
            raise self._stalled() from None
        except (OSError, ValueError, WebSocketException) as error:
            cause = one_line(error).replace(self._address, "its address")
            raise PolicyError("unreachable", f"{self._name} cannot be reached: {cause}.") from error
        self.metadata = self._exchange(None)

    def infer(self, inputs: dict[str, Any]) -> Any:
        answer = self._exchange(pack(inputs))
        if "actions" not in answer:
            raise PolicyError("wrong shape", f"{self._name} answered with {list(answer)}, and no 'actions'.")
        return answer["actions"]

    def close(self) -> None:
        self._connection = None
        self._opened.close()

    def _exchange(self, message: bytes | None) -> dict[str, Any]:
        try:
            return self._read(self._answer(message))
        except BaseException:
            self.close()
            raise

    def _answer(self, message: bytes | None) -> str | bytes:
        connection, late = self._connection, threading.Event()
        assert connection is not None

        def cut_off() -> None:  # sending has no deadline of its own
            late.set()
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)

        deadline = threading.Timer(self._timeout, cut_off)
        deadline.daemon = True
        deadline.start()
        try:
            if message is not None:
                connection.send(message)
            return connection.recv()
        except ConnectionClosed as error:
            if late.is_set():
                raise self._stalled() from None
            raise PolicyError("unreachable", f"{self._name} closed the connection: {error}.") from error
        finally:
            deadline.cancel()

    def _read(self, answer: str | bytes) -> dict[str, Any]:
        if isinstance(answer, str):  # a traceback
            raise PolicyError("error", f"{self._name} failed: {last_line(answer)}")
        try:
            return dict(unpack(answer))
        except (ValueError, TypeError, KeyError) as error:
            reason = f"{self._name} does not speak openpi's protocol: {one_line(error)}."
            raise PolicyError("error", reason) from error

    def _stalled(self) -> PolicyError:
        return PolicyError("stalled", f"{self._name} gave no answer in {self._timeout:g} s (--timeout).")


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2] or "it gave no reason"
