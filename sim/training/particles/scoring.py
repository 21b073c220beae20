"""Teaching the scorer."""

import numpy as np
import torch
from torch import Tensor

from worldsim.sim.arrays import Array
from worldsim.sim.particles.scorer import Scorer
from worldsim.sim.training.optimise import draw
from worldsim.sim.training.particles.tracks import Tracks

BATCH = 192
BANDS = 20  # of score, drawn equally often: high scores are rare, and matter most


def take_span(span: Tensor, tracks: Tracks) -> Array:
    """Fill it with the lowest and the highest score. Returns each row's share of the way between them."""
    low, high = float(tracks.score.min()), float(tracks.score.max())
    span[:] = torch.tensor([low, high])
    return (tracks.score - low) / (high - low or 1)


class ScoreLesson:
    """A loss for `optimise`."""

    def __init__(self, scorer: Scorer, tracks: Tracks) -> None:
        rows = tracks.runs(2)
        share = take_span(scorer.span, tracks)[rows]
        band = (share * BANDS).astype(int)
        self._scorer = scorer
        self._poses = torch.from_numpy(tracks.poses[rows + 1])
        self._shares = torch.from_numpy(share).float()[:, None]
        self._odds = torch.from_numpy(np.cumsum(np.bincount(band)[band] ** -0.8))

    def __call__(self, done: float) -> Tensor:
        rows = draw(self._odds, BATCH)
        truth, share = self._shares[rows], self._scorer.share(self._poses[rows].flatten(0, 1))
        # A score at the end of its span may have been clipped, so going further is no error.
        beyond = ((truth == 0) & (share < 0)) | ((truth == 1) & (share > 1))
        return ((share - truth).masked_fill(beyond, 0).square() + 0.01**2).sqrt().mean()
