"""The kinds of particle model, by the family that a world's config names."""

from typing import TypeAlias

from worldsim.sim.particles.rigid.design import RigidDesign

ParticleDesign: TypeAlias = RigidDesign
MODELS = {  # imported when a world is opened
    "particles": "worldsim.sim.particles.rigid.model:RigidModel",
}
