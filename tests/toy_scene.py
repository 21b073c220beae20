"""A scene unlike Push-T: pucks on a striped table, two pushers, and a picture that is not square."""

import numpy as np

from worldsim.recorders import Camera, Dimension, Spec
from worldsim.sim.controls import Effector
from worldsim.sim.physics.scene import Scene
from worldsim.sim.world import View

HEIGHT, WIDTH, PUCKS, PUCK, PUSHER = 40, 48, 3, 4.0, 2.5
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH)) + 0.5
TABLE = np.stack([60 + 20 * (COLUMNS // 6 % 2), 70 + ROWS, np.full_like(ROWS, 60)], axis=-1)
METRES = tuple(Dimension(name=name, unit="m", low=-0.2, high=0.2) for name in ("lx", "ly", "rx", "ry"))
TO_PICTURE = ((100, 0, WIDTH / 2), (0, -80, HEIGHT / 2))  # y points up
SPEC = Spec(
    robot_type="pucks",
    rate=10,
    cameras=(Camera(name="above", height=HEIGHT, width=WIDTH),),
    state=METRES,
    action=METRES,
)
EFFECTORS = Effector(axes=(0, 1), to_picture=TO_PICTURE), Effector(axes=(2, 3), to_picture=TO_PICTURE)


class Pucks(Scene):
    def __init__(self):
        super().__init__(SPEC, EFFECTORS, "Push the pucks to the right.")

    def begin(self):
        self.state = self.np_random.uniform(-0.2, 0.2, 4).astype(np.float32)
        self.pucks = self.np_random.uniform(8, 32, (PUCKS, 2)) @ [1, 1j]
        for _ in range(20):
            self._settle()

    def advance(self, action):
        for _ in range(4):
            self.state = self.state + 0.15 * (action - self.state)
            self._settle()

    def _pushers(self):
        return np.array([effector.pixel(self.state) @ [1, 1j] for effector in EFFECTORS])

    def _settle(self):
        for others, reach, share in ((self._pushers(), PUCK + PUSHER, 1), (self.pucks, 2 * PUCK, 0.5)):
            away = self.pucks[:, None] - others
            depth = np.maximum(reach - abs(away), 0)
            self.pucks = self.pucks + share * (away / (abs(away) + 1e-9) * depth).sum(axis=1)
        self.pucks = self.pucks.real.clip(5, WIDTH - 5) + 1j * self.pucks.imag.clip(5, HEIGHT - 5)

    def view(self):
        picture = TABLE
        things = [(puck, PUCK, (240, 200, 60)) for puck in self.pucks]
        things += zip(self._pushers(), (PUSHER, PUSHER), ((230, 40, 160), (90, 220, 250)), strict=True)
        for centre, radius, colour in things:
            opacity = np.clip(radius + 0.5 - abs(COLUMNS + 1j * ROWS - centre), 0, 1)[..., None]
            picture = picture + opacity * (np.array(colour) - picture)
        return View([picture.astype(np.uint8)], self.state.copy(), float(self.pucks.real.mean() / WIDTH))


DESCRIPTION = Pucks().description
