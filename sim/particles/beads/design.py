"""The sizes of a model of beads."""

from typing import Literal

from pydantic import Field

from worldsim.sim.particles.design import MOST_PARTICLES, FlatDesign

FEWEST_BEADS = 3
LARGEST_RADIUS = 16  # pixels


class BeadDesign(FlatDesign):
    channels = 2

    family: Literal["beads"] = "beads"
    particles: int = Field(ge=FEWEST_BEADS, le=MOST_PARTICLES)
    radius: float = Field(gt=0, le=LARGEST_RADIUS)
    link: float = Field(ge=0, le=8 * LARGEST_RADIUS)  # pixels from one bead to the next; 0 if they are loose
    rounds: int = Field(default=16, ge=1, le=64)  # in a step of training, at most
    passes: int = Field(default=8, ge=1, le=16)  # in a round, at most

    @property
    def edges(self) -> int:
        """The deepest overlap with an effector, and with anything else."""
        return 2
