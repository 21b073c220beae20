import numpy as np
import pytest
from toy_worlds import dimensions

from worldsim.recorders import Camera, Origin, Recorder, Spec, WorldsimError
from worldsim.sim.description import Description
from worldsim.sim.world import View, World


class Square(World):
    """A 4×4 square goes where it is told, on a 16×24 table. A world of `zoom` 2 has twice the pixels."""

    def __init__(self, cameras=("top",), zoom=1, rate=10, deaf=False, drift=0, fussy=False, name="square"):
        place = dimensions("xy", "px", 0, 12)
        lenses = tuple(Camera(name=camera, height=16 * zoom, width=24 * zoom) for camera in cameras)
        spec = Spec(robot_type="square", rate=rate, cameras=lenses, state=place, action=place)
        super().__init__(Description(spec=spec, task="", effectors=()), Origin(kind="learned", world=name))
        self.zoom, self.deaf, self.drift, self.fussy = zoom, deaf, drift, fussy

    def locate(self, frames, state, context):
        if self.fussy and state[0] > 5:
            raise WorldsimError("Too far <right>.")
        return state

    def begin(self):
        self._now = np.float32([self.np_random_seed % 12, 0])

    def advance(self, action):
        self._now = self._now if self.deaf else action

    def view(self):
        x, y = self._now.astype(int)
        table = np.full((16, 24, 3), 40, np.uint8)
        table[y : y + 4, x + self.drift : x + self.drift + 4] = 240
        wrist = np.random.default_rng([x, y]).integers(256, size=table.shape, dtype=np.uint8)
        frames = [wrist if name == "wrist" else table for name in self.data_spec.camera_names]
        frames = [frame.repeat(self.zoom, 0).repeat(self.zoom, 1) for frame in frames]
        return View(frames, self._now.copy(), float(y / 12))

    def save(self):
        return self._now

    def load(self, saved):
        self._now = saved


@pytest.fixture
def square():
    return Square


@pytest.fixture
def record():
    def record(world, lengths, name="data", task="Move.", hold=1):
        """Episodes of random actions, each held for `hold` rows."""
        space = world.action_space
        with Recorder(name, world.data_spec) as recorder:
            for seed, length in enumerate(lengths):
                seen, _ = world.reset(seed=seed)
                recorder.start(task, world.origin)
                actions = np.random.default_rng(seed).uniform(space.low, space.high, (length, *space.shape))
                for action in actions.repeat(hold, axis=0):
                    after, score, *_ = world.step(action)
                    recorder.add(seen, action, score)
                    seen = after
                recorder.save()
        return recorder.dataset.path

    return record
