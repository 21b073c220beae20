"""What a world is, apart from how it runs."""

from worldsim.recorders import Spec
from worldsim.recorders.files import Record
from worldsim.sim.controls import Effector


class Description(Record):
    """All that a window or a recorder needs to know of a world."""

    spec: Spec
    task: str
    effectors: tuple[Effector, ...]
