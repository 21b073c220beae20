"""What the dynamics that learn from their own rollouts share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from worldsim.sim.training.optimise import draw
from worldsim.sim.training.particles.tracks import Tracks

CONTEXT = 2  # rows before a rollout's first step


class Horizon(NamedTuple):
    until: float  # this share of the time
    steps: int  # in a rollout
    batch: int

    @property
    def rows(self) -> int:
        return CONTEXT + self.steps


class Curriculum:
    """Rollouts grow longer as the time passes."""

    def __init__(
        self, horizons: Sequence[Horizon], tracks: Tracks, odds: Callable[[Tensor, Horizon], Tensor]
    ) -> None:
        """`odds` says how often to draw the runs that begin at some rows."""
        self._stages = []
        for horizon in horizons:
            rows = torch.from_numpy(tracks.runs(horizon.rows))
            self._stages.append((horizon, rows, odds(rows, horizon).double().cumsum(dim=0)))

    def draw(self, done: float) -> tuple[int, Tensor]:
        """The steps to take, and the row at which each run begins."""
        horizon, rows, odds = next(stage for stage in self._stages if done <= stage[0].until)
        return horizon.steps, rows[draw(odds, horizon.batch)]


def soft_length(errors: Tensor, floor: float) -> Tensor:
    """(row, 1). It has a gradient at zero."""
    return (errors.square().sum(dim=1, keepdim=True) + floor**2).sqrt()
