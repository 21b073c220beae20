"""A rigid model's parts, put together from a world's weights."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.description import Description
from worldsim.sim.particles.model import ParticleModel, pack
from worldsim.sim.particles.rigid.decoder import Decoder, Texture
from worldsim.sim.particles.rigid.design import RigidDesign
from worldsim.sim.particles.rigid.encoder import Encoder
from worldsim.sim.particles.rigid.shape import Shape

if TYPE_CHECKING:
    from worldsim.sim.particles.rigid.step import Step


class RigidModel(ParticleModel[RigidDesign]):
    def __init__(self, description: Description, design: RigidDesign, weights: Mapping[str, Array]) -> None:
        super().__init__(description, design, weights)
        shape, background = Shape(weights["encoder.shape"]), weights["encoder.background"]
        self.encoder = Encoder(
            background, description.effectors, design.effector_radii, shape, design.particles
        )

    @cached_property
    def decoder(self) -> Decoder:
        count, radii = self.design.particles, [self.encoder.shape.radius, *self.design.effector_radii]
        particle, *effectors = (Texture(self.weights[f"decoder.{i}"], r) for i, r in enumerate(radii))
        return Decoder(self.encoder.background, [particle] * count + effectors, self.weights["decoder.order"])

    def _untrained(self) -> "Step":
        from worldsim.sim.particles.rigid.step import Step

        return Step(self.description, self.design, self.encoder.shape)

    def encode(self, frames: list[Frame], state: Array) -> tuple[Array, float]:
        latent = pack(self.encoder.shape.with_arcs(self.encoder.search(frames[0], state)), state, state)
        return latent, self.encoder.painted_share(frames[0], self.decode(latent)[0])

    def objects(self, frames: list[Frame], state: Array) -> Array:
        return self.encoder.objects(frames[0][None], state[None])

    def decode(self, latent: Array) -> list[Frame]:
        values = latent.tolist()  # plain floats are quicker than small arrays
        lever = self.encoder.shape.lever
        poses = [(values[i], values[i + 1], values[i + 2] / lever) for i in range(0, self.state_at.start, 3)]
        for effector in self.description.effectors:
            u, v = (values[self.state_at.start + axis] for axis in effector.axes)
            x, y = (a * u + b * v + c for a, b, c in effector.to_picture)
            poses.append((x, y, 0.0))
        return [self.decoder.decode(poses)]
