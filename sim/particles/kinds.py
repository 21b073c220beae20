"""The kinds of particle model, by the family that a world's config names."""

from typing import TypeAlias

from worldsim.sim.particles.beads.design import BeadDesign
from worldsim.sim.particles.rigid.design import RigidDesign
from worldsim.sim.particles.stereo.design import StereoDesign

ParticleDesign: TypeAlias = BeadDesign | RigidDesign | StereoDesign
MODELS = {  # imported when a world is opened
    "beads": "worldsim.sim.particles.beads.model:BeadModel",
    "particles": "worldsim.sim.particles.rigid.model:RigidModel",
    "stereo": "worldsim.sim.particles.stereo.model:StereoModel",
}
