"""The world's side of a session. Each request names its step, so a rewind needs no message of its own."""

import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, NamedTuple

from worldsim.app.process import answer_requests
from worldsim.app.teleop.pilot import Pilot
from worldsim.recorders import Origin, Spec, WorldsimError
from worldsim.recorders.episode import Alarm
from worldsim.recorders.spec import Observation, Vector
from worldsim.sim.controls import Effector
from worldsim.sim.policies import PolicySource

if TYPE_CHECKING:
    from worldsim.sim.world import World

DENSITY = 16  # snapshots kept each time their age doubles, so that their number barely grows


class Opened(NamedTuple):
    spec: Spec
    task: str
    effectors: tuple[Effector, ...]


class Moment(NamedTuple):
    """A world after some step."""

    observation: Observation
    score: float
    success: bool
    alarm: Alarm


class Reset(NamedTuple):
    seed: int | None = None
    observation: Observation | None = None


class Began(NamedTuple):
    moment: Moment
    origin: Origin


class Step(NamedTuple):
    at: int  # steps since the reset
    action: Vector
    kept: int = 0  # a step whose snapshot stays, however old it gets


class Stepped(NamedTuple):
    moment: Moment
    applied: Vector
    seconds: float  # that the world itself took
    driver: str | None = None  # the policy that chose the action, if one did


class Drive(NamedTuple):
    """A step whose action the policy chooses."""

    at: int
    observation: Observation
    policy: PolicySource
    kept: int = 0


class Thinking(NamedTuple):
    """The policy has no action yet, so the world has not moved."""


class Dropped(NamedTuple):
    """The policy failed. The world has not moved, and can go on."""

    reason: str


class Stage:
    """A world that can take a step from any point of its run."""

    def __init__(self, world: "World") -> None:
        self._world = world
        self._actions: list[Vector] = []
        self._snapshots: dict[int, Any] = {}
        self._kept = 0
        self._pilot: Pilot | None = None
        description = world.description
        self.opened = Opened(description.spec, description.task, description.effectors)

    def answer(self, request: Reset | Step | Drive) -> Began | Stepped | Thinking | Dropped:
        if isinstance(request, Drive):
            return self._drive(request)
        if self._pilot:
            self._pilot.interrupt()
        return self._reset(request) if isinstance(request, Reset) else self._step(request)

    def _reset(self, request: Reset) -> Began:
        options = None if request.observation is None else {"observation": request.observation}
        observation, info = self._world.reset(seed=request.seed, options=options)
        self._actions, self._snapshots = [], {0: self._world.snapshot()}
        return Began(_moment(observation, info), self._world.origin)

    def _step(self, request: Step) -> Stepped:
        applied = self._world.applied(request.action)
        if 0 < self._kept < request.kept:
            self._snapshots.pop(self._kept, None)
        self._kept = request.kept
        if request.at < len(self._actions):
            self._go_back(request.at)
        began = time.perf_counter()
        observation, _, _, _, info = self._world.step(applied)
        seconds = time.perf_counter() - began
        self._note(applied)
        return Stepped(_moment(observation, info), applied, seconds)

    def _drive(self, request: Drive) -> Stepped | Thinking | Dropped:
        self._pilot = self._pilot or Pilot(self._world, request.policy)
        if request.at < len(self._actions):  # first, since a scene's script looks at the world itself
            self._go_back(request.at)
        try:
            action = self._pilot.action(request.at, request.observation)
        except WorldsimError as error:
            return Dropped(str(error))
        if action is None:
            return Thinking()
        return self._step(Step(request.at, action, request.kept))._replace(driver=request.policy.driver)

    def _go_back(self, step: int) -> None:
        self._snapshots = {at: mark for at, mark in self._snapshots.items() if at <= step}
        nearest = max(self._snapshots)
        self._world.restore(self._snapshots[nearest])
        replayed, self._actions = self._actions[nearest:step], self._actions[:nearest]
        for action in replayed:
            self._world.step(action)
            self._note(action)

    def _note(self, action: Vector) -> None:
        self._actions.append(action)
        now, spacing = len(self._actions), 2
        self._snapshots[now] = self._world.snapshot()
        while (old := now - DENSITY * spacing) > 0:
            if old % spacing and old != self._kept:
                self._snapshots.pop(old, None)
            spacing *= 2


def _moment(observation: Observation, info: dict[str, Any]) -> Moment:
    return Moment(observation, float(info["score"]), bool(info["is_success"]), info.get("alarm"))


def serve_world(connection: Connection, make: Callable[[str], "World"], name: str) -> None:
    stage = Stage(make(name))
    connection.send(stage.opened)
    answer_requests(connection, stage.answer)
