"""The particle models that `train` offers, by preset, in the order in which it tries them."""

from worldsim.sim.training.particles import flat
from worldsim.sim.training.particles.beads import pipeline as beads
from worldsim.sim.training.particles.pipeline import Kind
from worldsim.sim.training.particles.rigid import pipeline as rigid
from worldsim.sim.training.particles.stereo import pipeline as stereo

KINDS = {
    "beads": Kind(
        "one fixed camera sees a rope, or many round objects", flat.require_shape, beads.explains, beads.train
    ),
    "particles": Kind(
        "one fixed camera sees rigid objects of one shape", flat.require_shape, rigid.explains, rigid.train
    ),
    "stereo": Kind(
        "fixed cameras see a hand and one rigid object", stereo.require_shape, stereo.explains, stereo.train
    ),
}
