"""The particle models that `train` offers, by preset, in the order in which it tries them."""

from worldsim.sim.training.particles import flat
from worldsim.sim.training.particles.pipeline import Kind
from worldsim.sim.training.particles.rigid import pipeline as rigid

KINDS = {
    "particles": Kind(
        "one fixed camera sees rigid objects of one shape", flat.require_shape, rigid.explains, rigid.train
    ),
}
