"""From the latents so far and an action, to the next latent, state and score."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from worldsim.sim.grid.blocks import Memory, Stack, recall
from worldsim.sim.grid.design import MotionDesign
from worldsim.sim.grid.guess import Guess, spread_from
from worldsim.sim.grid.layers import fold, mlp, norm, silent, unfold
from worldsim.sim.learned.consistency import Consistency

# Outcomes part at high levels. Low ones would only add grain, which later steps would take for things.
CONSISTENCY = Consistency(sigma_data=1.0, sigma_min=0.7, sigma_max=80.0)


class Context(NamedTuple):
    """Each is (batch, time, ...)."""

    latent: Tensor
    backdrop: Tensor
    robot: Tensor  # the state, the action, and where the robot alone would go, side by side
    sketches: tuple[Tensor, Tensor]  # of the state, and of where it would go


class Forecast(NamedTuple):
    """For each frame that was asked for, flattened to (batch × time, ...)."""

    latent: Guess
    backdrop: Tensor
    sketch: Tensor
    hindrance: Tensor  # strides by which the scene changes the robot's move
    score: Tensor  # 0 and 1 are the ends of its span in the play


class Dynamics(nn.Module):
    def __init__(self, design: MotionDesign, latent: tuple[int, ...], states: int, actions: int) -> None:
        super().__init__()
        self.design, (cameras, rows, columns, channels) = design, latent
        area, width, narrow = design.patch**2, design.width, design.denoiser_width
        self.condition = mlp(2 * states + actions, width)
        self.stem = nn.Linear(4 * area * channels, width)
        self.places = nn.Parameter(
            torch.randn(cameras, rows // design.patch, columns // design.patch, width).mul_(0.2)
        )
        self.context = Stack(width, design.blocks, design.span)
        self.guess = silent(width, area * (channels + 3))
        self.summary, self.readings = mlp(3 * width, width), silent(width, states + 1)
        self.handover = nn.Linear(width, narrow)
        self.level, self.noisy = mlp(2 + width, narrow), nn.Linear(area * channels, narrow)
        self.denoiser = Stack(narrow, design.denoiser_blocks, design.window - 1)
        self.out = silent(narrow, area * channels)

    def forward(self, context: Context, memory: Memory, last_only: bool = False) -> Forecast:
        """Carries on from `memory`, and updates it."""
        patch, (sketch, next_sketch) = self.design.patch, context.sketches
        condition = self.condition(context.robot)[:, :, None, None, None]
        hidden = context.backdrop - context.latent
        given = torch.cat([context.latent, context.latent - sketch, next_sketch - sketch, hidden], dim=-1)
        features = self.stem(fold(given, patch))
        features = self.context(features + self.places.to(features.dtype) + condition, condition, memory)
        window = torch.stack(recall(memory, "window", self.handover(features), self.design.window - 1), dim=2)
        asked = slice(-1 if last_only else 0, None)
        latent, backdrop, next_sketch, features, condition, window = (
            part[:, asked].flatten(0, 1)
            for part in (context.latent, context.backdrop, next_sketch, features, condition, window)
        )

        def denoise(noisy: Tensor, levels: Tensor) -> Tensor:
            level = self.level(torch.cat([levels, condition.flatten(1)], dim=1))[:, None, None, None, None]
            last = window[:, -1:] + self.noisy(fold(noisy, patch))[:, None]
            denoised = self.denoiser(torch.cat([window[:, :-1], last], dim=1), level, {})
            return unfold(self.out(denoised[:, -1]), patch)

        features = norm(features)
        guessed = unfold(self.guess(features), patch).float()
        new, gate, uncovered, spread = guessed.split_with_sizes([latent.shape[-1], 1, 1, 1], dim=-1)
        kept = torch.lerp(latent, backdrop, (2 * uncovered - 1).sigmoid())
        # With its gate shut a position is copied exactly, so that what nothing touches does not fade.
        mean = torch.lerp(kept, next_sketch + new, (2 * gate).sigmoid())
        tokens = features.flatten(1, 3)
        pooled = torch.cat([tokens.mean(dim=1), tokens.amax(dim=1), condition.flatten(1)], dim=1)
        readings = self.readings(self.summary(pooled)).float()
        guess = Guess(mean, spread_from(2 * spread), denoise, CONSISTENCY)
        return Forecast(guess, backdrop, next_sketch, readings[:, 1:], readings[:, 0])
