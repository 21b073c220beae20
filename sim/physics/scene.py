"""What a physics scene adds to a world."""

import copy
from collections.abc import Sequence
from typing import Any, Self

from worldsim.recorders import Origin, Spec, WorldsimError
from worldsim.sim.controls import Effector
from worldsim.sim.description import Description
from worldsim.sim.policies import Policy, explorer
from worldsim.sim.scenes import scene_name, scene_task
from worldsim.sim.world import World


class Scene(World):
    """A subclass is made without arguments, and needs only `begin`, `advance` and `view`.

    Its name and its task come from its module, as `worldsim.sim.scenes` describes.
    """

    backend: str | None = None  # the physics engine, as datasets name it

    def __init__(self, spec: Spec, effectors: Sequence[Effector] = (), task: str | None = None) -> None:
        name, own = scene_name(type(self).__module__), set(vars(self))
        description = Description(spec=spec, task=task or scene_task(name), effectors=tuple(effectors))
        super().__init__(description, Origin(kind="physics", world=name, backend=self.backend))
        self._inherited = {*vars(self), *dir(World), "_inherited"} - own

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Physics engines and renderers cannot be copied, so a new scene is brought to the same moment."""
        twin = type(self)()  # type: ignore[call-arg]
        twin.action_space = copy.deepcopy(self.action_space, memo)
        if self._started:
            twin.restore(self.snapshot())
        return twin

    def play(self) -> Policy:
        """Scripted play for training a world. It may look at the objects' true state."""
        return explorer(self)

    def demonstrator(self) -> Policy:
        """A script that does the task. It may look at the objects' true state."""
        raise WorldsimError(f"{self.origin.world} has no demonstrator. Use play.")

    def save(self) -> Any:
        """A copy of the subclass's attributes. One with an engine or large arrays writes its own."""
        return copy.deepcopy({name: kept for name, kept in vars(self).items() if name not in self._inherited})

    def load(self, saved: Any) -> None:
        vars(self).update(copy.deepcopy(saved))
