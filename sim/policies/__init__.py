"""Things that choose actions: scripts, Python callables, openpi servers and LeRobot checkpoints."""

from worldsim.sim.policies.scripted import Look, Policy, ScriptedPolicy, explorer
from worldsim.sim.policies.source import PolicySource

__all__ = ["Look", "Policy", "PolicySource", "ScriptedPolicy", "explorer"]
