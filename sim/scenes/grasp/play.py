"""Scripted play with the mug, as varied as a person's. About half of its grasps miss."""

from collections.abc import Callable
from typing import Any

import numpy as np

from worldsim.recorders.spec import Vector
from worldsim.sim.physics.draws import choose, log_uniform
from worldsim.sim.scenes.grasp.geometry import (
    HIGH,
    LOW,
    MUG_HEIGHT,
    MUG_RADIUS,
    PLATE,
    PLATE_HEIGHT,
    PLATE_RADIUS,
    REACH,
    Point,
)
from worldsim.sim.scenes.grasp.moves import GRIP, OPEN, SHUT, Actions, Gripper

SLOW, BRISK = (0.15, 0.5), (0.7, 2.2)  # paces


def good_aim(rng: np.random.Generator) -> tuple[Any, float, float]:
    """The offset from the mug's middle, the height, and the opening to shut to."""
    return rng.normal(0, (6, 5)), rng.uniform(LOW[2], 50), rng.uniform(0, 40)


def bad_aim(rng: np.random.Generator) -> tuple[Any, float, float]:
    """Beside the mug, too high, or too loose."""
    aside = rng.normal(0, 8), rng.choice([-1, 1]) * rng.uniform(22, 70)
    faults = {
        (aside, GRIP, SHUT): 4,
        (tuple(_offset(rng, rng.uniform(25, 100))), GRIP, SHUT): 3,
        ((0, 0), MUG_HEIGHT + rng.uniform(-4, 20), SHUT): 1.5,
        ((0, 0), GRIP, rng.uniform(56, 85)): 1.5,
    }
    offset, height, opening = choose(rng, faults)
    return np.add(offset, rng.normal(0, 3, 2)), height + rng.normal(0, 4), opening


def _offset(rng: np.random.Generator, length: float) -> Any:
    angle = rng.uniform(0, 2 * np.pi)
    return length * np.array([np.cos(angle), np.sin(angle)])


class Player:
    def __init__(self, mug: Callable[[], Point], rng: np.random.Generator, start: Vector) -> None:
        self._mug, self._rng, self._gripper = mug, rng, Gripper(start)

    def play(self) -> Actions:
        odds = {
            self._grasp: 4,
            self._fumble: 5.5,
            self._push: 2.5,
            self._wander: 1,
            self._jump: 0.4,
            self._pause: 2,
        }
        while True:
            self._change_pace()
            yield from choose(self._rng, odds)()

    def _change_pace(self) -> None:
        slow = self._rng.random() < 0.12  # a learned world must also let a slow hand lift the mug
        self._gripper.pace = log_uniform(self._rng, *(SLOW if slow else BRISK))

    def _somewhere(self, reach: float = REACH) -> Any:
        return self._rng.uniform(-reach, reach, 2)

    def _grasp(self) -> Actions:
        return self._try(*good_aim(self._rng))

    def _fumble(self) -> Actions:
        return self._try(*bad_aim(self._rng))

    def _try(self, offset: Any, height: float, opening: float) -> Actions:
        gripper = self._gripper
        yield from gripper.rise()
        yield from gripper.take(self._mug()[:2] + offset, height, opening)
        self._change_pace()
        before = self._mug()[2]
        yield from gripper.move(height=height + self._rng.uniform(25, 80))
        if self._mug()[2] > before + 12:
            yield from self._carry()

    def _carry(self) -> Actions:
        """Move it about, and then set it down or drop it."""
        gripper, rng = self._gripper, self._rng
        hang = gripper.target[2] - (self._mug()[2] - MUG_HEIGHT / 2)
        for _ in range(rng.integers(0, 3)):
            self._change_pace()
            away = gripper.move(self._somewhere(), rng.uniform(hang + 12, HIGH[2]))
            yield from away if rng.random() < 0.7 else self._pause()
        place = PLATE + rng.normal(0, 14, 2)
        if rng.random() < 0.6:
            place = max(self._somewhere(), self._somewhere(), key=lambda at: min(abs(at - PLATE).max(), 110))
        floor = PLATE_HEIGHT if np.linalg.norm(place - PLATE) < PLATE_RADIUS + MUG_RADIUS else 0
        fall = rng.uniform(8, 90) if rng.random() < 0.35 else rng.normal(0, 2)
        yield from gripper.put(place, hang + floor + fall)

    def _push(self) -> Actions:
        gripper, rng, mug = self._gripper, self._rng, self._mug()[:2]
        heading = _offset(rng, 1) - mug / REACH * rng.choice([-0.5, 0.7, 0.7])  # now and then into the rim
        heading /= np.linalg.norm(heading)
        start = mug - heading * rng.uniform(68, 90)
        yield from gripper.rise()
        yield from gripper.move(start, opening=rng.uniform(0, 25))
        yield from gripper.move(height=rng.uniform(LOW[2], 45))
        gripper.pace *= 0.6
        yield from gripper.move(start + heading * rng.uniform(35, 120) + rng.normal(0, 8, 2))

    def _wander(self) -> Actions:
        return self._gripper.move(
            self._somewhere(), self._rng.uniform(50, HIGH[2]), self._rng.uniform(0, OPEN)
        )

    def _jump(self) -> Actions:
        """Move the target all at once, as an untrained policy does."""
        self._gripper.pace = 20
        yield from self._wander()
        yield from self._gripper.pause(3)

    def _pause(self) -> Actions:
        return self._gripper.pause(round(log_uniform(self._rng, 2, 14)))
