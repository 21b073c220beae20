"""`physics:arm`: an arm the size of an SO-101, on a table with loose objects."""

import numpy as np

from worldsim.recorders import Camera, Dimension, Spec
from worldsim.recorders.spec import Vector
from worldsim.sim.physics.mujoco.library import mujoco
from worldsim.sim.physics.mujoco.scene import MujocoScene
from worldsim.sim.physics.wood import paint_wood
from worldsim.sim.policies import Look, Policy, ScriptedPolicy
from worldsim.sim.scenes import scene_folder
from worldsim.sim.scenes.arm.geometry import HIGH, JOINTS, LOW, Thing, bearing, joints_for
from worldsim.sim.scenes.arm.play import Player, hovering, somewhere

SIZE = 128
THINGS = ("cube", "puck", "brick")
SPACING = 0.07  # between the objects and the mat, at the start
FAR = 0.3  # from the mat, where the score falls to zero
DIMENSIONS = (
    *(Dimension(name=name, unit="deg", low=-limit, high=limit) for name, limit in JOINTS.items()),
    Dimension(name="gripper", unit="%", low=0, high=100),
)
SPEC = Spec(
    robot_type="so101_sim",
    rate=30,
    cameras=tuple(Camera(name=name, height=SIZE, width=SIZE) for name in ("front", "wrist")),
    state=DIMENSIONS,
    action=DIMENSIONS,
    success_score=1.0,
)


class Arm(MujocoScene):
    def __init__(self) -> None:
        model = mujoco.MjModel.from_xml_path(str(scene_folder("arm") / "scene.xml"))
        paint_wood(model)
        super().__init__(SPEC, model)
        self._travel = model.actuator_ctrlrange.T.copy()  # the joints' ends, in radians
        self.mat = complex(*model.geom("mat").pos[:2])

    def play(self) -> Policy:
        return ScriptedPolicy(lambda look, rng: self._player(look, rng).play(), self)

    def demonstrator(self) -> Policy:
        return ScriptedPolicy(lambda look, rng: self._player(look, rng).demonstrate(self.score), self)

    def things(self) -> list[Thing]:
        """The cube, the puck and the brick."""
        return [self._thing(name) for name in THINGS]

    def state(self) -> Vector:
        low, high = self._travel
        shares = np.clip((self.data.qpos[: len(low)] - low) / (high - low), 0, 1)
        return np.asarray(LOW + shares * (HIGH - LOW), np.float32)

    def score(self) -> float:
        """1 once the cube lies still on the mat, clear of the arm. Until then, up to 0.9 by nearness."""
        cube, model = self._thing("cube"), self.model
        outside = abs(cube.place - self.mat) - (model.geom("mat").size[0] - cube.width / 2)
        if outside > 0:
            return float(0.9 * max(0, 1 - outside / FAR))
        pairs = self.data.contact.geom
        touched = model.geom_bodyid[pairs[(pairs == model.geom("cube").id).any(axis=1)]]
        held = (model.body_rootid[touched] == model.body("base").id).any()
        lying = cube.height < 0.55 * cube.width and np.linalg.norm(self.data.joint("cube").qvel[:3]) < 0.02
        return 1.0 if lying and not held else 0.9

    def arrange(self) -> None:
        rng, taken = self.np_random, [self.mat]
        for name in THINGS:
            place = self.mat
            while min(abs(place - other) for other in taken) < SPACING:
                place = somewhere(rng)
            taken.append(place)
            half_turn, pose = rng.uniform(0, np.pi), self.data.joint(name).qpos
            pose[:2], pose[3:] = (place.real, place.imag), (np.cos(half_turn), 0, 0, np.sin(half_turn))
        hand = hovering(somewhere(rng), rng.uniform(0.07, 0.13), rng.uniform(-40, 40), rng.uniform(0, 80))
        self.command(joints_for(hand).astype(np.float32))
        self.data.qpos[: self.model.nu] = self.data.ctrl

    def command(self, action: Vector) -> None:
        low, high = self._travel
        self.data.ctrl = low + (action - LOW) / (HIGH - LOW) * (high - low)

    def _player(self, look: Look, rng: np.random.Generator) -> Player:
        return Player(self.things, self.mat, rng, look()["agent_pos"])

    def _thing(self, name: str) -> Thing:
        now, size = self.data.geom(name), self.model.geom(name).size
        if name == "puck":
            return Thing(complex(*now.xpos[:2]), now.xpos[2], 0, 1, 2 * size[0])
        axes = now.xmat.reshape(3, 3)
        along, across = sorted(np.argsort(np.abs(axes[2]))[:2], key=lambda axis: -size[axis])
        heading, symmetry = (
            bearing(complex(*axes[:2, along])),
            90 if size[along] < 1.2 * size[across] else 180,
        )
        return Thing(complex(*now.xpos[:2]), now.xpos[2], heading, symmetry, 2 * size[across])
