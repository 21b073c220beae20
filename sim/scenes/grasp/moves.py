"""How scripts move the gripper."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from worldsim.recorders.spec import Vector
from worldsim.sim.scenes.grasp.geometry import HIGH, LOW

Actions: TypeAlias = Iterator[Vector]
CLEAR, GRIP = 92.0, 28.0  # heights of the fingertips: over the mug, and round it
SHUT, HOLDING, OPEN = 20.0, 45.0, 100.0  # the fingers stop above the second only if something is between them
SPEEDS = np.array([22, 22, 18, 28])  # in a step, on average over a move at the usual pace


class Gripper:
    def __init__(self, start: Vector) -> None:
        self.target = start.astype(np.float64)
        self.pace = 1.0

    def move(self, place: Any = None, height: float | None = None, opening: float | None = None) -> Actions:
        """In a line, starting and ending gently. What is not named stays as it is."""
        start, goal = self.target, self.target.copy()
        for part, value in ((np.s_[:2], place), (np.s_[2:3], height), (np.s_[3:], opening)):
            if value is not None:
                goal[part] = value
        way = goal.clip(LOW, HIGH) - start
        steps = int(np.ceil(np.abs(way / SPEEDS).max() / self.pace))
        for share in (1 - np.cos(np.linspace(0, np.pi, steps + 1)[1:])) / 2:
            self.target = start + share * way
            yield self.target.astype(np.float32)

    def pause(self, steps: int) -> Actions:
        return iter([self.target.astype(np.float32)] * steps)

    def rise(self) -> Actions:
        return self.move(height=max(CLEAR, self.target[2]))

    def take(self, place: Any, height: float, opening: float = SHUT) -> Actions:
        """From above: down, and shut."""
        yield from self.move(place, opening=OPEN)
        yield from self.pause(1)
        yield from self.move(height=height)
        yield from self.pause(1)
        yield from self.move(opening=opening)
        yield from self.pause(1)

    def put(self, place: Any, height: float) -> Actions:
        yield from self.move(place)
        yield from self.move(height=height)
        yield from self.pause(1)
        yield from self.move(opening=OPEN)
        yield from self.rise()
