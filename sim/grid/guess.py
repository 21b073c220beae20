"""What the decoder and the dynamics both give: a best guess, and a consistency model of its error."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from worldsim.sim.learned.consistency import Consistency

LEAST_SPREAD = 0.003


def spread_from(logit: Tensor) -> Tensor:
    return LEAST_SPREAD + 2 * (logit.float() - 2).sigmoid()


def size(error: Tensor) -> Tensor:
    """At each position."""
    return (error.square().mean(dim=-1, keepdim=True) + LEAST_SPREAD**2).sqrt()


class Guess(NamedTuple):
    """The noise is scaled by `spread`, so a position that is certain stays still whatever is drawn."""

    mean: Tensor  # (batch, ..., channel)
    spread: Tensor  # (batch, ..., 1): the error to expect
    denoiser: Callable[[Tensor, Tensor], Tensor]  # of a noisy error like `mean`, and (batch, 2) levels
    consistency: Consistency

    def sample(self, noise: Tensor, steps: int) -> Tensor:
        return self._placed(self.consistency.sample(self._network, noise.flatten(1), steps))

    def sample_near(self, truth: Tensor, steps: int, reach: float) -> Tensor:
        """One that has the model's own errors, cut to `reach`, so that its outcome is that of `truth`."""
        with torch.no_grad():
            error = self.consistency.sample(self._network, torch.randn_like(truth).flatten(1), steps)
        off = self._placed(error) - truth
        return truth + off * (reach / size(off.detach())).clamp(max=1)

    def loss(self, truth: Tensor, weight: Tensor | float = 1) -> Tensor:
        off = size(self.mean - truth)
        doubt = off.detach() / self.spread + self.spread.log()
        miss = self.consistency.miss(self._network, self._error(truth)).view_as(truth) * self.spread.detach()
        # The square keeps small things from being given up, and the plain size keeps them sharp.
        return (weight * (off + 2 * off.square()) + 0.01 * doubt + size(miss)).mean()

    def _network(self, noisy: Tensor, levels: Tensor) -> Tensor:
        return self.denoiser(noisy.view_as(self.mean), levels.expand(len(noisy), 2)).float().flatten(1)

    def _error(self, truth: Tensor) -> Tensor:
        return ((truth - self.mean) / self.spread).detach().flatten(1)

    def _placed(self, error: Tensor) -> Tensor:
        return self.mean + self.spread.detach() * error.view_as(self.mean)
