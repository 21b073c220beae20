"""What a grid model takes straight from the play: backgrounds, scales and least-squares fits."""

import numpy as np
import torch

from worldsim.sim.arrays import Array
from worldsim.sim.grid.model import GridModel, Scale
from worldsim.sim.training.grid.latents import Latents

MOST_ROWS = 200_000  # in a fit


def least_squares(terms: Array, targets: Array) -> Array:
    every = slice(None, None, 1 + len(terms) // MOST_ROWS)
    return np.asarray(np.linalg.lstsq(terms[every].astype(float), targets[every], rcond=1e-4)[0], np.float32)


def set_scales(model: GridModel, latents: Latents) -> None:
    state, action, score = latents.columns
    _set(model.states, state.mean(axis=0, dtype=float), _deviation(state))
    _set(model.actions, action.mean(axis=0, dtype=float), _deviation(action))
    _set(model.scores, score.min(keepdims=True), np.ptp(score, keepdims=True) + 1e-9)
    device, rows = model.background.device, latents.starts(2)
    states = model.states(torch.tensor(state, device=device))
    actions = model.actions(torch.tensor(action, device=device))
    robot, change = model.robot, states[rows + 1] - states[rows]
    robot.stride.copy_(change.square().mean(dim=0).sqrt().clamp(min=0.01))
    earlier = np.where(np.isin(rows, latents.firsts), rows, rows - 1)
    terms = robot.terms(states[earlier], states[rows], actions[rows])
    response = least_squares(terms.cpu().numpy(), (change / robot.stride).cpu().numpy())
    robot.response.copy_(torch.from_numpy(response))
    robot.ends.copy_(torch.stack([states[0], states[0]]))


def widen_ends(model: GridModel, latents: Latents) -> None:
    ends, states = model.robot.ends, model.states(torch.tensor(latents.columns.state).to(model.robot.ends))
    ends.copy_(torch.stack(torch.cat([ends, states]).aminmax(dim=0)))


def _deviation(values: Array) -> Array:
    """1 for a dimension that is constant but for rounding."""
    deviation = values.std(axis=0, dtype=float)
    return np.where(deviation > 1e-5 * np.abs(values).max(axis=0) + 1e-12, deviation, 1)


def _set(scale: Scale, centre: Array, unit: Array) -> None:
    scale.centre.copy_(torch.from_numpy(centre))
    scale.unit.copy_(torch.from_numpy(unit))
