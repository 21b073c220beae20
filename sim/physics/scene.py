"""What a physics scene adds to a world."""

import copy
from abc import abstractmethod
from typing import Any, Self

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame, Vector
from worldsim.sim.policies import Policy
from worldsim.sim.world import World


class Scene(World):
    """Each is made without arguments."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Physics engines and renderers cannot be copied, so a new scene is brought to the same moment."""
        twin = type(self)()  # type: ignore[call-arg]
        twin.action_space = copy.deepcopy(self.action_space, memo)
        if self._started:
            twin.restore(self.snapshot())
        return twin

    @abstractmethod
    def play(self) -> Policy:
        """Scripted play for training a world. It may look at the objects' true state."""

    @abstractmethod
    def demonstrator(self) -> Policy:
        """A script that does the task. It may look at the objects' true state."""

    def _locate(self, frames: list[Frame], state: Vector) -> Any:
        raise WorldsimError(f"{self.origin.world} cannot start from a picture. Start it from a seed.")
