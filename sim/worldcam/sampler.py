"""Progressive flow matching. A latent at level s is (1 − s) × clean + s × noise. Later ones are noisier."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias, TypeVar

import torch
from torch import Tensor

from worldsim.sim.worldcam.design import WindowDesign

RETRIEVED_TIME = 50  # for the rotary embedding: long ago, and in no order

# From noisy latents (slot, ...), their levels (slot,) and whether to heed the prompt, to noise − clean.
Velocity: TypeAlias = Callable[[Tensor, Tensor, bool], Tensor]
Entry = TypeVar("Entry")


def schedule(design: WindowDesign) -> Tensor:
    """(substep + 1, noisy slot). The last row is where a stage ends: its first latent is clean."""
    steps = design.substeps * torch.arange(1, design.noisy + 1) - torch.arange(design.substeps + 1)[:, None]
    return shifted(steps / (design.substeps * design.noisy), design.shift)


def shifted(evenly: Tensor, shift: float) -> Tensor:
    return shift * evenly / (1 + (shift - 1) * evenly)


def noised(clean: Tensor, noise: Tensor, levels: Tensor) -> Tensor:
    """Latents are (..., channel, height, width), and levels (...)."""
    return clean.lerp(noise, levels[..., None, None, None].to(clean))


def short_term(design: WindowDesign, first: Entry, recent: Sequence[Entry]) -> list[Entry]:
    """The clean slots. Early in a walk the oldest is repeated."""
    slots = [*[recent[0]] * design.clean, *recent][-design.clean :]
    return [first, *slots[1:]] if design.sink else slots


def slot_times(in_order: int, retrieved: int) -> Tensor:
    """The slots are the clean ones, the noisy ones, and then the retrieved."""
    return torch.tensor([*range(in_order), *[RETRIEVED_TIME] * retrieved])


def stage(design: WindowDesign, velocity: Velocity, latents: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Euler steps until the first latent is clean. Returns it, and the rest with `noise` at their end."""
    for levels, following in pairwise(schedule(design).to(latents.device)):
        flow = velocity(latents, levels, True)
        if design.guidance != 1:
            flow = velocity(latents, levels, False).lerp(flow, design.guidance)
        latents = latents + (following - levels)[:, None, None, None] * flow
    return latents[0], torch.cat([latents[1:], noise[None]])
