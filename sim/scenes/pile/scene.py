"""`physics:pile`: one pusher, and a heap of round pieces to sweep into a circle."""

import numpy as np

from worldsim.sim.physics.tray.geometry import SIDE, SIZE, Places, distance, grid, room
from worldsim.sim.physics.tray.physics import Physics, centres
from worldsim.sim.physics.tray.pictures import tray
from worldsim.sim.physics.tray.scene import TrayScene
from worldsim.sim.scenes.pile.watching import GOAL, GOAL_RADIUS, PIECE_RADIUS, PIECES, PUSHER_RADIUS, TASK


class Pile(TrayScene):
    def __init__(self) -> None:
        super().__init__("pile", TASK, [""], PIECE_RADIUS, tray(GOAL_RADIUS - np.abs(grid(SIZE) - GOAL)))

    def objects(self) -> Places:
        return centres(self._physics.objects)

    def score(self, objects: Places) -> float:
        return float(np.mean(np.abs(objects - GOAL) < GOAL_RADIUS))

    def arrange(self) -> tuple[Places, Places]:
        rng, pieces = self.np_random, np.empty(0, complex)
        heap = GOAL + rng.uniform(150, 190) * np.exp(1j * rng.uniform(0.45, 1.05) * np.pi)
        spread = rng.uniform(25, 60)
        while len(pieces) < PIECES:
            place, spread = heap + complex(*rng.normal(0, spread, 2)), spread + 0.03
            apart = distance(place, pieces) > 2 * PIECE_RADIUS + 2
            if apart and room(place) > 45 and abs(place - GOAL) > GOAL_RADIUS:
                pieces = np.append(pieces, place)
        pusher = pieces[0]
        while distance(pusher, pieces) < PUSHER_RADIUS + PIECE_RADIUS + 8:
            pusher = complex(*rng.uniform(50, SIDE - 50, 2))
        return np.array([pusher]), pieces

    def build(self, pushers: Places, objects: Places) -> Physics:
        # Polished pieces and a patient solver: with friction, no heap is pushed the same way twice.
        physics = Physics(pushers, PUSHER_RADIUS, friction=0, load=30)
        physics.space.iterations = 40
        physics.objects = [physics.disc(place, PIECE_RADIUS, friction=0, mass=1) for place in objects]
        return physics
