"""Walking as in a game: the keys stride over level ground, and looking around never rolls the horizon."""

import numpy as np

from worldsim.app.teleop.following import Action
from worldsim.recorders import Spec
from worldsim.recorders.poses import Horizon, moved
from worldsim.recorders.spec import Vector, bounds

STEEPEST = 1.3  # radians, up or down


class Level:
    def __init__(self, spec: Spec, pose: Vector) -> None:
        low, high = bounds(spec.action)
        self._horizon, self._reach = Horizon(spec.down or (0, 1, 0)), np.minimum(-low, high).astype(float)
        # Walls change where the camera is, but never how it is turned, so that can be followed from here.
        self._pose = np.pad(pose[3:], (3, 0)).astype(np.float64)

    def twist(self, wish: Action) -> Action:
        """From a twist as it would be for an upright camera."""
        if not wish.any():
            return wish
        pitch = np.clip(self._horizon.angles(self._pose)[1] + wish[3], -STEEPEST, STEEPEST)
        twist = self._horizon.twist(self._pose, wish[:3], wish[4], pitch, self._reach).astype(np.float32)
        self._pose[3:] = moved(self._pose, twist)[3:]
        return twist.astype(float)
