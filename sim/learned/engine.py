"""What a family of models gives a learned world."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from worldsim.recorders.spec import Frame, Vector
from worldsim.sim.world import Context

Now = TypeVar("Now")  # a moment of play; never changed, so a snapshot can share it


class Readings(NamedTuple):
    """The score, and what the alarm compares with the world's limits."""

    score: float
    lead: float
    strains: list[float]


class Engine(ABC, Generic[Now]):
    backend: str
    starts: int  # how many the play data gave
    context_options: tuple[str, ...] = ()  # of `reset`
    slack = 0.0  # the share of its range by which a start's state may lie outside the bounds

    @abstractmethod
    def start(self, number: int) -> Now: ...

    @abstractmethod
    def locate(self, frames: list[Frame], state: Vector) -> tuple[Now, float]:
        """The moment at rest that an observation shows, and the share of it that can be painted back."""

    def locate_in(self, frames: list[Frame], state: Vector, context: Context) -> Now:
        """For a family with `context_options`."""
        raise NotImplementedError

    @abstractmethod
    def score(self, start: Now) -> float: ...

    @abstractmethod
    def advance(self, now: Now, action: Vector, rng: np.random.Generator) -> tuple[Now, Readings]: ...

    @abstractmethod
    def show(self, now: Now) -> tuple[list[Frame], Vector]:
        """New frames, and the state."""
