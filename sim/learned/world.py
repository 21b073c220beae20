"""A learned world: encode one picture, then denoise the next latent and decode it, step after step."""

from operator import le
from pathlib import Path
from typing import NamedTuple

import numpy as np

from worldsim.recorders import Origin, WorldsimError
from worldsim.recorders.episode import Alarm
from worldsim.recorders.errors import one_line
from worldsim.recorders.spec import Frame, Vector, bounds
from worldsim.sim.learned.backends import fastest_backend
from worldsim.sim.learned.folder import CONFIG, WEIGHTS, read_config, read_weights
from worldsim.sim.particles.model import ParticleModel
from worldsim.sim.world import View, World

LEAST_START_FIT = 0.6  # a picture that the model paints back less well is of something else


class Moment(NamedTuple):
    window: Vector  # (1, 2, latent); never written to, so a snapshot can share it
    score: float
    alarm: Alarm


class LearnedWorld(World):
    def __init__(self, folder: Path, name: str) -> None:
        self.config = config = read_config(folder)
        weights = read_weights(folder, config)
        self._noise_shape = (config.model.particles, 3)
        try:
            self._model = ParticleModel(config.description, config.model, weights)
            self._starts = weights["starts"]
            config.description.spec.checked_observation(
                {"pixels": self._model.decode(self._starts[0]), "agent_pos": self._state(self._starts[0])}
            )
            identity = config.model_dump_json(include={"description", "model", "weights_sha256"})
            self._backend = fastest_backend(self._model.network, self._at_rest(self._starts[0]), identity)
        except (LookupError, ValueError, RuntimeError) as error:
            raise WorldsimError(
                f"{folder / CONFIG} does not fit {WEIGHTS}: {one_line(error):.200}"
            ) from error
        origin = Origin(kind="learned", world=name, weights=config.weights_sha256, backend=self._backend.name)
        super().__init__(config.description, origin)
        self._state_low, self._state_high = bounds(self.data_spec.state)
        self._now: Moment

    def _locate(self, frames: list[Frame], state: Vector) -> tuple[Vector, float]:
        if not np.array_equal(state, np.clip(state, self._state_low, self._state_high)):
            raise WorldsimError(f"The state {state.tolist()} is outside this world's bounds.")
        latent, fit = self._model.encode(frames[0], state)
        if fit < LEAST_START_FIT:
            raise WorldsimError(
                f"This world cannot start from that picture: it can paint back only {fit:.0%} of it. "
                "It needs the same camera, background and objects as it was trained on."
            )
        return latent, fit

    def _begin(self, located: tuple[Vector, float] | None) -> None:
        latent, fit = located or (self._starts[self.np_random_seed % len(self._starts)], 1.0)
        example = self._at_rest(latent)
        score = float(self._backend.run(example)[1][0, 0])
        self._now = Moment(example[0], score, "picture" if fit < self.config.limits.fit else None)

    def _advance(self, action: Vector) -> None:
        limits, window = self.config.limits, self._now.window
        noise = self.np_random.standard_normal(self._noise_shape, np.float32)
        following, readings = self._backend.run((window, action[None], noise))
        score, *overlaps = readings[0].tolist()
        pairs = zip(action.tolist(), self._state(window[0, 1]).tolist(), strict=True)
        too_far = max(abs(target - state) for target, state in pairs) > limits.lead
        sound = all(map(le, overlaps, limits.overlaps))
        alarm: Alarm = "picture" if not sound else "action" if too_far else None
        self._now = Moment(following, score, alarm)

    def _view(self) -> View:
        window, score, alarm = self._now
        latent = window[0, 1]
        state = np.minimum(np.maximum(self._state(latent), self._state_low), self._state_high)
        return View([self._model.decode(latent)], state, score, alarm)

    def _save(self) -> Moment:
        return self._now

    def _load(self, saved: Moment) -> None:
        self._now = saved

    def _state(self, latent: Vector) -> Vector:
        return latent[self._model.state_at]

    def _at_rest(self, latent: Vector) -> tuple[Vector, Vector, Vector]:
        """The network's inputs where nothing has moved, and nothing is asked to."""
        return np.tile(latent, (1, 2, 1)), self._state(latent)[None], np.zeros(self._noise_shape, np.float32)
