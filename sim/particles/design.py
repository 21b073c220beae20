"""The sizes of a particle model, as a world's config states them."""

from typing import Annotated, Literal

from pydantic import Field

from worldsim.recorders.files import Record

MOST_PARTICLES = 128
MOST_EFFECTORS = 4
LARGEST_PICTURE = 256  # pixels a side


class Design(Record):
    family: Literal["particles"] = "particles"
    particles: int = Field(ge=1, le=MOST_PARTICLES)
    effector_radii: tuple[Annotated[float, Field(gt=0, le=LARGEST_PICTURE)], ...] = Field(
        max_length=MOST_EFFECTORS
    )
    neighbours: int = Field(ge=0, le=16)  # that each particle hears from
    rounds: int = Field(default=5, ge=1, le=16)
    width: int = Field(default=64, ge=4, le=512)

    @property
    def edges(self) -> int:
        """How many things a particle senses: the effectors, the nearer wall on each axis, and neighbours."""
        return len(self.effector_radii) + 2 + self.neighbours
