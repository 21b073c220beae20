"""Following leader arms: joint by joint, or by the tip where the world is commanded by position."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldsim.app.devices.device import Arm
from worldsim.app.settings import JointUnit
from worldsim.app.teleop.layout import PLACE_SPEED, Layout, Limb, words
from worldsim.recorders import Dimension, WorldsimError

Action: TypeAlias = NDArray[np.float64]

TIP_TRAVEL = 0.25  # metres of the leader's tip that cross the whole workspace, at the usual speed
GLIDE_SPEED = 0.2  # shares of a joint's range a second, at which it closes the gap to its leader
UNITS: dict[str, JointUnit] = {
    **dict.fromkeys(("deg", "degree", "degrees", "°"), "degrees"),
    **dict.fromkeys(("rad", "radian", "radians"), "radians"),
    **dict.fromkeys(("±100", "%", "percent"), "±100"),
}
# The widest bound that a joint can have in each unit, and the least that some joint of an arm has.
PLAUSIBLE: dict[JointUnit, tuple[float, float]] = {"degrees": (7, 720), "radians": (0, 7), "±100": (7, 110)}


class Following:
    """Made when the clutch engages. The world's robot stays put at first, wherever the leaders are."""

    def __init__(self, layout: Layout, arms: Sequence[Arm], target: Action, unit: JointUnit | None) -> None:
        if not layout.limbs or layout.is_velocity.any():
            raise WorldsimError("This world is driven by speeds, which a leader arm does not give.")
        if len(arms) > len(layout.limbs):
            raise WorldsimError(f"This world has {len(layout.limbs)} arm, and {len(arms)} are connected.")
        self.arms = len(arms)
        self._layout = layout
        self._limbs = _paired(layout.limbs, arms)
        self._joints = [_joints(layout, limb, arm) for limb, arm in zip(self._limbs, arms, strict=True)]
        turning = [i for joints in self._joints for i, name in joints.items() if name != "gripper"]
        self._unit = _agreed_unit([layout.spec.action[index] for index in turning], unit)
        self._by_joint = np.isin(np.arange(len(target)), [i for joints in self._joints for i in joints])
        self._tips = [arm.tip for arm in arms]
        self._goal = target.copy()
        self._gap = target - self._joint_values(arms, target)

    def goal(self, arms: Sequence[Arm], target: Action, seconds: float, speed: float) -> Action:
        """Where the leaders want the robot, `seconds` of the world's time after the last call."""
        layout = self._layout
        glide = GLIDE_SPEED * seconds * (layout.high - layout.low)
        self._gap -= np.clip(self._gap, -glide, glide)
        led = np.zeros(len(target), bool)
        for limb, arm, before in zip(self._limbs, arms, self._tips, strict=True):
            if limb.place and arm.tip and before:
                forward, left, up = np.subtract(arm.tip, before) * speed / TIP_TRAVEL
                steps = [(limb.place[0].step, -left), (limb.place[1].step, forward)]
                if limb.height is not None:
                    steps.append((layout.along(limb.height, PLACE_SPEED).step, up))
                for step, share in steps:
                    self._goal += step * share * layout.spec.rate / PLACE_SPEED
                    led |= step != 0
        self._tips = [arm.tip for arm in arms]
        by_tip = np.where(led, self._goal, target)
        return np.where(self._by_joint, self._joint_values(arms, target) + self._gap, by_tip)

    def _joint_values(self, arms: Sequence[Arm], others: Action) -> Action:
        values, low, high = others.copy(), self._layout.low, self._layout.high
        for joints, arm in zip(self._joints, arms, strict=True):
            for index, name in joints.items():
                if name == "gripper":  # its ends differ between robots, so it goes by its share
                    values[index] = low[index] + arm.shares[name] * (high[index] - low[index])
                elif self._unit == "±100":
                    values[index] = 200 * arm.shares[name] - 100
                else:
                    values[index] = arm.angles[name] * (180 / np.pi if self._unit == "degrees" else 1)
        return np.asarray(np.clip(values, low, high))


def _paired(limbs: Sequence[Limb], arms: Sequence[Arm]) -> list[Limb]:
    sides = [arm.side for arm in arms]
    if len(arms) == 2 and sides[0] and sides[0] == sides[1]:
        raise WorldsimError(f"Both leader arms are connected as the {sides[0]} one.")
    swapped = sides[0] == "right" or sides[1:] == ["left"]
    return list(limbs[::-1] if swapped else limbs)[: len(arms)]


def _joints(layout: Layout, limb: Limb, arm: Arm) -> dict[int, str]:
    """The leader's joint for each dimension that follows one."""
    gripper = {} if limb.gripper is None or "gripper" not in arm.shares else {limb.gripper: "gripper"}
    if limb.place:
        if not arm.tip:
            raise WorldsimError("This world is driven by position, and this leader's tip is not known.")
        return gripper
    theirs = {_bare(name): name for name in arm.angles}
    wanted = {index: _bare(layout.spec.action[index].name) for index in limb.joints}
    if missing := [layout.spec.action[index].name for index, name in wanted.items() if name not in theirs]:
        raise WorldsimError(f"The leader has no joint {missing[0]!r}. It has {', '.join(arm.angles)}.")
    return {index: theirs[name] for index, name in wanted.items()} | gripper


def _bare(name: str) -> tuple[str, ...]:
    """ "left_shoulder_pan.pos" is the same joint as "shoulder_pan"."""
    return tuple(word for word in words(name) if word not in ("left", "right", "main", "pos"))


def _agreed_unit(joints: Sequence[Dimension], chosen: JointUnit | None) -> JointUnit | None:
    if not joints:
        return None
    stated = {UNITS.get(joint.unit.lower(), joint.unit) for joint in joints} - {""}
    if len(stated) > 1 or stated - PLAUSIBLE.keys():
        raise WorldsimError(f"A leader gives degrees, radians or ±100, not {' and '.join(sorted(stated))}.")
    widest = max(max(abs(joint.low), abs(joint.high)) for joint in joints)
    fitting = [unit for unit, (least, most) in PLAUSIBLE.items() if least <= widest <= most]
    unit = UNITS[stated.pop()] if stated else fitting[0] if len(fitting) == 1 else chosen
    if unit is None:
        raise WorldsimError("This world does not say its joints' unit. Choose it on the Controls page.")
    if unit not in fitting:
        raise WorldsimError(f"This world's joints reach {widest:g}, which cannot be {unit}.")
    return unit
