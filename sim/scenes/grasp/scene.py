"""`physics:grasp`: a gripper on a gantry, a mug and a plate."""

import numpy as np

from worldsim.recorders import Camera, Dimension, Spec
from worldsim.recorders.spec import Vector
from worldsim.sim.physics.mujoco.scene import MujocoScene
from worldsim.sim.policies import Policy, ScriptedPolicy
from worldsim.sim.scenes import scene_folder
from worldsim.sim.scenes.grasp.geometry import (
    EYES,
    HIGH,
    LOW,
    MUG_RADIUS,
    ON_PLATE,
    PLATE,
    PLATE_HEIGHT,
    PLATE_RADIUS,
    REACH,
    SIZE,
    Point,
)
from worldsim.sim.scenes.grasp.model import MM, grasp_model
from worldsim.sim.scenes.grasp.moves import CLEAR
from worldsim.sim.scenes.grasp.play import Player
from worldsim.sim.scenes.grasp.watching import demonstrator

FAR = 260.0  # from the plate, where the score falls to zero
UNITS = {"x": "mm", "y": "mm", "z": "mm", "gripper": "%"}
METRES = np.array([MM, MM, MM, MM / 2])  # that a joint moves for each of those units
DIMENSIONS = tuple(
    Dimension(name=name, unit=unit, low=low, high=high)
    for (name, unit), low, high in zip(UNITS.items(), LOW, HIGH, strict=True)
)
SPEC = Spec(
    robot_type="grasp",
    rate=10,
    cameras=tuple(Camera(name=name, height=SIZE, width=SIZE) for name in EYES),
    state=DIMENSIONS,
    action=DIMENSIONS,
    success_score=1.0,
)


class Grasp(MujocoScene):
    def __init__(self) -> None:
        super().__init__(SPEC, grasp_model(scene_folder("grasp") / "scene.xml"))

    def play(self) -> Policy:
        return ScriptedPolicy(lambda look, rng: Player(self.mug, rng, look()["agent_pos"]).play(), self)

    def demonstrator(self) -> Policy:
        return ScriptedPolicy(demonstrator)

    def mug(self) -> Point:
        """The true place of its middle."""
        return np.asarray(self.data.geom("mug").xpos / MM)

    def upright(self) -> bool:
        return bool(self.data.body("mug").xmat[8] > 0.99)

    def state(self) -> Vector:
        return self.clipped((self.data.qpos[:4] / METRES).astype(np.float32))

    def score(self) -> float:
        """1 once the mug stands still on the plate, let go. Until then, up to 0.9 by nearness."""
        outside = np.linalg.norm(self.mug()[:2] - PLATE) - ON_PLATE
        if outside > 0:
            return float(0.9 * max(0, 1 - outside / FAR))
        held = (
            self.model.body("hand").id
            in self.model.body_rootid[self.model.geom_bodyid[self.data.contact.geom]]
        )
        standing = self.upright() and self.data.body("mug").xpos[2] / MM < PLATE_HEIGHT + 1
        still = np.linalg.norm(self.data.joint("mug").qvel[:3]) / MM < 5
        return 1.0 if standing and still and not held else 0.9

    def arrange(self) -> None:
        rng, place = self.np_random, PLATE
        while np.linalg.norm(place - PLATE) < PLATE_RADIUS + MUG_RADIUS + 8:
            place = rng.uniform(25 - REACH, REACH - 25, 2)
        # The handle is clear of the fingers.
        half_turn = np.radians(rng.choice([-90, 90]) + rng.uniform(-40, 40)) / 2
        self.data.joint("mug").qpos = *place * MM, 0, np.cos(half_turn), 0, 0, np.sin(half_turn)
        self.command(rng.uniform(np.maximum(LOW, (-REACH, -REACH, CLEAR, 0)), HIGH).astype(np.float32))
        self.data.qpos[:5] = self.data.ctrl[[0, 1, 2, 3, 3]]

    def command(self, action: Vector) -> None:
        self.data.ctrl = action * METRES
