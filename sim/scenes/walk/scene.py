"""`physics:walk`: a camera that walks through three rooms, which each seed paints anew."""

import numpy as np
from scipy.spatial.transform import Rotation

from worldsim.recorders import Camera, Dimension, Spec
from worldsim.recorders.poses import Numbers, moved
from worldsim.recorders.spec import POSE, TWIST, Lens, Vector
from worldsim.sim.physics.mujoco.cameras import Cameras
from worldsim.sim.physics.mujoco.library import mujoco
from worldsim.sim.physics.scene import Scene
from worldsim.sim.policies import Policy, ScriptedPolicy
from worldsim.sim.scenes.walk import ROBOT_TYPE, watching
from worldsim.sim.scenes.walk.level import CENTRES, EYES, ROOM, Surface, is_clear, surfaces
from worldsim.sim.scenes.walk.paint import COLUMNS, TILE, paint_atlas, place_in_atlas, size_in_atlas
from worldsim.sim.world import View

SIZE, FOCAL = 128, 0.55  # 85° across
BODY = 0.35  # how near the camera comes to a wall
SIDES = float(CENTRES.min() - ROOM / 2), float(CENTRES.max() + ROOM / 2)
SPEC = Spec(
    robot_type=ROBOT_TYPE,
    rate=20,
    cameras=(Camera(name="eye", height=SIZE, width=SIZE, lens=Lens(fx=FOCAL, fy=FOCAL)),),
    state=[
        Dimension(name=name, unit="m" * (len(name) == 1), low=low, high=high)
        for name, (low, high) in zip(POSE, (SIDES, EYES, SIDES, *[(-1, 1)] * 4), strict=True)
    ],
    action=[
        Dimension(name=name, unit="m" if name[0] == "v" else "rad", low=-reach, high=reach)
        for name, reach in zip(TWIST, watching.REACH, strict=True)
    ],
    down=watching.DOWN,
)
# The light is in the paint, so a surface looks the same from everywhere. MuJoCo's cameras look along -z.
LEVEL = """<mujoco>
  <statistic extent="10"/>
  <visual>
    <quality offsamples="4"/><map znear="0.01" zfar="3"/>
    <headlight ambient="1 1 1" diffuse="0 0 0" specular="0 0 0"/>
  </visual>
  <asset>
    <texture name="atlas" type="2d" builtin="flat" width="{side}" height="{side}"/>
    <material name="paint" texture="atlas" specular="0"/>
    <mesh name="level" inertia="shell" vertex="{corners}" texcoord="{texels}" face="{triangles}"/>
  </asset>
  <worldbody>
    <geom type="mesh" mesh="level" material="paint" contype="0" conaffinity="0"/>
    <body mocap="true"><camera name="eye" quat="0 1 0 0" fovy="{degrees}"/></body>
  </worldbody>
</mujoco>"""


class Walk(Scene):
    backend = "mujoco"

    def __init__(self) -> None:
        super().__init__(SPEC)
        self._surfaces = list(surfaces())
        self._model = mujoco.MjModel.from_xml_string(_level(self._surfaces))
        self._data, self._cameras = mujoco.MjData(self._model), Cameras(self._model, self.data_spec.cameras)
        self._paint, self._pose = -1, np.zeros(len(POSE))

    def play(self) -> Policy:
        return ScriptedPolicy(watching.tour_and_play)

    def demonstrator(self) -> Policy:
        return ScriptedPolicy(watching.demonstrator)

    def begin(self) -> None:
        rng, end = self.np_random, CENTRES[:: self.np_random.choice([1, -1])]
        x, z = end[0] + (end[0] - end[1]) * 0.1 + rng.uniform(-0.15, 0.15, 2)
        pose = watching.HORIZON.pose([x, rng.uniform(*EYES), z], rng.uniform(-np.pi, np.pi), 0)
        self.load((int(rng.integers(2**62)), pose))

    def advance(self, action: Vector) -> None:
        pose = moved(self._pose, action)
        place = self._pose[:3:2]
        for axis in np.eye(2, dtype=bool):  # one at a time, to slide along walls
            if is_clear(tried := np.where(axis, pose[:3:2], place), BODY):
                place = tried
        pose[:3:2], pose[1] = place, np.clip(pose[1], *EYES)
        self._pose = pose

    def view(self) -> View:
        self._data.mocap_pos[0] = self._pose[:3]
        self._data.mocap_quat[0] = Rotation.from_quat(self._pose[3:]).as_quat(scalar_first=True)
        mujoco.mj_fwdKinematics(self._model, self._data)
        return View(self._cameras.frames(self._data), self._pose.astype(np.float32))

    def save(self) -> tuple[int, Numbers]:
        return self._paint, self._pose

    def load(self, saved: tuple[int, Numbers]) -> None:
        paint, self._pose = saved
        if paint != self._paint:
            atlas = paint_atlas(self._surfaces, np.random.default_rng(paint))
            self._model.tex_data[:], self._paint = atlas.ravel(), paint
            self._cameras.repaint(0)


def _level(painted: list[Surface]) -> str:
    corners, texels, side = [], [], COLUMNS * TILE
    for number, surface in enumerate(painted):
        for left, top, right, bottom in surface.pieces():
            shares = np.array([(left, top), (left, bottom), (right, bottom), (right, top)])
            corners.append(surface.corner + shares @ [surface.right, surface.down])
            texels.append(place_in_atlas(number) + shares * size_in_atlas(surface))
    triangles = 4 * np.arange(len(corners))[:, None] + [0, 1, 2, 0, 2, 3]
    numbers = {"corners": np.array(corners), "texels": np.array(texels) / side, "triangles": triangles}
    listed = {name: " ".join(map(str, values.ravel().tolist())) for name, values in numbers.items()}
    return LEVEL.format(side=side, degrees=np.degrees(2 * np.arctan(0.5 / FOCAL)), **listed)
