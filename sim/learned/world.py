"""A learned world: encode one picture, then denoise the next latent and decode it, step after step."""

from collections.abc import Mapping
from operator import le
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from worldsim.recorders import Origin, WorldsimError
from worldsim.recorders.episode import Alarm
from worldsim.recorders.spec import Frame, Vector, bounds
from worldsim.sim.arrays import Array
from worldsim.sim.learned.engine import Engine
from worldsim.sim.learned.folder import WorldConfig, fitting, read_config, read_weights
from worldsim.sim.world import Context, View, World

LEAST_START_FIT = 0.6  # a picture that the model paints back less well is of something else


class Moment(NamedTuple):
    inner: Any  # the engine's
    score: float
    alarm: Alarm


def _engine(config: WorldConfig, weights: Mapping[str, Array]) -> Engine[Any]:
    if config.model.family == "grid":
        from worldsim.sim.grid.engine import GridEngine  # it loads torch

        return GridEngine(config.description.spec, config.model, weights)
    if config.model.family == "posed":
        from worldsim.sim.worldcam.engine import PosedEngine

        return PosedEngine(config.description.spec, config.model, weights)
    from worldsim.sim.particles.engine import ParticleEngine

    identity = config.model_dump_json(include={"description", "model", "weights_sha256"})
    return ParticleEngine(config.description, config.model, weights, identity)


class LearnedWorld(World):
    def __init__(self, folder: Path, name: str) -> None:
        self.config = config = read_config(folder)
        weights = read_weights(folder, config)
        with fitting(folder):
            self.engine = engine = _engine(config, weights)
        origin = Origin(kind="learned", world=name, weights=config.weights_sha256, backend=engine.backend)
        super().__init__(config.description, origin)
        self._state_low, self._state_high = bounds(self.data_spec.state)
        self.reset_options = (*self.reset_options, *engine.context_options)
        self._now: Moment

    def locate(self, frames: list[Frame], state: Vector, context: Context) -> Moment:
        if any(context):
            return self._first(self.engine.locate_in(frames, state, context))
        low, high, slack = self._state_low, self._state_high, self.engine.slack
        margin = slack * np.where(high > low, high - low, np.abs(high) + 1)
        if ((state < low - margin) | (state > high + margin)).any():
            raise WorldsimError(f"The state {state.tolist()} is outside this world's bounds.")
        start, fit = self.engine.locate(frames, state)
        if fit < min(LEAST_START_FIT, self.config.limits.fit):
            raise WorldsimError(
                f"This world cannot start from that picture: it can paint back only {fit:.0%} of it. "
                "It needs the same camera, background and objects as it was trained on."
            )
        return self._first(start, fit)

    def begin(self) -> None:
        self._now = self._first(self.engine.start(self.np_random_seed % self.engine.starts))

    def advance(self, action: Vector) -> None:
        limits = self.config.limits
        following, (score, lead, strains) = self.engine.advance(self._now.inner, action, self.np_random)
        sound = all(map(le, strains, limits.strains))
        self._now = Moment(
            following, score, "picture" if not sound else "action" if lead > limits.lead else None
        )

    def view(self) -> View:
        inner, score, alarm = self._now
        frames, state = self.engine.show(inner)
        return View(frames, np.minimum(np.maximum(state, self._state_low), self._state_high), score, alarm)

    def save(self) -> Moment:
        return self._now

    def load(self, saved: Moment) -> None:
        self._now = saved

    def _first(self, start: Any, fit: float = 1.0) -> Moment:
        return Moment(start, self.engine.score(start), "picture" if fit < self.config.limits.fit else None)
