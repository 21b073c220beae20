"""A policy in the world's process. It thinks on a thread, so the operator can take over meanwhile."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from worldsim.recorders.spec import Observation, Vector
from worldsim.sim.policies import PolicySource

if TYPE_CHECKING:
    from worldsim.sim.policies.driver import Driver
    from worldsim.sim.world import World

PATIENCE = 0.05  # seconds, after which the session hears that there is no action yet


class Pilot:
    def __init__(self, world: "World", source: PolicySource) -> None:
        self._world, self._source = world, source
        self._thread = ThreadPoolExecutor(1, "worldsim-policy")
        self._driver: Driver | None = None  # only the thread uses it
        self._asked: Future[Vector] | None = None
        self._step: int | None = None  # that follows the policy's last one

    def action(self, step: int, observation: Observation) -> Vector | None:
        """None while it is thinking: ask again. At any step but the next, the policy starts afresh."""
        if step != self._step:
            self.interrupt()
        if self._asked is None:
            seed = None if step == self._step else (self._world.origin.seed or 0) + step
            self._asked, self._step = self._thread.submit(self._think, observation, seed), step
        if not wait([self._asked], PATIENCE).done:
            return None
        asked, self._asked, self._step = self._asked, None, None
        action, self._step = asked.result(), step + 1
        return action

    def interrupt(self) -> None:
        """Something else has moved the world, so the policy's chunk and history no longer hold."""
        if self._asked is not None:
            self._asked.cancel()
        self._asked = self._step = None

    def _think(self, observation: Observation, seed: int | None) -> Vector:
        from worldsim.sim.policies.opening import open_policy

        self._driver = self._driver or open_policy(self._world, self._source)
        if seed is not None:
            self._driver.begin(seed)
        return self._driver(observation)
