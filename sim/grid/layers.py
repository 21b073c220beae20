"""Small layers that the picture networks and the dynamics share."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def fold(grid: Tensor, side: int) -> Tensor:
    """Each square of positions becomes the channels of one."""
    squares = torch.unflatten(torch.unflatten(grid, -2, (-1, side)), -4, (-1, side))
    return squares.transpose(-4, -3).flatten(-3)


def unfold(grid: Tensor, side: int) -> Tensor:
    squares = torch.unflatten(grid, -1, (side, side, -1)).transpose(-4, -3)
    return squares.flatten(-5, -4).flatten(-3, -2)


def norm(features: Tensor) -> Tensor:
    with torch.autocast(features.device.type, enabled=False):  # which would widen every layer's input
        return functional.layer_norm(features, features.shape[-1:])


def unit(latent: Tensor) -> Tensor:
    """The same length at every position."""
    latent = latent.float()
    return latent * (latent.square().mean(dim=-1, keepdim=True) + 1e-6).rsqrt()


def silent(inputs: int, outputs: int) -> nn.Linear:
    """A layer that gives zeros until it is trained."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def mlp(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())


class Conv(nn.Linear):
    """3×3. Its weight is a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(9 * inputs, outputs)

    def forward(self, input: Tensor) -> Tensor:
        kernel = torch.unflatten(self.weight, 1, (3, 3, -1)).permute(0, 3, 1, 2)
        output = functional.conv2d(input.flatten(0, -4).permute(0, 3, 1, 2), kernel, self.bias, padding=1)
        return torch.unflatten(output.permute(0, 2, 3, 1), 0, input.shape[:-3])


class ConvBlock(nn.Module):
    """A residual convolution, with FiLM where it has a condition. It may read several frames side by side."""

    def __init__(self, width: int, condition: int = 0, frames: int = 1) -> None:
        super().__init__()
        self.conv, self.out = Conv(frames * width, width), silent(width, width)
        self.film = silent(condition, 2 * width) if condition else None

    def forward(
        self, features: Tensor, condition: Tensor | None = None, seen: Tensor | None = None
    ) -> Tensor:
        hidden = self.conv(norm(features) if seen is None else seen)
        if self.film is not None:
            scale, shift = self.film(condition).chunk(2, dim=-1)
            hidden = torch.addcmul(shift, hidden, 1 + scale)
        change: Tensor = self.out(functional.silu(hidden))
        return features + change
