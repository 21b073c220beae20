"""`physics:pusht`: gym-pusht as a world."""

import os
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from worldsim.recorders import Camera, Dimension, Spec, WorldsimError
from worldsim.recorders.spec import Frame, Vector
from worldsim.sim.controls import Effector
from worldsim.sim.physics.scene import Scene
from worldsim.sim.policies import Policy, ScriptedPolicy
from worldsim.sim.scenes.pusht.geometry import ARENA, CENTRE, Pose, distance_to_block
from worldsim.sim.scenes.pusht.play import Player
from worldsim.sim.world import Context, View

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # pygame greets on stdout when imported
from gym_pusht.envs import PushTEnv

SIZE = 96
BLOCK_COLOURS = np.array([[143, 163, 184], [119, 136, 153]])  # fill and outline
DRAWN_MARGIN = 1.9  # the block is drawn this much wider than its body
POSITION = tuple(Dimension(name=name, unit="px", low=0, high=ARENA) for name in "xy")
SPEC = Spec(
    robot_type="pusht",
    rate=10,
    cameras=(Camera(name="top", height=SIZE, width=SIZE),),
    state=POSITION,
    action=POSITION,
    success_score=1.0,
)
PUSHER = Effector(axes=(0, 1), to_picture=((SIZE / ARENA, 0, 0), (0, SIZE / ARENA, 0)))


class Replay(NamedTuple):
    """pymunk hides part of its solver's state, so only a replay restores it exactly."""

    start: dict[str, Any]  # for gym-pusht's reset
    actions: Sequence[float] = ()  # x and y in turn; later steps may have added to them
    length: int = 0  # that they had


class PushT(Scene):
    """A seed gives the same start, and actions the same frames, as gym-pusht's own environment."""

    backend = "pymunk"

    def __init__(self) -> None:
        super().__init__(SPEC, [PUSHER])
        self._env = PushTEnv(obs_type="state", observation_width=SIZE, observation_height=SIZE)
        self._start: Any = None
        self._actions = array("f")
        self._score = 0.0

    def block(self) -> Pose:
        body = self._env.block
        return Pose(complex(*body.local_to_world(body.center_of_gravity)), body.angle)

    def play(self) -> Policy:
        return ScriptedPolicy(lambda look, rng: Player(self.block, rng, look()["agent_pos"]).play(), self)

    def demonstrator(self) -> Policy:
        return ScriptedPolicy(
            lambda look, rng: Player(self.block, rng, look()["agent_pos"]).demonstrate(), self
        )

    def locate(self, frames: list[Frame], state: Vector, context: Context) -> Replay:
        pose = _find_block(frames[0])
        # gym-pusht places the unturned block by its origin, then turns it about its centre.
        origin = pose.centre - CENTRE
        return Replay(
            {"options": {"reset_to_state": [*state.tolist(), origin.real, origin.imag, pose.angle]}}
        )

    def begin(self) -> None:
        self.load(Replay({"seed": self.np_random_seed}))

    def advance(self, action: Vector) -> None:
        self._actions.extend(action.tolist())
        self._score = float(self._env.step(action)[1])

    def view(self) -> View:
        state = np.clip(self._env.agent.position, 0, ARENA).astype(np.float32)
        return View([self._env._render()], state, self._score)

    def save(self) -> Replay:
        return Replay(self._start, self._actions, len(self._actions))

    def load(self, saved: Replay) -> None:
        self._start, actions, count = saved
        self._env.reset(**self._start)
        self._score = min(float(self._env._get_coverage() / self._env.success_threshold), 1.0)
        self._actions = array("f")
        for action in np.array(actions[:count], np.float32).reshape(-1, 2):
            self.advance(action)


def block_mask(frame: Frame) -> NDArray[np.bool_]:
    return np.asarray(np.linalg.norm(frame[:, :, None] - BLOCK_COLOURS, axis=-1).min(axis=-1) < 40)


def _find_block(frame: Frame) -> Pose:
    """The pose whose outline best separates the block's pixels from the rest."""
    shown = block_mask(frame).ravel()
    if shown.sum() < 100:
        raise WorldsimError("The picture does not show the Push-T block.")
    rows, columns = np.indices((SIZE, SIZE)).reshape(2, -1) + 0.5
    points = (columns + 1j * rows) * ARENA / SIZE
    middle = points[shown].mean()
    near = np.abs(points - middle) < 110
    points, shown = points[near], shown[near]

    def misfit(guess: Any) -> float:
        depth = DRAWN_MARGIN - distance_to_block(Pose(complex(*guess[:2]), guess[2] / 50).local(points))
        return float(np.square(np.clip(0.5 + depth / 2, 0, 1) - shown).sum())

    centres = [(middle + 4.3j * np.exp(1j * angle), angle) for angle in np.radians(np.arange(0, 360, 5))]
    first = np.array(min(([c.real, c.imag, angle * 50] for c, angle in centres), key=misfit))
    simplex = np.vstack([first, first + 2 * np.eye(3)])
    x, y, arc = minimize(misfit, first, method="Nelder-Mead", options={"initial_simplex": simplex}).x
    return Pose(complex(x, y), arc / 50)
