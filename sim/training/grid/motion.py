"""Teaching the robot's response, the sketch and the dynamics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn import functional

from worldsim.sim.arrays import Array, spread
from worldsim.sim.grid.blocks import Memory
from worldsim.sim.grid.dynamics import Forecast
from worldsim.sim.grid.guess import size
from worldsim.sim.grid.layers import unit
from worldsim.sim.grid.model import GridModel, Moment
from worldsim.sim.training.board import Board
from worldsim.sim.training.grid.feed import Feed
from worldsim.sim.training.grid.latents import LEVELS, Latents
from worldsim.sim.training.presets import Regimen

ROBOT_RUNS, ROBOT_STEPS = 96, 4
CONTEXT_NOISE = 0.4  # at most, and mostly far less
OWN_FROM = 0.4  # the share of the time after which the dynamics also read their own output
OWN_ERROR = 0.4  # at most. With more, the dynamics learn that objects are mistakes, and erase them
LEAD_IN = 24  # frames before a run, in which things may have been hidden
EXAM_RUNS, EXAM_STEPS, SHOWN = 16, 32, 6


class Batch(NamedTuple):
    """Each is (run, time, ...), as the model takes it."""

    moments: Moment
    action: Tensor
    score: Tensor

    @classmethod
    def of(cls, model: GridModel, runs: Sequence[Tensor | Array]) -> "Batch":
        device = model.background.device
        latent, state, earlier, action, score = (torch.as_tensor(part, device=device) for part in runs)
        latent = latent / LEVELS
        moments = Moment(latent, model.states(state), model.states(earlier), latent)
        return cls(moments, model.actions(action), model.scores(score))

    @torch.no_grad()
    def after_lead_in(self, model: GridModel) -> "Batch":
        """Without its first frames, but with the backdrops that they leave."""
        latent, backdrops = self.moments.latent, [self.moments.latent[:, 0]]
        for time, cover in enumerate(model.cover(model.sketched(self.moments.state[:, :-1])).unbind(1)):
            backdrops.append(torch.lerp(latent[:, time], backdrops[-1], cover))
        moments = self.at(slice(LEAD_IN, None))._replace(backdrop=torch.stack(backdrops[LEAD_IN:], dim=1))
        return Batch(moments, self.action[:, LEAD_IN:], self.score[:, LEAD_IN:])

    def at(self, time: int | slice) -> Moment:
        return Moment(*(part[:, time] for part in self.moments))


class Rollout(NamedTuple):
    truth: Tensor  # (run, step, ...) latents
    predicted: Tensor
    readings: Tensor


def _feed(latents: Latents, count: int, length: int, before: int, seed: int, crew: Accelerator) -> Feed:
    starts = latents.starts(length := min(length, latents.lengths.max()))
    return Feed(lambda _, rng: latents.read(rng.choice(starts, count), length, before), seed, crew)


def _spread_out(model: GridModel, latents: Latents, count: int, length: int) -> Batch:
    starts = latents.starts(length := min(length, latents.lengths.max()))
    return Batch.of(model, latents.read(starts[spread(len(starts), count)], length))


def _last(flattened: Tensor, runs: int) -> Tensor:
    return torch.unflatten(flattened, 0, (runs, -1))[:, -1:]


def _state_loss(model: GridModel, state: Tensor, truth: Tensor) -> Tensor:
    return ((((state - truth) / model.robot.stride).square() + 0.05**2).sqrt()).sum() / max(state.numel(), 1)


@torch.no_grad()
def roll_out(model: GridModel, held_out: Latents, crew: Accelerator) -> Rollout:
    """Open loop from one picture, as in play."""
    batch = _spread_out(model, held_out, EXAM_RUNS, EXAM_STEPS + 1)
    now, history = batch.at(0)._replace(earlier=batch.moments.state[:, 0]), []
    memory: Memory = {}
    for action in batch.action.unbind(1)[:-1]:
        with crew.autocast():
            now, readings = model.step(now, action, torch.randn_like(now.latent), memory)
        history.append((now.latent, readings))
    predicted, readings = (torch.stack(part, dim=1) for part in zip(*history, strict=True))
    return Rollout(batch.moments.latent[:, 1:], predicted, readings)


class RobotLesson:
    def __init__(
        self, model: GridModel, seen: Latents, held_out: Latents, seed: int, crew: Accelerator, board: Board
    ) -> None:
        self._model, self._crew, self._board = model, crew, board
        self._feed = _feed(seen, ROBOT_RUNS, ROBOT_STEPS + 1, 0, seed, crew)
        self._held_out = _spread_out(model, held_out, 2 * ROBOT_RUNS, ROBOT_STEPS + 1)

    def batch(self, done: float, number: int) -> list[Tensor]:
        return self._feed.batch(number)

    def loss(self, *runs: Tensor) -> Tensor:
        return self._error(Batch.of(self._model, runs))

    def exam(self, step: int) -> float:
        self._board.curve("robot/held-out loss", error := self._error(self._held_out).item(), step)
        return error

    def _error(self, batch: Batch) -> Tensor:
        model, (latent, truth, *_) = self._model, batch.moments
        states = [batch.moments.earlier[:, 0], truth[:, 0]]
        for action in batch.action.unbind(1)[:-1]:
            states.append(model.robot(states[-2], states[-1], action))
        error = 0.2 * _state_loss(model, torch.stack(states[2:], dim=1), truth[:, 1:])
        if model.sketch is None:
            return error
        with self._crew.autocast():  # by its plain size, an object that is seldom there is left out
            return error + size(model.sketch(truth[:, ::2]) - latent[:, ::2]).mean()


class MotionLesson:
    def __init__(
        self,
        model: GridModel,
        seen: Latents,
        held_out: Latents,
        regimen: Regimen,
        seed: int,
        crew: Accelerator,
        board: Board,
    ) -> None:
        self._model, self._held_out, self._own_steps = model, held_out, regimen.own_steps
        self._crew, self._board = crew, board
        self._feed = _feed(seen, regimen.runs, model.design.motion.reach + 1, LEAD_IN, seed, crew)

    def batch(self, done: float, number: int) -> list[int | Tensor]:
        return [self._own_steps * (done > OWN_FROM), *self._feed.batch(number)]

    def loss(self, own_steps: int, *drawn: Tensor) -> Tensor:
        model = self._model
        with self._crew.autocast():
            batch = Batch.of(model, drawn).after_lead_in(model)
        runs, steps = batch.score.shape[0], batch.score.shape[1] - 1
        given = max(steps - own_steps, 1)
        # A denoiser that reads a whole window costs that for each frame, so it is taught the last alone.
        last_only = model.design.motion.window > 1
        latent, state, earlier, backdrop = batch.at(slice(given))
        noise = (
            CONTEXT_NOISE * torch.rand_like(latent[:, :1, :1, :1, :1, :1]).square() * torch.randn_like(latent)
        )
        memory: Memory = {}
        now, times, losses = Moment(unit(latent + noise), state, earlier, backdrop), slice(given), []
        with self._crew.autocast():
            while times.stop <= steps:
                forecast, state = model.forecast(now, batch.action[:, times], memory, last_only)
                asked = slice(times.stop - len(state) // runs, times.stop)
                truth = Moment(*(part[:, 1:][:, asked].flatten(0, 1) for part in batch.moments))
                loss = self._loss(forecast, state, truth, batch.score[:, asked].flatten())
                losses += [loss] * (len(state) // runs)
                times = slice(times.stop, times.stop + 1)
                if times.stop <= steps:
                    own = forecast.latent.sample_near(truth.latent, model.design.motion.steps, OWN_ERROR)
                    latent, backdrop = (_last(part, runs) for part in (unit(own), forecast.backdrop))
                    now = batch.at(times)._replace(latent=latent, backdrop=backdrop)
        return torch.stack(losses).mean()

    def exam(self, step: int) -> float:
        model = self._model
        (truth, predicted, _), other = (roll_out(model, self._held_out, self._crew) for _ in range(2))
        # The energy score. By the error alone, a blend of the outcomes would do as well as a fair choice.
        errors = size(predicted - truth) + size(other.predicted - truth) - size(predicted - other.predicted)
        self._board.curve("dynamics/held-out rollout error", error := errors.mean().item() / 2, step)
        shown, grain = np.linspace(0, truth.shape[1] - 1, SHOWN).astype(int), torch.randn(model.canvas)
        for run in range(2):
            with self._crew.autocast():
                strips = [
                    model.decode(side[run, shown], grain.to(side.device)) for side in (truth, predicted)
                ]
            self._board.strip(f"rollout {run}", strips[0], strips[1], step)
        return error

    def _loss(self, forecast: Forecast, state: Tensor, truth: Moment, score: Tensor) -> Tensor:
        # A score at the end of its span may have been clipped, so going further is no error.
        beyond = ((score <= 0) & (forecast.score < 0)) | ((score >= 1) & (forecast.score > 1))
        scoring = functional.smooth_l1_loss(torch.where(beyond, score, forecast.score), score, beta=0.05)
        # A moving camera's errors would drown those of a fixed one.
        weight = 1 / (size(truth.latent - forecast.sketch).mean(dim=(0, 2, 3), keepdim=True) + 0.05)
        seeing = forecast.latent.loss(truth.latent, weight / weight.mean())
        return seeing + 0.05 * (_state_loss(self._model, state, truth.state) + scoring)
