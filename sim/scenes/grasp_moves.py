"""How scripts move the gripper, and one that does the task from what the cameras show."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from worldsim.recorders.spec import Vector
from worldsim.sim.scenes.grasp_geometry import HIGH, LOW, ON_PLATE, PLATE, PLATE_HEIGHT, find_mug
from worldsim.sim.scenes.scripts import Look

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


def demonstrate(look: Look, rng: np.random.Generator) -> Actions:
    gripper = Gripper(look()["agent_pos"])
    gripper.pace = rng.uniform(0.7, 1.1)
    while True:
        yield from gripper.rise()
        mug = find_mug(look())
        if mug is None:  # hidden by the hand, or lost
            yield from gripper.move(rng.uniform(LOW[:2], HIGH[:2]), HIGH[2])
        elif np.linalg.norm(mug[:2] - PLATE) > 0.8 * ON_PLATE:
            yield from gripper.move(mug[:2], HIGH[2] - 15, OPEN)
            better = find_mug(look())  # from here, the hand hides none of it
            yield from gripper.take((mug if better is None else better)[:2], GRIP)
            if look()["agent_pos"][3] > HOLDING:
                yield from gripper.move(height=GRIP + 40)
                yield from gripper.put(PLATE, GRIP + PLATE_HEIGHT + 1)
            yield from gripper.move(opening=OPEN)
        yield from gripper.pause(1)
