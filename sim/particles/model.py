"""A particle model's parts, put together from a world's weights."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.description import Description
from worldsim.sim.particles.decoder import Decoder, Texture
from worldsim.sim.particles.design import Design
from worldsim.sim.particles.encoder import Encoder
from worldsim.sim.particles.shape import Shape
from worldsim.sim.particles.sight import Array, foreground

if TYPE_CHECKING:
    from worldsim.sim.particles.step import Step


def pack(poses: Array, state: Array, action: Array, lever: float) -> Array:
    """Latents, as `dynamics` describes them."""
    flat = (poses * [1, 1, lever]).reshape(*poses.shape[:-2], -1)
    return np.concatenate([flat, state, action], axis=-1, dtype=np.float32)


class ParticleModel:
    def __init__(self, description: Description, design: Design, weights: Mapping[str, Array]) -> None:
        self.description, self.design, self.weights = description, design, weights
        shape, background = Shape(weights["encoder.shape"]), weights["encoder.background"]
        self.encoder = Encoder(
            background, description.effectors, design.effector_radii, shape, design.particles
        )
        self.state_at = slice(3 * design.particles, 3 * design.particles + len(description.spec.state))

    @cached_property
    def decoder(self) -> Decoder:
        count, radii = self.design.particles, [self.encoder.shape.radius, *self.design.effector_radii]
        particle, *effectors = (Texture(self.weights[f"decoder.{i}"], r) for i, r in enumerate(radii))
        return Decoder(self.encoder.background, [particle] * count + effectors, self.weights["decoder.order"])

    def network(self) -> "Step":
        import torch

        from worldsim.sim.particles.step import Step

        step = Step(self.description, self.design, self.encoder.shape)
        step.load_state_dict({name: torch.tensor(self.weights[f"step.{name}"]) for name in step.state_dict()})
        return step.eval().requires_grad_(False)

    def encode(self, frame: Frame, state: Array) -> tuple[Array, float]:
        """The latent of a picture at rest, and the share of the things in it that decoding paints back."""
        latent = pack(self.encoder.search(frame, state), state, state, self.encoder.shape.lever)
        painted = self.decode(latent)
        wrong = foreground(frame, painted)
        things = foreground(np.stack([frame, painted]), self.encoder.background).max(axis=0)
        return latent, 1 - float(wrong.sum() / max(np.maximum(things, wrong).sum(), 1))

    def decode(self, latent: Array) -> Frame:
        values, lever = (
            latent.tolist(),
            self.encoder.shape.lever,
        )  # plain floats are quicker than small arrays
        poses = [(values[i], values[i + 1], values[i + 2] / lever) for i in range(0, self.state_at.start, 3)]
        for effector in self.description.effectors:
            u, v = (values[self.state_at.start + axis] for axis in effector.axes)
            x, y = (a * u + b * v + c for a, b, c in effector.to_picture)
            poses.append((x, y, 0.0))
        return self.decoder.decode(poses)
