"""What the scenes' scripts share: random draws, and a policy that knows only what a robot would."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias, TypeVar

import numpy as np

from worldsim.recorders.spec import Observation, Vector

Look: TypeAlias = Callable[[], Observation]  # gives the latest
Option = TypeVar("Option")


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


def choose(rng: np.random.Generator, odds: Mapping[Option, float]) -> Option:
    weights = np.array(list(odds.values()))
    return list(odds)[rng.choice(len(odds), p=weights / weights.sum())]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
