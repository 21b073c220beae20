"""Which axis of a device moves which dimension of an action. It follows from the spec alone.

The operator has two hands, each with three axes and a gripper. A robot with more dimensions than that is
driven one group of them at a time.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from worldsim.app.devices.device import Axis
from worldsim.recorders import Dimension, Spec
from worldsim.recorders.spec import Vector, bounds
from worldsim.sim.controls import Effector

# The shares of a dimension's range that it crosses in a second, at the usual speed.
PLACE_SPEED, JOINT_SPEED, GRIP_SPEED = 0.3, 0.2, 1.5
LOOK_SPEED = 1.8  # radians a second
# A camera's twist has x right, y down and z forward. The first hand walks, and the second looks.
TWIST: dict[str, tuple[Axis, int, str]] = {
    "vx": ("x", 1, "Walk"),
    "vz": ("y", 1, "Walk"),
    "vy": ("z", -1, "Rise"),
    "wy": ("x2", 1, "Look"),
    "wx": ("y2", 1, "Look"),
    "wz": ("z2", 1, "Roll"),
}
TURNS: dict[str, Axis] = {"roll": "roll", "pitch": "pitch", "yaw": "yaw"}
STAND_INS: dict[Axis, Axis] = {"roll": "x2", "pitch": "y2", "yaw": "z2"}  # a SpaceMouse's second hand


class Drive(NamedTuple):
    label: str
    step: NDArray[np.float64]  # how the action changes in one step at the usual speed


class Limb(NamedTuple):
    """One arm's dimensions."""

    place: tuple[Drive, Drive] | None  # right and away, where it is commanded by position
    height: int | None
    joints: list[int]
    gripper: int | None


Group = dict[Axis, Drive]


def words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", name.lower().replace("ω", "w"))


class Layout:
    def __init__(self, spec: Spec, effectors: Sequence[Effector]) -> None:
        self.spec, self.effectors = spec, effectors
        self.low, self.high = (side.astype(np.float64) for side in bounds(spec.action))
        self._names = [words(dimension.name) for dimension in spec.action]
        twist = {name[-1]: index for index, name in enumerate(self._names) if name and name[-1] in TWIST}
        self.is_twist = len(twist) == len(spec.action) and not effectors
        # These fall back to zero after each step. The others are targets, which stay where they are put.
        self.is_velocity = np.array([self.is_twist or "/" in dimension.unit for dimension in spec.action])
        self.limbs = [] if self.is_twist else [self._limb(side) for side in self._sides()]
        self.groups = [self._camera(twist)] if self.is_twist else self._groups()

    def drive(self, group: int, axis: Axis) -> Drive | None:
        """A hand with nothing of its own to move helps the first."""
        drives = self.groups[group]
        if axis not in drives and axis in STAND_INS:
            return drives.get(STAND_INS[axis])
        alone = len(self.limbs) == 1 and (axis == "grip2" or "x2" not in drives)
        return drives.get(axis) or (drives.get(cast(Axis, axis.rstrip("2"))) if alone else None)

    def holding_still(self, state: Vector) -> NDArray[np.float64]:
        """The action that keeps the robot where it is."""
        action = (self.low + self.high) / 2
        known = {dimension.name: value for dimension, value in zip(self.spec.state, state, strict=True)}
        shared = {axis for effector in self.effectors for axis in effector.axes}
        for index, dimension in enumerate(self.spec.action):
            if dimension.name in known:
                action[index] = known[dimension.name]
            elif index in shared or len(state) == len(action):
                action[index] = state[index]
        return np.asarray(np.clip(np.where(self.is_velocity, 0, action), self.low, self.high))

    def along(self, index: int, speed: float, sign: int = 1, label: str | None = None) -> Drive:
        dimension, step = self.spec.action[index], np.zeros(len(self.low))
        step[index] = sign * (_reach(dimension) if self.is_velocity[index] else self._stride(index, speed))
        return Drive(label or dimension.name, step)

    def _stride(self, index: int, speed: float) -> float:
        return float(speed * (self.high[index] - self.low[index]) / self.spec.rate)

    def _camera(self, twist: dict[str, int]) -> Group:
        drives = {TWIST[name][0]: self.along(index, 1, *TWIST[name][1:]) for name, index in twist.items()}
        if self.spec.is_posed:  # the horizon stays level, and the sharpest turns are left to the mouse
            del drives["z2"]
            for turning in ("x2", "y2"):
                step = drives[turning].step
                step[:] = step.clip(-LOOK_SPEED / self.spec.rate, LOOK_SPEED / self.spec.rate)
        return drives

    def _sides(self) -> list[list[int]]:
        everything = list(range(len(self._names)))
        right = [index for index in everything if "right" in self._names[index]]
        grippers = [index for index in everything if self._grips(index)]
        if right and any("left" in name for name in self._names):
            return [[index for index in everything if index not in right], right]
        if len(self.effectors) > 1:
            split = max(min(effector.axes) for effector in self.effectors[:2])
        elif len(grippers) == 2 and grippers[1] > grippers[0] + 1:
            split = grippers[0] + 1
        else:
            return [everything]
        return [everything[:split], everything[split:]]

    def _grips(self, index: int) -> bool:
        return any(word.startswith(("grip", "jaw", "finger")) for word in self._names[index])

    def _limb(self, side: list[int]) -> Limb:
        named = {word: index for index in side for word in self._names[index][-1:] if word in "xyz"}
        effector = next((effector for effector in self.effectors if set(effector.axes) <= set(side)), None)
        place, used = None, []
        if effector:
            place, used = self._across_picture(effector), list(effector.axes)
        elif {"x", "y"} <= named.keys():
            used = [named["x"], named["y"]]
            place = self.along(used[0], PLACE_SPEED, 1, "Move"), self.along(used[1], PLACE_SPEED, 1, "Move")
        height = named.get("z") if place and named.get("z") not in used else None
        gripper = next((index for index in side if self._grips(index)), None)
        return Limb(place, height, [i for i in side if i not in (*used, height, gripper)], gripper)

    def _across_picture(self, effector: Effector) -> tuple[Drive, Drive]:
        """Right is right on the screen, however the camera stands."""
        steps = np.zeros((2, len(self.low)))
        for step, pixel in zip(steps, ((1, 0), (0, -1)), strict=True):
            step[list(effector.axes)] = effector.position(pixel) - effector.position((0, 0))
        stride = max(self._stride(axis, PLACE_SPEED) for axis in effector.axes)
        right, away = steps * stride / np.linalg.norm(steps, axis=1).max()
        return Drive("Move", right), Drive("Move", away)

    def _handfuls(self, limb: Limb) -> list[list[Drive]]:
        joints = [self.along(index, JOINT_SPEED) for index in limb.joints]
        height = [] if limb.height is None else [self.along(limb.height, PLACE_SPEED, 1, "Up, down")]
        first = [[*limb.place, *height]] if limb.place else []
        return first + [joints[at : at + 3] for at in range(0, len(joints), 3)]

    def _groups(self) -> list[Group]:
        hands = [self._handfuls(limb) for limb in self.limbs]
        left, right = hands if len(hands) == 2 else (hands[0][::2], hands[0][1::2])
        always: Group = {}
        for limb, axis in zip(self.limbs, ("grip", "grip2"), strict=False):
            if limb.gripper is not None:  # grippers are open at their high bound, as LeRobot's are
                always[cast(Axis, axis)] = self.along(limb.gripper, GRIP_SPEED, -1)
        if self.limbs[0].place:
            for index in self.limbs[0].joints:
                if turn := TURNS.get("".join(self._names[index][-1:])):
                    always[turn] = self.along(index, JOINT_SPEED)
        axes: tuple[tuple[Axis, ...], ...] = ("x", "y", "z"), ("x2", "y2", "z2")
        groups = [
            dict(zip(axes[0], first or (), strict=False)) | dict(zip(axes[1], second or (), strict=False))
            for first, second in zip_longest(left, right)
        ]
        return [group | always for group in groups] or [always]


def _reach(dimension: Dimension) -> float:
    return max(abs(dimension.low), abs(dimension.high)) / 2  # which leaves room for a higher speed setting
