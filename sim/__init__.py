"""Worlds: learned ones, the physics scenes that teach them, and training."""

from worldsim.sim.catalogue import make_env

__all__ = ["make_env"]
