"""A chain of servos on a serial port. It reads them and turns their torque off, and writes nothing else."""

import errno
import sys
import time
from collections.abc import Mapping

import serial

from worldsim.app.devices.leaders.protocols import Protocol, Register, decode
from worldsim.recorders.errors import WorldsimError, one_line

REPLY_SECONDS = 0.05  # beyond the time on the wire; USB adapters hold bytes back for up to 16 ms
MARKERS = Register(0, 6), Register(0, 7)  # no other reads have these sizes
PERMISSION_FIX = "Run `sudo usermod -aG dialout $USER`, and log in again."


class Bus:
    def __init__(self, port: str, baud: int, protocol: Protocol) -> None:
        self.port, self.protocol = port, protocol
        self._baud = baud
        self._in_step = False  # whether every earlier request has had its answer
        self._markers = MARKERS
        try:
            self._serial = serial.Serial(port, baud, timeout=0.005, write_timeout=0.5, exclusive=True)
        except (OSError, ValueError) as error:
            raise WorldsimError(f"Cannot open {port}: {_cause(error)}") from error

    def close(self) -> None:
        self._serial.close()

    def wire_seconds(self, register: Register, servos: int) -> float:
        return (servos * (register.size + self.protocol.reply_overhead + 1) + 14) * 10 / self._baud

    def try_read(self, register: Register, ids: list[int]) -> list[int] | None:
        """One value from every servo, all in answer to this very request, or None. OSError: unplugged."""
        # Replies do not say what they answer, but they come in order. So once a request of another
        # shape has been answered, no late reply can still be mistaken for a new one.
        if not self._in_step:
            if not self._ask(self._markers[0], ids[:1]):
                return None
            self._markers = self._markers[::-1]  # more answers to this one may be on their way
        answers = self._ask(register, ids)
        self._in_step = answers is not None
        return None if answers is None else [decode(register, answers[id]) for id in ids]

    def read(self, register: Register, servos: Mapping[str, int]) -> dict[str, int]:
        """Each servo's value by name, with retries. The error names those that do not answer."""
        try:
            for _ in range(5):
                if values := self.try_read(register, list(servos.values())):
                    return dict(zip(servos, values, strict=True))
            silent = [f"{name} (id {id})" for name, id in servos.items() if not self._ask(register, [id])]
        except OSError as error:
            raise WorldsimError(f"Lost the arm on {self.port}: {one_line(error)}") from error
        if len(silent) == len(servos):
            raise WorldsimError(f"No servo answers on {self.port}. Check the arm's power, port and model.")
        who = ", ".join(silent) or "the chain of servos"
        raise WorldsimError(f"No sound answer from {who} on {self.port}. Check the cables.")

    def go_limp(self, servos: Mapping[str, int]) -> None:
        for _ in range(3):
            torques = self.read(self.protocol.torque, servos)
            if not (stiff := {name: id for name, id in servos.items() if torques[name]}):
                return
            try:
                self._serial.write(self.protocol.clear_request(self.protocol.torque, list(stiff.values())))
            except OSError as error:
                raise WorldsimError(f"Lost the arm on {self.port}: {one_line(error)}") from error
        raise WorldsimError(f"The torque of {', '.join(stiff)} on {self.port} will not turn off.")

    def _ask(self, register: Register, ids: list[int]) -> dict[int, bytes] | None:
        self._serial.read(self._serial.in_waiting)  # whatever is there answers something older
        self._serial.write(self.protocol.read_request(register, ids))
        deadline = time.monotonic() + REPLY_SECONDS + self.wire_seconds(register, len(ids))
        needed, received = len(ids) * (register.size + self.protocol.reply_overhead), b""
        while True:
            late = time.monotonic() > deadline  # then one last look, since this thread may have been held up
            received += self._serial.read(max(1, needed - len(received), self._serial.in_waiting))
            answers = {id: data for id, data in self.protocol.replies(received) if len(data) == register.size}
            if answers.keys() >= set(ids):
                return answers
            if late:
                return None


def _cause(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number == errno.ENOENT:
        return "there is no such port. Plug the arm in; `worldsim doctor` lists the ports."
    if number in (errno.EAGAIN, errno.EBUSY):
        return "it is in use, by another program or as the other arm."
    if number == errno.EACCES and sys.platform == "linux":
        return f"permission denied. {PERMISSION_FIX}"
    return one_line(error)
