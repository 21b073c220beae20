"""A grid model, as a learned world plays it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from worldsim.recorders.spec import Frame, Spec, Vector
from worldsim.sim.accelerator import best_device
from worldsim.sim.arrays import Array
from worldsim.sim.grid.design import GridDesign
from worldsim.sim.grid.model import GridModel, Moment
from worldsim.sim.grid.runner import Runner
from worldsim.sim.learned.engine import Engine, Readings
from worldsim.sim.particles.sight import foreground


class Present(NamedTuple):
    """It holds the window and not the memory, which is far larger and follows from the window."""

    moment: Moment
    window: tuple[tuple[Moment, Vector], ...]  # the last steps: where each began, and its action
    canvas: Frame
    state: Vector


def painted_back(frames: list[Frame], painted: list[Frame]) -> float:
    """The share of the pixels that match, in the camera where that is least."""
    return 1 - max(float(foreground(*pair).mean()) for pair in zip(frames, painted, strict=True))


class GridEngine(Engine[Present]):
    slack = 0.5

    def __init__(
        self, spec: Spec, design: GridDesign, weights: Mapping[str, Array], device: torch.device | None = None
    ) -> None:
        self._model = model = GridModel.load(spec, design, weights)
        self._latents, self._states = weights["starts.latent"], weights["starts.state"]
        self.starts = len(self._latents)
        if not self.starts or (self._latents.shape[1:], self._states.shape) != (
            model.latent,
            (self.starts, len(spec.state)),
        ):
            raise ValueError("its starts have the wrong shape")
        self._resting = weights["starts.action"]
        if self._resting.shape != (len(spec.state) + 1, len(spec.action)):
            raise ValueError("'starts.action' has the wrong shape")
        self._runner = Runner(model, device or best_device())
        self.backend = self._runner.name
        self._loaded: Present | None = None  # the one that the runner's buffers hold

    def start(self, number: int) -> Present:
        latent = torch.tensor(self._latents[number], dtype=torch.float32, device=self._runner.device)
        return self._at_rest(latent[None], self._states[number].astype(np.float32))

    def locate(self, frames: list[Frame], state: Vector) -> tuple[Present, float]:
        present = self._at_rest(self._runner.encode(self._model.on_canvas(frames)), state)
        return present, painted_back(frames, self._model.off_canvas(present.canvas))

    def score(self, start: Present) -> float:
        holding_still = (np.append(start.state, [1]) @ self._resting).astype(np.float32)
        return self._step(start, holding_still, 0)[1].score

    def advance(self, now: Present, action: Vector, rng: np.random.Generator) -> tuple[Present, Readings]:
        return self._step(now, action, int(rng.integers(2**62)))

    def show(self, now: Present) -> tuple[list[Frame], Vector]:
        return self._model.off_canvas(now.canvas), now.state

    def _step(self, now: Present, action: Vector, seed: int) -> tuple[Present, Readings]:
        runner, loaded, self._loaded = self._runner, self._loaded is now, None
        if not loaded:
            runner.forget()
            for moment, taken in now.window:
                runner.step(taken, 0, moment)
        runner.step(action, seed, None if loaded else now.moment)
        canvas, state, (score, move, doubt) = runner.outcome()
        window = (*now.window, (now.moment, action.copy()))[-self._model.design.motion.reach :]
        self._loaded = Present(runner.moment(), window, canvas, state)
        return self._loaded, Readings(score, move, [doubt])

    def _at_rest(self, latent: Tensor, state: Vector) -> Present:
        normalised = self._model.states(torch.tensor(state, device=latent.device))[None]
        return Present(
            Moment(latent, normalised, normalised, latent), (), self._runner.decode(latent), state.copy()
        )
