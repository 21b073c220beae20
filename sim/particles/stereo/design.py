"""The sizes of a stereo model, as a world's config states them."""

from typing import ClassVar, Literal

from pydantic import Field

from worldsim.recorders import Spec
from worldsim.sim.description import Description
from worldsim.sim.particles.design import LARGEST_PICTURE, Design

MOST_CAMERAS, MOST_DIMENSIONS, SMALLEST_PICTURE = 4, 8, 32


class StereoDesign(Design):
    channels: ClassVar[int] = 12

    family: Literal["stereo"] = "stereo"
    particles: Literal[1] = 1
    radius: float = Field(ge=2, le=64)  # pixels, of a ball that holds the object
    width: int = Field(default=256, ge=8, le=1024)
    blocks: int = Field(default=3, ge=1, le=16)
    painter_width: int = Field(default=96, ge=8, le=256)
    robot_pixels: int = Field(ge=1, le=4 * LARGEST_PICTURE**2)  # round the hand, that may show the robot

    @property
    def edges(self) -> int:
        """The one strain is how far off the dynamics expect to be."""
        return 1

    def require(self, description: Description) -> None:
        if fault := misfit(description.spec):
            raise ValueError(f"a stereo model needs {fault}")
        if description.effectors:
            raise ValueError("a stereo model has no effectors")


def misfit(spec: Spec) -> str | None:
    """What the model needs and this spec lacks."""
    sizes = {(camera.height, camera.width) for camera in spec.cameras}
    if not 2 <= len(spec.cameras) <= MOST_CAMERAS or len(sizes) > 1:
        return f"2 to {MOST_CAMERAS} fixed cameras of one size"
    if not all(SMALLEST_PICTURE <= side <= LARGEST_PICTURE for side in sizes.pop()):
        return f"pictures of {SMALLEST_PICTURE} to {LARGEST_PICTURE} pixels a side"
    if not 4 <= len(spec.state) == len(spec.action) <= MOST_DIMENSIONS:
        return f"a state and an action of the same 4 to {MOST_DIMENSIONS} dimensions, x, y and height first"
    return None
