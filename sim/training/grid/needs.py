"""The memory that training a grid model takes. It follows from the pictures' size, and not their number."""

import math

import torch

from worldsim.recorders import Spec, WorldsimError
from worldsim.sim.accelerator import free_memory, has_bf16
from worldsim.sim.grid.design import GridDesign
from worldsim.sim.grid.model import GridModel
from worldsim.sim.training.presets import Regimen

# Bytes, from peaks on a CPU: for each feature that a block of the dynamics gives, and for each weight.
FEATURE_BF16, FEATURE_FLOAT32, WEIGHT = 40, 65, 32


def require_memory(spec: Spec, design: GridDesign, regimen: Regimen, device: torch.device) -> None:
    """The dynamics take the most, and would run out only after the other stages."""
    with torch.device("meta"):
        model = GridModel(spec, design)
    motion = design.motion
    tokens = regimen.runs * motion.reach * math.prod(model.latent[:3]) // motion.patch**2
    features = tokens * (motion.width * (motion.blocks + 1) + motion.denoiser_width * motion.denoiser_blocks)
    needed = features * (FEATURE_BF16 if has_bf16(device) else FEATURE_FLOAT32)
    needed += WEIGHT * sum(weight.numel() for weight in model.parameters())
    if needed > (free := free_memory(device)):
        raise WorldsimError(
            f"Training on these pictures needs about {needed / 1e9:.1f} GB of memory, and the "
            f"{'GPU' if device.type == 'cuda' else 'machine'} has {free / 1e9:.1f} GB free. "
            "Lower --size, use fewer --cameras, or choose a smaller --preset."
        )
