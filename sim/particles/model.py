"""What each kind of particle model gives the engine and the training.

A latent is the particles' numbers, then the robot's state, then the action that led to it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.description import Description
from worldsim.sim.particles.design import Design

if TYPE_CHECKING:
    from torch import nn

Sizes = TypeVar("Sizes", bound=Design)
Module = TypeVar("Module", bound="nn.Module")


class Track(NamedTuple):
    poses: Array  # (time, particle, channel)
    fit: Array  # (time,) how well they explain what the picture shows, from 0 to 1
    visible: Array  # (time,) the share of them that is in view


def pack(poses: Array, state: Array, action: Array) -> Array:
    return np.concatenate([poses.reshape(*poses.shape[:-2], -1), state, action], axis=-1, dtype=np.float32)


def weights_of(part: str, module: "nn.Module") -> dict[str, Array]:
    return {f"{part}.{name}": value.numpy() for name, value in module.state_dict().items()}


class ParticleModel(ABC, Generic[Sizes]):
    compiled = True  # whether its network can be exported to ONNX

    def __init__(self, description: Description, design: Sizes, weights: Mapping[str, Array]) -> None:
        self.description, self.design, self.weights = description, design, weights
        size = design.particles * design.channels
        self.state_at = slice(size, size + len(description.spec.state))

    def network(self) -> "nn.Module":
        """The step network, with the weights whose names begin with `step.`."""
        return self._filled("step", self._untrained())

    def _filled(self, part: str, module: Module) -> Module:
        import torch

        module.load_state_dict(
            {name: torch.tensor(self.weights[f"{part}.{name}"]) for name in module.state_dict()}
        )
        return module.eval().requires_grad_(False)

    @abstractmethod
    def _untrained(self) -> "nn.Module":
        """It takes a (batch, 2, latent) window, an action, and (batch × particle, channel) noise.

        It gives the window one step on, and (batch, 1 + edge): the score, then the strains.
        """

    @abstractmethod
    def encode(self, frames: list[Frame], state: Array) -> tuple[Array, float]:
        """The latent of an observation at rest, and the share of its things that decoding paints back."""

    @abstractmethod
    def decode(self, latent: Array) -> list[Frame]: ...

    @abstractmethod
    def objects(self, frames: list[Frame], state: Array) -> Array:
        """A mask of the pixels that show objects, for the scorecard."""
