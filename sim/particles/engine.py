"""A particle model, as a learned world plays it. A moment is a window, (1, 2, latent)."""

from collections.abc import Mapping
from pkgutil import resolve_name

import numpy as np

from worldsim.recorders.spec import Frame, Vector
from worldsim.sim.arrays import Array
from worldsim.sim.description import Description
from worldsim.sim.learned.backends import Backend, fastest_backend, torch_backend
from worldsim.sim.learned.engine import Engine, Readings
from worldsim.sim.particles.design import Design
from worldsim.sim.particles.kinds import MODELS
from worldsim.sim.particles.model import ParticleModel


class ParticleEngine(Engine[Vector]):
    def __init__(
        self, description: Description, design: Design, weights: Mapping[str, Array], identity: str
    ) -> None:
        self._model: ParticleModel[Design] = resolve_name(MODELS[design.family])(description, design, weights)
        self._noise_shape, self._starts = (design.particles, design.channels), weights["starts"]
        frames, state = self.show(self.start(0))
        description.spec.checked_observation(description.spec.observation(frames, state))
        self._identity = identity
        # A network that is not compiled shares its rounds, so worlds in a batch would sway each other.
        self.batches = self._model.compiled
        self._backend = self.backend_for(1)
        self.prepared: tuple[Vector, Vector] | None = None  # the next step, if a batch has worked it out
        self.backend, self.starts = self._backend.name, len(self._starts)

    def backend_for(self, batch: int) -> Backend:
        example = [np.concatenate([array] * batch) for array in self._at_rest(self.start(0))]
        if self._model.compiled:
            return fastest_backend(self._model.network, example, self._identity)
        return torch_backend(self._model.network(), "cpu", example)

    def start(self, number: int) -> Vector:
        return np.tile(self._starts[number], (1, 2, 1))

    def locate(self, frames: list[Frame], state: Vector) -> tuple[Vector, float]:
        latent, fit = self._model.encode(frames, state)
        return np.tile(latent, (1, 2, 1)), fit

    def score(self, start: Vector) -> float:
        return float(self._backend.run(self._at_rest(start))[1][0, 0])

    def advance(self, now: Vector, action: Vector, rng: np.random.Generator) -> tuple[Vector, Readings]:
        prepared, self.prepared = self.prepared, None
        following, readings = prepared or self._backend.run((now, action[None], self.noise(rng)))
        score, *overlaps = readings[0].tolist()
        pairs = zip(action.tolist(), self._state(now).tolist(), strict=True)
        return following, Readings(score, max(abs(target - state) for target, state in pairs), overlaps)

    def noise(self, rng: np.random.Generator) -> Vector:
        return rng.standard_normal(self._noise_shape, np.float32)

    def show(self, now: Vector) -> tuple[list[Frame], Vector]:
        return self._model.decode(now[0, 1]), self._state(now)

    def _state(self, now: Vector) -> Vector:
        return now[0, 1, self._model.state_at]

    def _at_rest(self, start: Vector) -> tuple[Vector, Vector, Vector]:
        """The network's inputs where nothing has moved, and nothing is asked to."""
        return start, self._state(start)[None], np.zeros(self._noise_shape, np.float32)
