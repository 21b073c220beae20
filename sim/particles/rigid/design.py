"""The sizes of a model of rigid objects."""

from typing import Literal

from pydantic import Field

from worldsim.sim.particles.design import FlatDesign


class RigidDesign(FlatDesign):
    channels = 3

    family: Literal["particles"] = "particles"
    neighbours: int = Field(ge=0, le=16)  # that each particle hears from
    rounds: int = Field(default=5, ge=1, le=16)
    width: int = Field(default=64, ge=4, le=512)

    @property
    def edges(self) -> int:
        """How many things a particle senses: the effectors, the nearer wall on each axis, and neighbours."""
        return len(self.effector_radii) + 2 + self.neighbours
