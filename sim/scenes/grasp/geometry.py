"""The mug scene's measures and cameras, in mm: x right, y away from the front camera, z up."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldsim.recorders.spec import Observation
from worldsim.sim.physics.masks import object_pixels

Point: TypeAlias = NDArray[np.float64]
SIZE = 128
REACH = 125.0  # of the hand and of the mug's middle, either way along x and y
LOW, HIGH = np.array([-REACH, -REACH, 14, 0]), np.array([REACH, REACH, 140, 100])  # x, y, z, gripper
MUG_RADIUS, MUG_HEIGHT = 35.0, 70.0
PLATE, PLATE_RADIUS, PLATE_HEIGHT = np.array([72.0, 62.0]), 66.0, 6.0
ON_PLATE = PLATE_RADIUS - MUG_RADIUS  # the farthest that a mug can be from its middle, and not overhang
FIELD = 34.0  # each camera's, in degrees
FOCUS = np.array([0, 0, 52.0])


class Eye(NamedTuple):
    place: Point

    def axes(self) -> Point:
        """Rows that point right, up and back."""
        back = (self.place - FOCUS) / np.linalg.norm(self.place - FOCUS)
        right = np.cross((0, 0, 1), back) / np.linalg.norm(back[:2])
        return np.array([right, np.cross(back, right), back])

    def ray(self, pixel: complex) -> Point:
        slope = (2 * pixel / SIZE - (1 + 1j)) * np.tan(np.radians(FIELD / 2))
        ray = np.array([slope.real, -slope.imag, -1]) @ self.axes()
        return np.asarray(ray / np.linalg.norm(ray))


EYES = {"front": Eye(np.array([0, -600.0, 440])), "side": Eye(np.array([640.0, 0, 380]))}


def find_mug(observation: Observation) -> Point | None:
    """Where the two cameras' rays through the middle of its pixels come closest, if both see it."""
    across: list[Any] = []
    for name, eye in EYES.items():
        pixels = object_pixels(observation["pixels"][name])
        if len(pixels) < 30:
            return None
        ray = eye.ray(pixels.mean())
        across.append(np.eye(3) - np.outer(ray, ray))
    pulls = [matrix @ eye.place for matrix, eye in zip(across, EYES.values(), strict=True)]
    return np.asarray(np.linalg.solve(np.sum(across, axis=0), np.sum(pulls, axis=0)), np.float64)
