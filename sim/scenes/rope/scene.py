"""`physics:rope`: two pushers, three pegs, and a rope to loop between them."""

from itertools import pairwise

import numpy as np
import pymunk

from worldsim.sim.physics.tray.geometry import SIDE, SIZE, Places, along, distance, grid, room, rounded
from worldsim.sim.physics.tray.physics import TICK, Physics, point
from worldsim.sim.physics.tray.pictures import Brush, tray
from worldsim.sim.physics.tray.scene import TrayScene
from worldsim.sim.scenes.rope.watching import (
    LINK,
    LINKS,
    PEG_RADIUS,
    PEGS,
    PUSHER_RADIUS,
    ROPE_RADIUS,
    ROUTE,
    ROUTE_RADIUS,
    TASK,
)

BEND = np.radians(48)  # the most, between two links
STEEL = (0, (250, 250, 250)), (0.45, (170, 174, 182)), (1, (62, 66, 76))


class Rope(TrayScene):
    def __init__(self) -> None:
        background = tray(ROUTE_RADIUS - distance(grid(SIZE), ROUTE))
        Brush(PEG_RADIUS, STEEL).paint(background, PEGS)
        super().__init__("rope", TASK, ["left_", "right_"], ROPE_RADIUS, background)

    def objects(self) -> Places:
        links = self._physics.objects
        ends = [link.local_to_world((-LINK / 2, 0)) for link in links] + [
            links[-1].local_to_world((LINK / 2, 0))
        ]
        return along(rounded(np.array([complex(*end) for end in ends])), 3)

    def score(self, objects: Places) -> float:
        return float(np.mean(distance(ROUTE, objects) < ROUTE_RADIUS))

    def arrange(self) -> tuple[Places, Places]:
        rng, share = self.np_random, np.linspace(0, 1, LINKS)
        while True:
            waves = (rng.normal(0, 0.45) * np.cos(np.pi * n * share + rng.uniform(0, 7)) for n in (2, 3, 4))
            joints = np.append(0, np.cumsum(LINK * np.exp(1j * (rng.normal(0, 0.15) + sum(waves)))))
            joints += complex(rng.uniform(216, 296), rng.uniform(300, 400)) - joints.mean()
            pushers = rng.uniform((50, 286), (226, SIDE - 50)) + 1j * rng.uniform(120, SIDE - 40, 2)
            clear = distance(pushers, np.append(joints, PEGS)).min() > PUSHER_RADIUS + 2 * ROPE_RADIUS
            apart = abs(joints[-1] - joints[0]) > 0.72 * LINKS * LINK  # so it does not touch itself
            if clear and apart and room(joints).min() > 24 and joints.imag.min() > PEGS[0].imag + 35:
                return pushers, joints

    def build(self, pushers: Places, objects: Places) -> Physics:
        physics = Physics(pushers, PUSHER_RADIUS, friction=0.6, load=9)
        space = physics.space
        space.add(*(pymunk.Circle(space.static_body, PEG_RADIUS, point(peg)) for peg in PEGS))
        for start, end in pairwise(objects):
            link = pymunk.Body(1, LINK**2 / 4)
            link.position, link.angle = point((start + end) / 2), float(np.angle(end - start))
            shape = pymunk.Segment(link, (-LINK / 2, 0), (LINK / 2, 0), ROPE_RADIUS)
            shape.friction = 0.25
            space.add(link, shape)
            physics.objects.append(link)
        for first, second in pairwise(physics.objects):
            pivot = pymunk.PivotJoint(first, second, (LINK / 2, 0), (-LINK / 2, 0))
            for joint in (pivot, pymunk.RotaryLimitJoint(first, second, -BEND, BEND)):
                joint.collide_bodies, joint.error_bias = False, 0.7 ** (1 / TICK)
                space.add(joint)
        return physics
