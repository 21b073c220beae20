"""A scene of chance: when a lever goes up, a coin's toss sends a block to the left or to the right."""

import numpy as np

from worldsim.recorders import Camera, Dimension, Spec
from worldsim.sim.physics.scene import Scene
from worldsim.sim.policies import ScriptedPolicy
from worldsim.sim.world import View

HEIGHT, WIDTH, TABLE = 16, 32, 60
LEVER = (Dimension(name="lever", unit="rad", low=-1, high=1),)
SPEC = Spec(
    robot_type="fork",
    rate=10,
    cameras=(Camera(name="top", height=HEIGHT, width=WIDTH),),
    state=LEVER,
    action=LEVER,
)
PLACES = {side: np.s_[5:11, 13 + 10 * side : 19 + 10 * side] for side in (-1, 0, 1)}
COLOUR = np.array([240, 200, 60])


def presence(picture):
    """How much of the block is at the left, the middle and the right."""
    return [(picture[place][..., 0].mean() - TABLE) / (COLOUR[0] - TABLE) for place in PLACES.values()]


class Fork(Scene):
    def __init__(self):
        super().__init__(SPEC, task="Pull.")

    def play(self):
        def pulls(look, rng):
            while True:
                for sign in (-1, 1):
                    yield from [np.float32([sign * rng.uniform(0.5, 1)])] * rng.integers(1, 5)

        return ScriptedPolicy(pulls, self)

    def begin(self):
        self.lever, self.side = np.float32([-1]), 0

    def advance(self, action):
        self.lever = action
        self.side = 0 if action[0] < 0 else self.side or int(self.np_random.choice([-1, 1]))

    def view(self):
        picture = np.full((HEIGHT, WIDTH, 3), TABLE, np.uint8)
        picture[PLACES[self.side]] = COLOUR
        return View([picture], self.lever.copy(), float(self.side != 0))
