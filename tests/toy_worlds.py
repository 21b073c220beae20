"""Small worlds for testing the window, and a link that runs one in the test's own process."""

import random
import time

import numpy as np

from worldsim.app.devices.device import Device, Reading
from worldsim.app.process import Process, Refused
from worldsim.app.teleop.session import Session
from worldsim.app.teleop.worker import Stage, serve_world
from worldsim.recorders import Camera, Dimension, Origin, Recorder, Spec, WorldsimError
from worldsim.sim.controls import Effector
from worldsim.sim.description import Description
from worldsim.sim.world import View, World

SIZE = 16
SO_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
ALOHA_JOINTS = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate")


def dimensions(names, unit, low, high):
    return tuple(Dimension(name=name, unit=unit, low=low, high=high) for name in names)


def described(action, effectors=(), cameras=("top",), success_score=None):
    cameras = tuple(Camera(name=name, height=SIZE, width=SIZE) for name in cameras)
    spec = Spec(
        robot_type="toy", rate=10, cameras=cameras, state=action, action=action, success_score=success_score
    )
    return Description(spec=spec, task="Move.", effectors=effectors)


def effector(first):
    return Effector(axes=(first, first + 1), to_picture=((SIZE / 100, 0, 0), (0, SIZE / 100, 0)))


def so101(unit, reach):
    joints = dimensions([f"{name}.pos" for name in SO_JOINTS], unit, -reach, reach)
    return described(joints + dimensions(["gripper.pos"], "", 0, 100))


def aloha_side(side):
    joints = dimensions([f"{side}_{name}" for name in ALOHA_JOINTS], "rad", -3, 3)
    return joints + dimensions([f"{side}_gripper"], "", 0, 1)


PLANE = described(dimensions("xy", "px", 0, 100), (effector(0),), success_score=0.9)
WORLDS = {
    "plane": PLANE,
    "slow": PLANE,
    "greedy": PLANE,
    "pair": described(dimensions(["x1", "y1", "x2", "y2"], "px", 0, 100), (effector(0), effector(2))),
    "crane": described(dimensions(["x", "y", "z", "yaw", "gripper"], "", -1, 1)),
    "aloha": described(aloha_side("left") + aloha_side("right"), cameras=("top", "left", "right")),
    "so101": so101("deg", 120),
    "camera": described(dimensions(["vx", "vy", "vz", "ωx", "ωy", "ωz"], "", -0.4, 0.4)),
}


class Toy(World):
    """The state is the last action. The picture is noise that depends on the start and on every action since.

    In the plane, the score is how far right the state is; the top edge raises the "action" alarm, and the
    bottom edge the "picture" one.
    """

    def __init__(self, name):
        if name not in WORLDS:
            raise WorldsimError(f"There is no world called {name!r}.")
        super().__init__(WORLDS[name], Origin(kind="learned", world=name, backend="toy"))
        self.name = name

    def locate(self, frames, state, context):
        if not frames[0].any():
            raise WorldsimError("The picture is black.")
        return state, int(frames[0].sum())

    def begin(self):
        self._now = (self._low + self._high) / 2, int(self.np_random.integers(2**31))

    def advance(self, action):
        if self.name == "slow":
            time.sleep(2)
        if self.name == "greedy" and action[0] > 60:
            raise MemoryError
        mixed = [self._now[1], int(self.np_random.integers(2**31)), *action.tobytes()]
        self._now = action, int(np.random.default_rng(mixed).integers(2**31))

    def view(self):
        state, rng = self._now[0], np.random.default_rng(self._now[1])
        frames = [rng.integers(256, size=camera.shape, dtype=np.uint8) for camera in self.data_spec.cameras]
        return View(frames, state.copy(), float(state[0] / 100) if self.description is PLANE else 0.0)

    def _info(self, view):
        y = view.state[1] if self.description is PLANE else 50
        return super()._info(view) | {"alarm": "action" if y < 5 else "picture" if y > 95 else None}

    def save(self):
        return self._now

    def load(self, saved):
        self._now = saved


def start_toy(name, wake):
    """A toy world in a real process."""
    return Process(serve_world, (Toy, name), wake)


class LocalLink:
    """Each answer is held back with the chance `delay` each time that it is looked for."""

    def __init__(self, name, wake=lambda: None, delay=0.0, seed=0):
        self.stage, self.wake = Stage(Toy(name)), wake
        self.answers = [self.stage.opened]
        self.delay, self._rng = delay, random.Random(seed)

    def send(self, request):
        assert not self.answers, "a second request was sent before the first was answered"
        try:
            self.answers.append(self.stage.answer(request))
        except WorldsimError as error:
            self.answers.append(Refused(str(error)))
        self.wake()

    def receive(self):
        if self._rng.random() < self.delay:
            return []
        answers, self.answers = self.answers, []
        return answers

    def close(self):
        pass


class Gadget(Device):
    """Reads whatever the test puts there."""

    def __init__(self, name="gadget", **reading):
        self.name, self.reading = name, Reading(**reading)

    def read(self):
        return self.reading


class Operator:
    """A session on a clock that the test winds."""

    def __init__(self, world="plane", dataset="takes", **link):
        self.now = 0.0
        self.session = Session(
            world, dataset, seed=1, connect=lambda name, wake: LocalLink(name, **link), clock=lambda: self.now
        )
        self.keyboard = self.session.inputs.keyboard
        self.settle(lambda: self.session.player.settled)

    def settle(self, done=lambda: True):
        """Let the disk catch up, while the world's time stands still."""
        deadline = time.monotonic() + 30
        while self.session.tick() and (self.session.shelf.busy or not done()):
            assert time.monotonic() < deadline
            time.sleep(0.0005)

    def wait(self, seconds):
        for _ in range(round(seconds * 50)):
            self.now += 0.02
            self.session.tick()

    def tap(self, key):
        self.keyboard.press(key)
        self.keyboard.release(key)
        self.session.tick()
        self.settle(lambda: not self.session.desk.starting)

    def hold(self, keys, seconds):
        for key in keys.split():
            self.keyboard.press(key)
        self.wait(seconds)
        self.keyboard.release_all()
        self.session.tick()

    @property
    def state(self):
        return self.session.player.run.shown.observation["agent_pos"]


def assert_replays(episode):
    """Every row is what the world shows from the episode's own start, seed and actions."""
    world, start = Toy(episode.origin.world), episode.start()
    seen, _ = world.reset(seed=episode.origin.seed, options=start and {"observation": start})
    for action in episode.lead_in():
        seen = world.step(action)[0]
    assert len(episode) > 0
    rows = zip(
        episode.pixels(), episode.read("state"), episode.read("action"), episode.read("score"), strict=True
    )
    for frame, state, action, score in rows:
        frames, expected_state = world.data_spec.checked_observation(seen)
        assert np.array_equal(frame, frames[0]) and np.array_equal(state, expected_state)
        seen, reached, *_ = world.step(action)
        assert np.float32(reached) == score


def record_path(dataset, actions, world="plane", save=True, seed=0):
    """Add a take with these actions. One that is not saved is left as a recovered episode."""
    toy = Toy(world)
    seen, _ = toy.reset(seed=seed)
    with Recorder(dataset, toy.data_spec) as recorder:
        recorder.start("Move.", toy.origin)
        for action in actions:
            after, score, _, _, info = toy.step(action)
            recorder.add(seen, action, score, info["alarm"])
            seen = after
        if save:
            recorder.save()


def stroke(steps=20, before=0, after=0):
    """Across the plane, with idle steps at each end."""
    return np.pad(np.linspace((20, 30), (80, 60), steps), ((before, after), (0, 0)), "edge")
