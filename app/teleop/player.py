"""The window's side of a world: one request on its way at a time, and answers that a rewind has outdated."""

from collections.abc import Callable
from typing import NamedTuple

from worldsim.app.process import Died, Link, Process, Refused, Wake
from worldsim.app.teleop.run import Run
from worldsim.app.teleop.worker import (
    Began,
    Drive,
    Dropped,
    Opened,
    Reset,
    Step,
    Stepped,
    Thinking,
    serve_world,
)
from worldsim.recorders.spec import Vector
from worldsim.sim import make_env
from worldsim.sim.policies import PolicySource

STALL_SECONDS = 15  # without an answer, after which a world may be opened afresh

Connect = Callable[[str, Wake], Link]


def start_world(name: str, wake: Wake) -> Process:
    return Process(serve_world, (make_env, name), wake)


class Failed(NamedTuple):
    """The world cannot go on."""

    reason: str


Event = Opened | Began | Stepped | Thinking | Dropped | Refused | Failed


class Player:
    def __init__(self, name: str, connect: Connect, wake: Wake, seed: int | None = None) -> None:
        self.name = name
        self.link = connect(name, wake)
        self.opened: Opened | None = None
        self.run: Run | None = None
        self.failure: str | None = None
        self.stalled = False
        self._answered = 0.0
        self._reset: Reset | None = Reset(seed)  # asked for, and not yet answered
        self._sent: Reset | Step | Drive | None = None
        self._redrawing = False

    @property
    def settled(self) -> bool:
        """Whether the run is the one that the next step belongs to."""
        return self.run is not None and self._reset is None and self.failure is None

    @property
    def busy(self) -> bool:
        return self._sent is not None

    @property
    def free(self) -> bool:
        return self.settled and not self.busy and self.run is not None and self.run.present is not None

    def reset(self, request: Reset) -> None:
        self._reset = request

    def step(self, action: Vector) -> None:
        assert self.run is not None
        self._send(Step(len(self.run), action, self.run.last_take))

    def drive(self, policy: PolicySource) -> None:
        assert self.run is not None and self.run.present is not None
        self._send(Drive(len(self.run), self.run.present.observation, policy, self.run.last_take))

    def poll(self) -> list[Event]:
        """What has come back and still matters. The caller adds a step to the run, once it is recorded."""
        return [event for message in self.link.receive() if (event := self._accept(message)) is not None]

    def catch_up(self, now: float) -> None:
        """Send a waiting reset, or ask for a picture from further back than the run has kept."""
        self._answered = self._answered if self.busy else now
        self.stalled = now - self._answered > STALL_SECONDS
        if self.busy or self.failure or not self.opened:
            return
        if self._reset is not None:
            self._send(self._reset)
        elif self.run is not None and self.run.present is None:
            self._send(Step(len(self.run) - 1, self.run.actions[-1], self.run.last_take), redrawing=True)

    def _send(self, request: Reset | Step | Drive, redrawing: bool = False) -> None:
        self._sent, self._redrawing = request, redrawing
        self.link.send(request)

    def _accept(self, message: object) -> Event | None:
        sent, self._sent = self._sent, None
        if self.failure:
            return None
        if isinstance(message, Opened):
            self.opened = message
            return message
        if isinstance(sent, Reset) and not isinstance(message, Died):
            self._reset = None if self._reset is sent else self._reset
            if isinstance(message, Began) and self.opened:
                self.run = Run(self.opened.spec, message, sent.observation)
                return message
            if isinstance(message, Refused) and sent.observation is not None:  # the world has not changed
                self._reset = Reset() if self.run is None else self._reset
                return message
        if isinstance(message, Thinking | Dropped):
            return message
        if isinstance(message, Stepped) and isinstance(sent, Step | Drive) and self.run is not None:
            if self._redrawing:
                self.run.redrawn(sent.at + 1, message.moment)
                return None
            return message if self.settled and sent.at == len(self.run) else None
        assert isinstance(message, Refused | Died)
        stopped = "The world stopped: " * isinstance(message, Died)
        self.failure = f"{stopped}{message.reason.rstrip('.')}."
        self.link.close()
        return Failed(self.failure)
