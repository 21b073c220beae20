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
Script: TypeAlias = Callable[[np.random.Generator, Vector], Iterator[Vector]]


class ScriptedPolicy:
    """Follows a script, which starts afresh from each episode's seed and first state."""

    def __init__(self, world: "World", script: Script) -> None:
        self._world, self._script = world, script
        self._actions: Iterator[Vector] | None = None

    def reset(self) -> None:
        self._actions = None

    def __call__(self, observation: Observation) -> Vector:
        if self._actions is None:
            rng = np.random.default_rng([self._world.origin.seed or 0, 1])  # not the world's own stream
            self._actions = self._script(rng, observation["agent_pos"])
        return next(self._actions)


class WatchingPolicy:
    """Follows a script, which starts afresh in each episode. The robot's first state seeds it."""

    def __init__(self, script: Callable[[Look, np.random.Generator], Iterator[Vector]]) -> None:
        self._script = script
        self._seen: Observation = {}
        self._actions: Iterator[Vector] | None = None

    def reset(self) -> None:
        self._actions = None

    def __call__(self, observation: Observation) -> Vector:
        self._seen = observation
        if self._actions is None:
            bits = np.array(observation["agent_pos"], np.float32).view(np.uint32)
            self._actions = self._script(lambda: self._seen, np.random.default_rng(bits))
        return next(self._actions)


def explorer(world: "World") -> Policy:
    """Play that needs no object state: strokes between random places, slow and fast, with pauses."""
    low, high = bounds(world.data_spec.action)

    def script(rng: np.random.Generator, start: Vector) -> Iterator[Vector]:
        target = start if start.shape == low.shape else (low + high) / 2
        while True:
            goal = low + (high - low) * rng.beta(2, 2, low.shape)
            ease = (1 - np.cos(np.linspace(0, np.pi, rng.integers(6, 30))[1:, None])) / 2
            yield from (target + (goal - target) * ease).astype(np.float32)
            target = goal.astype(np.float32)
            yield from [target] * int(rng.integers(0, 4))

    return ScriptedPolicy(world, script)
