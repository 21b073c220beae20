"""What a physics scene adds to a world."""

from abc import abstractmethod

from worldsim.sim.policies import Policy
from worldsim.sim.world import World


class Scene(World):
    @abstractmethod
    def play(self) -> Policy:
        """Scripted play for training a world. It may look at the objects' true state."""

    @abstractmethod
    def demonstrator(self) -> Policy:
        """A script that does the task. It may look at the objects' true state."""
