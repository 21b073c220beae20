"""How the colours of places go together, so that what was never seen suits what was.

Each episode's colours are the usual ones, plus its own mix of learned patterns, plus detail. The mix is
Gaussian, so what some places show fixes it for those that are always painted alike, and the rest is drawn.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from worldsim.sim.worldcam.layout import look_up

CHANNELS, COARSER = 8, 3  # of the grid of landmarks, and how many of the layout's cells make one of its
WIDTH, PATTERNS = 64, 64
LEAST_DETAIL = 0.015  # of a colour from 0 to 1


class Evidence(NamedTuple):
    """What some places say of a mix (pattern, colour)."""

    root: Tensor  # (..., pattern, pattern): the Cholesky factor of its precision
    whitened: Tensor  # its most likely value is root⁻ᵀ times this
    surprise: Tensor  # the negative log likelihood of each colour, less a constant

    def mix(self, noise: Tensor | float = 0) -> Tensor:
        """With standard normal noise, a draw."""
        solved: Tensor = torch.linalg.solve_triangular(self.root.mT, self.whitened + noise, upper=True)
        return solved


class Decor(nn.Module):
    def __init__(self, cells: tuple[int, ...]) -> None:
        super().__init__()
        sides = (1 + -(-side // COARSER) for side in cells)
        self.landmarks = nn.Parameter(torch.randn(CHANNELS, *sides).mul_(0.1))
        self.network = nn.Sequential(
            nn.Linear(CHANNELS, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU()
        )
        self.patterns, self.usual, self.detail = (nn.Linear(WIDTH, size) for size in (PATTERNS, 3, 1))

    def features(self, places: Tensor) -> Tensor:
        """(..., width) of places (..., 3), as the layout scales them."""
        features: Tensor = self.network(4 * look_up(self.landmarks, places.reshape(-1, 3).T).T)
        return features.view(*places.shape[:-1], WIDTH)

    def colours(self, places: Tensor, mix: Tensor) -> Tensor:
        features = self.features(places)
        mixed: Tensor = features @ (self.patterns.weight.T @ mix) + self.patterns.bias @ mix
        return (self._usual(features) + 0.05 * mixed).clamp(0, 1)

    def evidence(self, places: Tensor, colours: Tensor, worth: float = 1) -> Evidence:
        """Of (..., point, 3) each, all from one episode. Each counts as `worth` independent points."""
        features = self.features(places)
        detail = (LEAST_DETAIL + 0.1 * nn.functional.softplus(self.detail(features))) / worth**0.5
        patterns, rest = 0.05 * self.patterns(features) / detail, (colours - self._usual(features)) / detail
        precision = (patterns.mT @ patterns).double() + torch.eye(PATTERNS, device=places.device)
        root = torch.linalg.cholesky(precision + 1e-6 * precision.diagonal(0, -2, -1).diag_embed()).float()
        whitened = torch.linalg.solve_triangular(root, patterns.mT @ rest, upper=False)
        misfit = (rest.square().sum((-2, -1)) - whitened.square().sum((-2, -1))) / 6
        spread = root.diagonal(0, -2, -1).log().sum(-1) + detail.log().sum((-2, -1))
        return Evidence(root, whitened, (misfit + spread) / places.shape[-2])

    def _usual(self, features: Tensor) -> Tensor:
        return 0.5 + 0.3 * self.usual.forward(features)
