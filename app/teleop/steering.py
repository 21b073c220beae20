"""The commanded target. It moves at screen rate, and each step takes it as its action."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from worldsim.app.devices.device import Arm
from worldsim.app.settings import JointUnit, Settings
from worldsim.app.teleop.following import Action, Following
from worldsim.app.teleop.inputs import Intent
from worldsim.app.teleop.layout import Layout
from worldsim.recorders.spec import Vector

TAP = 0.3  # of a step's travel, for the shortest press
DRAG_SPEED = 0.8  # shares of the range a second, at which the target chases the pointer
ARM_SPEED = 3.0  # the same for a leader: faster than a hand, and slower than a bad reading
LOOK = 1.6  # radians for a drag across the whole picture


class Steering:
    """However long a step takes, the target moves at most one step's worth in it."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.group = 0
        self.following: Following | None = None
        self._level: Callable[[Action], Action] | None = None
        self._base: Action = np.zeros(len(layout.low))  # the last action
        self.target: Action = self._base.copy()
        self._held = Intent()  # the axes that were still pushed at the last update
        self._elapsed = 0.0  # in steps, since the last one began
        self._grabbed: int | None = None  # the effector that the mouse holds
        self._heading: tuple[int, NDArray[np.float64]] | None = None  # an effector, and where it was dragged

    def anchor(self, state: Vector, last_action: Vector | None) -> None:
        """Carry on from another moment, after a reset or a rewind."""
        still = self.layout.holding_still(state)
        self._base = still if last_action is None else np.where(self.layout.is_velocity, still, last_action)
        self.target, self.following = self._base.copy(), None
        if self.layout.spec.is_posed:
            from worldsim.app.teleop.level import Level  # SciPy would slow every start of the window

            self._level = Level(self.layout.spec, state).twist
        self.stop()

    def stop(self) -> None:
        self._held, self._grabbed, self._heading = Intent(), None, None

    def engage(self, arms: Sequence[Arm], unit: JointUnit | None) -> None:
        self.following = Following(self.layout, arms, self.target, unit)

    @property
    def moving(self) -> bool:
        """Whether the next action will differ from holding still."""
        return bool((np.abs(self.target - self._base) > 1e-3 * (self.layout.high - self.layout.low)).any())

    def update(self, intent: Intent, seconds: float, settings: Settings) -> None:
        """Move for `seconds` of the world's time."""
        layout, steps = self.layout, seconds * self.layout.spec.rate
        self._held = Intent({a: speed for a, speed in intent.speeds.items() if a not in intent.tapped})
        self._elapsed += steps
        if intent.speeds:
            self._heading = None
            self._push(intent, steps)
        if layout.is_twist:
            self._look(intent, settings.mouse_speed)
        elif layout.effectors:
            self._drag(intent, steps, settings.mouse_speed)
        if self.following:
            goal = self.following.goal(intent.arms, self.target, seconds, settings.arm_speed)
            reach = ARM_SPEED * (layout.high - layout.low) / layout.spec.rate
            self.target = np.clip(goal, self._base - reach, self._base + reach)
        self.target = np.clip(self.target, layout.low, layout.high)

    def take(self) -> Vector:
        """The action for the step that begins now."""
        # A step that comes early, after a late one, still gets a whole stride from a held key.
        self._push(self._held, min(max(1 - self._elapsed, 0), 0.5))
        self.target, self._elapsed = self.target.clip(self.layout.low, self.layout.high), 0
        action = (self._level(self.target) if self._level else self.target).astype(np.float32)
        self._base = np.where(self.layout.is_velocity, 0, self.target).clip(self.layout.low, self.layout.high)
        self.target = self._base.copy()
        return action

    def _push(self, intent: Intent, steps: float) -> None:
        change, limit = np.zeros_like(self.target), np.zeros_like(self.target)
        for axis, speed in intent.speeds.items():
            if drive := self.layout.drive(self.group, axis):
                change += drive.step * speed * (TAP if axis in intent.tapped else steps)
                limit += np.abs(drive.step * speed)
        so_far = self.target - self._base
        limit = np.maximum(limit, np.abs(so_far))
        self.target = self._base + np.clip(so_far + change, -limit, limit)

    def _look(self, intent: Intent, speed: float) -> None:
        right, down = intent.drag
        for drive, angle in ((self.layout.drive(0, "x2"), right), (self.layout.drive(0, "y2"), -down)):
            if drive and angle:
                index = int(np.abs(drive.step).argmax())
                per_second = self.layout.spec.action[index].unit.endswith("/s")
                self.target[index] += angle * LOOK * speed * (self.layout.spec.rate if per_second else 1)

    def _drag(self, intent: Intent, steps: float, speed: float) -> None:
        layout, effectors = self.layout, self.layout.effectors
        if intent.pointer is None:
            self._grabbed = None
        else:
            if self._grabbed is None:
                away = [np.linalg.norm(e.pixel(self.target) - intent.pointer) for e in effectors]
                self._grabbed, steps = int(np.argmin(away)), TAP
            self._heading = self._grabbed, effectors[self._grabbed].position(intent.pointer)
        if self._heading is None:
            return
        axes = list(effectors[self._heading[0]].axes)
        goal = np.clip(self._heading[1], layout.low[axes], layout.high[axes])
        reach = DRAG_SPEED * speed * float((layout.high - layout.low)[axes].max()) / layout.spec.rate
        ahead = self.target[axes] + _at_most(goal - self.target[axes], reach * steps)
        self.target[axes] = self._base[axes] + _at_most(ahead - self._base[axes], reach)
        if np.allclose(self.target[axes], goal):
            self._heading = None


def _at_most(vector: Action, length: float) -> Action:
    return vector * min(1, length / max(float(np.linalg.norm(vector)), 1e-12))
