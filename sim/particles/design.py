"""The sizes of a particle model, as a world's config states them."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import Field

from worldsim.recorders.files import Record
from worldsim.sim.description import Description

MOST_PARTICLES = 128
MOST_EFFECTORS = 4
LARGEST_PICTURE = 256  # pixels a side


class Design(Record):
    channels: ClassVar[int]  # numbers for each particle

    family: str
    particles: int = Field(ge=1, le=MOST_PARTICLES)

    @property
    @abstractmethod
    def edges(self) -> int:
        """How many strains the step network reports to the alarm."""

    @abstractmethod
    def require(self, description: Description) -> None:
        """Raise ValueError unless it can be the model of such a world."""


class FlatDesign(Design):
    """One camera sees round effectors push things about in a plane."""

    effector_radii: tuple[Annotated[float, Field(gt=0, le=LARGEST_PICTURE)], ...] = Field(
        max_length=MOST_EFFECTORS
    )

    def require(self, description: Description) -> None:
        spec, effectors = description.spec, description.effectors
        axes = sorted(axis for effector in effectors for axis in effector.axes)
        if not (axes == [*range(len(spec.state))] == [*range(len(spec.action))]):
            raise ValueError("the effectors must share out the state and the action between them")
        if len(spec.cameras) > 1 or len(effectors) != len(self.effector_radii):
            raise ValueError("a particle model has one camera, and one radius for each effector")
