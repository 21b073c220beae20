"""Worlds: learned ones, the physics scenes that teach them, training, and policies to run in them."""

from worldsim.sim.catalogue import make_env
from worldsim.sim.registry import register_worlds
from worldsim.sim.vector import make_vec_env

__all__ = ["make_env", "make_vec_env"]

register_worlds()
