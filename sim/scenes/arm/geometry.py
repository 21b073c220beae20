"""The arm's measures, for its scripts. Places on the table are complex numbers, in metres from its base."""

import cmath
import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Joints: TypeAlias = NDArray[np.float64]  # five angles in degrees, and the gripper's opening in per cent

JOINTS = {"shoulder_pan": 110, "shoulder_lift": 100, "elbow_flex": 97, "wrist_flex": 95, "wrist_roll": 160}
HIGH = np.array([*JOINTS.values(), 100.0])
LOW = np.append(-HIGH[:-1], 0)

# In the arm's own upright plane, as outward + 1j * up, with every joint at zero.
SHOULDER, UPPER_ARM, FOREARM, HAND = 0.0304 + 0.1166j, 0.028 + 0.11257j, 0.1349 + 0.0052j, 0.15923


class Hand(NamedTuple):
    """Where the point between the fingertips is."""

    place: complex
    height: float
    pitch: float  # degrees below level
    roll: float
    opening: float


class Thing(NamedTuple):
    """Where a loose object is."""

    place: complex
    height: float  # of its middle
    heading: float  # in degrees, of its longest level side
    symmetry: float  # the smallest turn, in degrees, after which it can be gripped alike
    width: float  # across that side


def hand_at(joints: Joints) -> Hand:
    pan, lift, elbow, wrist, roll, opening = joints.tolist()
    pitch = lift + elbow + wrist
    tip = SHOULDER + UPPER_ARM * turn(-lift) + FOREARM * turn(-lift - elbow) + HAND * turn(-pitch)
    return Hand(tip.real * turn(-pan), tip.imag, pitch, roll, opening)


def joints_for(hand: Hand) -> Joints:
    """With the elbow up. Out of reach, it is as near as the joints allow."""
    span = complex(abs(hand.place), hand.height) - HAND * turn(-hand.pitch) - SHOULDER
    cosine = (abs(span) ** 2 - abs(UPPER_ARM) ** 2 - abs(FOREARM) ** 2) / (2 * abs(UPPER_ARM * FOREARM))
    elbow = math.degrees(math.acos(min(max(cosine, -1), 0.98))) - bearing(UPPER_ARM / FOREARM)
    lift = bearing((UPPER_ARM + FOREARM * turn(-elbow)) / span)
    joints = [-bearing(hand.place), lift, elbow, hand.pitch - lift - elbow, hand.roll, hand.opening]
    return np.asarray(np.clip(joints, LOW, HIGH))


def steepest_pitch(place: complex, height: float) -> float:
    """The hand points straight down near the base, and must level out to reach far or high."""
    return 90 - max(0, 330 * (abs(place) - 0.235) + 330 * height, 300 * (height - 0.06))


def turn(degrees: float) -> complex:
    return cmath.rect(1, math.radians(degrees))


def bearing(place: complex) -> float:
    return math.degrees(cmath.phase(place))
