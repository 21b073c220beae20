"""Policies that follow a script."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from worldsim.recorders.spec import Observation, Vector, bounds

if TYPE_CHECKING:
    from worldsim.sim.world import World

# It returns one action, or a chunk shaped (steps, dimensions). Its `reset()`, if any, precedes each episode.
Policy: TypeAlias = Callable[[Observation], ArrayLike]
Look: TypeAlias = Callable[[], Observation]  # gives the latest observation
Script: TypeAlias = Callable[[Look, np.random.Generator], Iterator[Vector]]


class ScriptedPolicy:
    """Follows a script, which starts afresh in each episode.

    The world's seed seeds it. Without a world, the robot's first state does, so that it acts alike in any.
    """

    def __init__(self, script: Script, world: "World | None" = None) -> None:
        self._script, self._world = script, world
        self._seen: Observation = {}
        self._actions: Iterator[Vector] | None = None

    def reset(self) -> None:
        self._actions = None

    def __call__(self, observation: Observation) -> Vector:
        self._seen = observation
        if self._actions is None:
            self._actions = self._script(lambda: self._seen, self._generator())
        return next(self._actions)

    def _generator(self) -> np.random.Generator:
        if self._world is None:
            return np.random.default_rng(np.array(self._seen["agent_pos"], np.float32).view(np.uint32))
        return np.random.default_rng([self._world.origin.seed or 0, 1])  # not the world's own stream


def explorer(world: "World") -> Policy:
    """Play that needs no object state: strokes between random places, slow and fast, with pauses."""
    low, high = bounds(world.data_spec.action)

    def script(look: Look, rng: np.random.Generator) -> Iterator[Vector]:
        start = look()["agent_pos"]
        target = start if start.shape == low.shape else (low + high) / 2
        while True:
            goal = low + (high - low) * rng.beta(2, 2, low.shape)
            ease = (1 - np.cos(np.linspace(0, np.pi, rng.integers(6, 30))[1:, None])) / 2
            yield from (target + (goal - target) * ease).astype(np.float32)
            target = goal.astype(np.float32)
            yield from [target] * int(rng.integers(0, 4))

    return ScriptedPolicy(script, world)
