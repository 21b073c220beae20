"""Teaching the scorer."""

import torch
from torch import Tensor
from torch.nn import functional

from worldsim.sim.particles.stereo.step import Step
from worldsim.sim.training.particles.scoring import take_span
from worldsim.sim.training.particles.tracks import Tracks

BATCH, NOISE = 512, 0.02


class ScoreLesson:
    """A loss for `optimise`. The score jumps when the task is done, so that is learned as a yes or a no."""

    @torch.no_grad()
    def __init__(self, step: Step, tracks: Tracks) -> None:
        rows, latents = tracks.runs(2), torch.from_numpy(tracks.latents())
        self._scorer, self._situations = step.scorer, step.situation(latents[rows], latents[rows + 1])
        self._shares = torch.from_numpy(take_span(step.span, tracks)[rows]).float()

    def __call__(self, done: float) -> Tensor:
        rows = torch.randint(len(self._shares), (BATCH,))
        situations, truth = self._situations[rows], self._shares[rows]
        share, is_top = self._scorer(situations + NOISE * torch.randn_like(situations)).unbind(dim=1)
        error: Tensor = ((share - truth).square() + 0.005**2).sqrt() * (truth < 1)
        return error.mean() + 0.3 * functional.binary_cross_entropy_with_logits(is_top, (truth == 1).float())
