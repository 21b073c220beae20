"""What follows from the robot alone: its next state, and how the cameras' latents usually look in a state."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.grid.layers import mlp, norm, silent

WIDTH = 128
SKETCH_BLOCKS = 3


class Robot(nn.Module):
    """A linear response, fitted by least squares, and a network for what that misses."""

    response: Tensor
    stride: Tensor  # how far each dimension usually moves in a step
    ends: Tensor  # the lowest and highest states in the play

    def __init__(self, states: int, actions: int) -> None:
        super().__init__()
        terms = 2 * states + actions + 1
        self.register_buffer("response", torch.zeros(terms, states))
        self.register_buffer("stride", torch.ones(states))
        self.register_buffer("ends", torch.zeros(2, states))
        # One output more than there are states, since a robot may have none.
        self.hidden, self.out = mlp(terms + states, WIDTH), silent(WIDTH, states + 1)

    def terms(self, earlier: Tensor, state: Tensor, action: Tensor) -> Tensor:
        speed = (state - earlier) / self.stride
        return torch.cat([state, speed, action, torch.ones_like(action[..., :1])], dim=-1)

    def forward(self, earlier: Tensor, state: Tensor, action: Tensor) -> Tensor:
        with torch.autocast(state.device.type, enabled=False):  # bf16 would round slow moves away
            terms = self.terms(earlier, state, action)
            linear = terms @ self.response
            rest = self.out(self.hidden(torch.cat([terms, linear], dim=-1)))[..., 1:]
            return self.moved(state, linear + rest)

    def moved(self, state: Tensor, strides: Tensor) -> Tensor:
        return (state + self.stride * strides).clamp(self.ends[0], self.ends[1])


class Sketch(nn.Module):
    """The robot as each camera sees it, with no objects. It is cheap, and it cannot drift."""

    def __init__(self, states: int, width: int, latent: tuple[int, ...]) -> None:
        super().__init__()
        self._latent = latent
        self.waves = nn.Parameter(torch.randn(states + 1, width).mul_(torch.linspace(0.1, 1.2, width)))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
            for _ in range(SKETCH_BLOCKS)
        )
        self.usual = nn.Parameter(torch.zeros(math.prod(latent)))
        self.out = nn.Parameter(torch.zeros(math.prod(latent), width))

    def forward(self, state: Tensor) -> Tensor:
        features = (functional.pad(state, (0, 1), value=3.0) @ self.waves).sin()
        for block in self.blocks:
            features = features + block(norm(features))
        latent = functional.linear(functional.silu(norm(features)) / 4, self.out, self.usual)
        return latent.float().view(*state.shape[:-1], *self._latent)
