"""Running policies in a world, in this process or on many machines, and recording them."""

from worldsim.sim.policies.opening import named_policy
from worldsim.sim.rollout.cluster import Workers
from worldsim.sim.rollout.recording import record_rollouts
from worldsim.sim.rollout.runner import Step, run

__all__ = ["Step", "Workers", "named_policy", "record_rollouts", "run"]
