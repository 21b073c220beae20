"""The tray in pymunk. Things have no momentum: they move only while something pushes them."""

from itertools import pairwise
from typing import Any

import numpy as np
import pymunk

from worldsim.sim.physics.tray.geometry import Places, outline

RATE, SUBSTEPS = 10, 80  # with fewer, a pinched rope stretches and sinks into the pegs
TICK = 1 / (RATE * SUBSTEPS)
TOP_SPEED = 900.0  # mm/s
LAG = 0.04  # seconds, by which a pusher trails its target
WALL = 60.0  # half of the rim's thickness, as the objects meet it
RIM_KIND = 0b1


def point(place: complex) -> tuple[float, float]:
    return place.real, place.imag


class Physics:
    """Pushers chase their targets. They stall rather than crush what is caught against something fixed."""

    def __init__(self, pushers: Places, radius: float, friction: float, load: float) -> None:
        """`load` is the mass that a pusher can move at its top speed."""
        space = self.space = pymunk.Space()
        space.damping, space.iterations = 0, 15
        space.collision_slop, space.collision_bias = 0.2, 0.6 ** (1 / TICK)
        for start, end in pairwise(outline(-WALL)):
            wall = pymunk.Segment(space.static_body, point(start), point(end), WALL)
            wall.filter = pymunk.ShapeFilter(categories=RIM_KIND)
            space.add(wall)
        self.objects: list[pymunk.Body] = []
        self._pushers, self._drives = [], []
        for place in pushers:
            body = self.disc(place, radius, friction, mass=3, passes=RIM_KIND)
            drive = pymunk.PivotJoint(space.static_body, body, point(place), (0, 0))
            drive.error_bias, drive.max_bias = np.exp(-1 / LAG), TOP_SPEED
            drive.max_force = (body.mass + load) * TOP_SPEED / TICK
            space.add(drive)
            self._pushers.append(body)
            self._drives.append(drive)

    def disc(
        self, place: complex, radius: float, friction: float, mass: float, passes: int = 0
    ) -> pymunk.Body:
        """Add one that slides without turning."""
        body = pymunk.Body(mass, float("inf"))
        body.position = point(place)
        shape = pymunk.Circle(body, radius)
        shape.friction = friction
        shape.filter = pymunk.ShapeFilter(mask=pymunk.ShapeFilter.ALL_MASKS() ^ passes)
        self.space.add(body, shape)
        return body

    def step(self, targets: Places) -> None:
        for drive, target in zip(self._drives, targets, strict=True):
            drive.anchor_a = point(target)
        for _ in range(SUBSTEPS):
            self.space.step(TICK)

    def pushers(self) -> Places:
        return centres(self._pushers)

    def motion(self) -> list[tuple[Any, ...]]:
        """Every moving body's pose and velocity."""
        return [(b.position, b.angle, b.velocity, b.angular_velocity) for b in self._pushers + self.objects]

    def resume(self, motion: list[tuple[Any, ...]]) -> None:
        for body, values in zip(self._pushers + self.objects, motion, strict=True):
            body.position, body.angle, body.velocity, body.angular_velocity = values


def centres(bodies: list[pymunk.Body]) -> Places:
    return np.array([complex(*body.position) for body in bodies])
