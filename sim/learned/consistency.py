"""The consistency objective and its sampler. A latent at noise level t is `clean + t * noise`."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import torch
from torch import Tensor

# From a scaled noisy latent, and its two log levels side by side, to a correction of unit size.
Network: TypeAlias = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Consistency:
    """Latents are (..., channel), centred on the conditioning's best guess. Levels are (..., 1)."""

    sigma_data: float  # how far clean latents typically lie from that guess
    sigma_min: float
    sigma_max: float

    def clean(self, network: Network, noisy: Tensor, t: Tensor, s: Tensor) -> Tensor:
        """Where the jump from level t to level s is heading."""
        c_in = (t**2 + self.sigma_data**2).rsqrt()
        c_skip, c_out = (self.sigma_data * c_in) ** 2, t * self.sigma_data * c_in
        levels = (torch.cat([t, s + self.sigma_min], dim=-1) / self.sigma_data).log() / 4
        return c_skip * noisy + c_out * network(c_in * noisy, levels)

    def jump(self, network: Network, noisy: Tensor, t: Tensor, s: Tensor) -> Tensor:
        """The same latent at the lower level s."""
        return torch.lerp(self.clean(network, noisy, t, s), noisy, s / t)

    def miss(self, network: Network, clean: Tensor) -> Tensor:
        """The error of a jump between random levels, weighted so that every level counts alike."""
        t = self._level(torch.rand_like(clean[..., :1]))
        s = t * (2 * torch.rand_like(t) - 1).clamp(0, 0.9)  # half of them go all the way
        noise = torch.randn_like(clean)
        error = self.jump(network, clean + t * noise, t, s) - (clean + s * noise)
        return error * (t**2 + self.sigma_data**2).sqrt() / (t - s)

    def sample(self, network: Network, noise: Tensor, steps: int = 1) -> Tensor:
        """A clean latent from unit noise."""
        levels = [self._level(noise.new_full([1], 1 - step / steps)) for step in range(steps)]
        latent = noise * self.sigma_max
        for t, s in pairwise(levels):
            latent = self.jump(network, latent, t, s)
        return self.clean(network, latent, levels[-1], torch.zeros_like(levels[-1]))

    def _level(self, share: Tensor) -> Tensor:
        return self.sigma_min * torch.pow(self.sigma_max / self.sigma_min, share)
