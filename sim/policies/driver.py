"""Any policy as one that takes a step at a time."""

from abc import ABC, abstractmethod
from collections import deque
from typing import Any

import numpy as np

from worldsim.recorders.spec import Observation, Vector
from worldsim.sim.policies.faults import PolicyError
from worldsim.sim.policies.inputs import Inputs


class Backend(ABC):
    """What is asked for actions. It fails only with a PolicyError."""

    @abstractmethod
    def begin(self, seed: int) -> None:
        """An episode starts."""

    @abstractmethod
    def infer(self, inputs: dict[str, Any]) -> Any:
        """One action, or a chunk."""

    @abstractmethod
    def close(self) -> None: ...


class Driver:
    """It sees every step, so its history has no gaps, and asks again when a chunk has run out."""

    def __init__(
        self, backend: Backend, inputs: Inputs, dimensions: int, execute: int | None, history: int | None
    ) -> None:
        self._backend, self._inputs, self._dimensions, self._execute = backend, inputs, dimensions, execute
        self._history: deque[Observation] = deque(maxlen=history or 0)
        self._chunk: deque[Vector] = deque()

    def begin(self, seed: int) -> None:
        self._history.clear()
        self._chunk.clear()
        self._backend.begin(seed)

    def __call__(self, observation: Observation) -> Vector:
        history = self._history
        history.extend([observation] * (1 if history else history.maxlen or 0))  # the first fills it
        if not self._chunk:
            inputs = self._inputs.stacked(history) if history else self._inputs.one(observation)
            self._chunk.extend(self._checked(self._backend.infer(inputs)))
        return self._chunk.popleft()

    def close(self) -> None:
        self._backend.close()

    def _checked(self, answer: Any) -> Vector:
        size = self._dimensions
        try:
            numbers = np.asarray(
                answer.tolist() if hasattr(answer, "detach") else answer
            )  # a tensor, anywhere
        except ValueError:  # rows of different lengths
            numbers = np.asarray(None)
        wanted = f"The world takes ({size},) or (steps, {size})."
        if numbers.dtype.kind not in "fiub":
            raise PolicyError("wrong shape", f"The policy returned {answer!r:.60}, not numbers. {wanted}")
        chunk = np.atleast_2d(numbers)[: self._execute]
        if chunk.shape[1:] != (size,) or not len(chunk):
            raise PolicyError("wrong shape", f"The policy returned the shape {numbers.shape}. {wanted}")
        if not (np.abs(chunk) <= np.finfo(np.float32).max).all():
            raise PolicyError("NaN", "The policy returned NaN or infinity.")
        return chunk.astype(np.float32)
