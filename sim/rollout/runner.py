"""Running a policy in a world. An episode depends on its job alone, so any process gives the same one."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from worldsim.recorders import Origin, WorldsimError
from worldsim.recorders.episode import Alarm
from worldsim.recorders.spec import Observation, Vector
from worldsim.sim.policies import Policy, PolicySource
from worldsim.sim.policies.driver import Driver
from worldsim.sim.policies.faults import Fault, PolicyError
from worldsim.sim.policies.opening import open_policy
from worldsim.sim.world import Snapshot, World

Start: TypeAlias = dict[str, Any]  # the options of a reset from an observation
REMEMBERED_STARTS = 256


class Step(NamedTuple):
    observation: Observation  # what the policy saw
    action: Vector
    score: float
    success: bool
    alarm: Alarm


class Job(NamedTuple):
    source: PolicySource
    steps: int
    until_success: bool
    seed: int
    start: Start | None = None  # one runner's jobs give a seed no other


class Refusal(NamedTuple):
    """The world cannot start from the job's observation."""

    reason: str


# An episode is its origin and its steps. A fault or a refusal may end it at any point.
Event: TypeAlias = Origin | Step | Fault | Refusal


def run(world: World, policy: Policy, observation: Observation) -> Iterator[Step]:
    """Steps without end, from a world that has just been reset."""
    getattr(policy, "reset", lambda: None)()
    while True:
        chunk = np.atleast_2d(policy(observation))
        if not len(chunk):
            raise WorldsimError("The policy returned no action.")
        for action in map(world.applied, chunk):
            seen = observation
            observation, score, success, _, info = world.step(action)
            yield Step(seen, action, score, success, info["alarm"])


class Runner:
    """One policy is open at a time, since several large ones would not fit a GPU."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._source: PolicySource | None = None
        self._opened: Driver | Fault | None = None
        self._starts: dict[int, Snapshot] = {}

    def episode(self, job: Job) -> Iterator[Event]:
        world, driver = self._world, self._open(job.source)
        if isinstance(driver, Fault):
            yield driver
            return
        try:
            observation = self._start(job)
        except WorldsimError as error:
            if job.start is None:
                raise
            yield Refusal(str(error))
            return
        yield world.origin.model_copy(update={"driver": job.source.driver})
        try:
            driver.begin(job.seed)
            for step in islice(run(world, driver, observation), job.steps):
                yield step
                if step.success and job.until_success:
                    return
        except PolicyError as error:
            yield error.fault

    def close(self) -> None:
        opened, self._opened, self._source = self._opened, None, None
        if isinstance(opened, Driver):
            opened.close()

    def _start(self, job: Job) -> Observation:
        """Reading a start from a picture can take seconds, so it is done once for all policies."""
        if job.start is None:
            return self._world.reset(seed=job.seed)[0]
        if job.seed in self._starts:
            self._world.restore(self._starts[job.seed])
        else:
            self._world.reset(seed=job.seed, options=job.start)
            if len(self._starts) < REMEMBERED_STARTS and not job.start.get("look"):  # those are large
                self._starts[job.seed] = self._world.snapshot()
        observation: Observation = job.start["observation"]
        return observation

    def _open(self, source: PolicySource) -> Driver | Fault:
        if self._opened is None or source != self._source:
            self.close()
            self._source = source
            try:
                self._opened = open_policy(self._world, source)
            except WorldsimError as error:
                self._opened = PolicyError("not opened", str(error)).fault
        return self._opened
