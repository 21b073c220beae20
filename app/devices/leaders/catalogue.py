"""The leader arms that are known. To add one, add a `Model`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from worldsim.app.devices.leaders.protocols import Dynamixel, Feetech, Protocol

Point: TypeAlias = tuple[float, float, float]  # metres: x forward, y left, z up
GRIPPER = "gripper"


class Joint(NamedTuple):
    """Axis and link are in the base's frame, with every joint at zero."""

    name: str
    id: int
    axis: Literal["x", "y", "z", "-x", "-y", "-z"]
    link: Point  # from this joint to the next one, or to the tip
    endless: bool = False  # it has no stops, so calibration gives it a whole turn
    pose: float = 0  # degrees, in the pose that calibration asks for
    sign: Literal[1, -1] = 1  # of its angle against the servo's ticks, as the servo leaves the factory


@dataclass(frozen=True)
class Model:
    name: str
    folder: str  # of its calibrations
    protocol: Protocol
    baud: int
    height: float  # of the first joint
    joints: tuple[Joint, ...]
    gripper_id: int
    pose: str  # that calibration asks for
    # Where zero is: the middle of the range; the pose; the quarter turn nearest to that; or mid-encoder.
    zero: Literal["middle", "pose", "quarter", "factory"]
    lerobot_folders: tuple[str, ...] = ()
    shadows: Mapping[str, int] = field(default_factory=dict)  # second servos of a joint, which are not read
    scale: float = 1  # its size against the robot whose links are given

    @property
    def servos(self) -> dict[str, int]:
        return {joint.name: joint.id for joint in self.joints} | {GRIPPER: self.gripper_id}

    def tip(self, angles: Sequence[float]) -> Point:
        point = [0.0, 0.0, 0.0]
        for joint, angle in reversed(list(zip(self.joints, angles, strict=True))):
            point = [a + b for a, b in zip(point, joint.link, strict=True)]
            i, j = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[joint.axis[-1]]
            cos, sin = math.cos(angle), math.sin(-angle if joint.axis[0] == "-" else angle)
            point[i], point[j] = cos * point[i] - sin * point[j], sin * point[i] + cos * point[j]
        return point[0] * self.scale, point[1] * self.scale, (point[2] + self.height) * self.scale


L_POSE = "facing forward, with the upper arm upright, and the forearm and the gripper level"
NOWHERE: Point = (0, 0, 0)

# From so101_new_calib.urdf in TheRobotStudio/SO-ARM100. The SO-100's links are the same to 1 mm.
SO = Model(
    name="SO-100/101",
    folder="so",
    protocol=Feetech(),
    baud=1_000_000,
    height=0.0624,
    joints=(
        Joint("shoulder_pan", 1, "-z", (0.0304, 0, 0.0542)),
        Joint("shoulder_lift", 2, "y", (0.028, 0, 0.11257)),
        Joint("elbow_flex", 3, "y", (0.1349, 0, 0.0052)),
        Joint("wrist_flex", 4, "y", (0.0611, 0, 0)),
        Joint("wrist_roll", 5, "-x", (0.09813, 0, 0), endless=True),  # on the axis: a roll moves no tip
    ),
    gripper_id=6,
    pose=L_POSE,
    zero="middle",
    lerobot_folders=("so_leader", "so101_leader", "so100_leader", "bi_so_leader"),
)
# From the six-joint model in AlexanderKoch-Koch/low_cost_robot; directions as in gym-lowcostrobot.
KOCH = Model(
    name="Koch",
    folder="koch",
    protocol=Dynamixel(),
    baud=1_000_000,
    height=0,
    joints=(
        Joint("shoulder_pan", 1, "-z", (0, 0, 0.055), endless=True),
        Joint("shoulder_lift", 2, "y", (0.0135, 0, 0.108)),
        Joint("elbow_flex", 3, "y", (0.091, 0, 0.0035), sign=-1),
        Joint("wrist_flex", 4, "y", (0.04, 0, 0)),
        Joint("wrist_roll", 5, "x", (0.07, 0, 0), endless=True),
    ),
    gripper_id=6,
    pose=L_POSE,
    zero="pose",
    lerobot_folders=("koch_leader",),
)
# From wx250s.urdf.xacro in Interbotix/interbotix_ros_manipulators.
ALOHA = Model(
    name="ALOHA (WidowX 250)",
    folder="aloha",
    protocol=Dynamixel(),
    baud=1_000_000,
    height=0.072,
    joints=(
        Joint("waist", 1, "z", (0, 0, 0.03865), endless=True),
        Joint("shoulder", 2, "y", (0.04975, 0, 0.25)),
        Joint("elbow", 4, "y", (0.175, 0, 0)),
        Joint("forearm_roll", 6, "x", (0.075, 0, 0), endless=True),
        Joint("wrist_angle", 7, "y", (0.065, 0, 0)),
        Joint("wrist_rotate", 8, "x", (0.093575, 0, 0), endless=True),
    ),
    gripper_id=9,
    pose=L_POSE,
    zero="factory",
    shadows={"shoulder_shadow": 3, "elbow_shadow": 5},
)


def _gello(robot: str, height: float, joints: Sequence[Joint], signs: Sequence[Literal[1, -1]] = ()) -> Model:
    """A small replica of a robot. Poses and signs are those in the README of wuphilipp/gello_software."""
    if signs:
        joints = [joint._replace(sign=sign) for joint, sign in zip(joints, signs, strict=True)]
    return Model(
        name=f"GELLO ({robot})",
        folder=f"gello-{robot.lower().replace(' ', '-')}",
        protocol=Dynamixel(),
        baud=57_600,
        height=height,
        joints=tuple(joint._replace(endless=True) for joint in joints),
        gripper_id=len(joints) + 1,
        pose=f"as the {robot} stands with its joints at {', '.join(f'{j.pose:g}°' for j in joints)}",
        zero="quarter",
        scale=0.5,
    )


# From the robots' own URDFs.
UR5 = (
    Joint("shoulder_pan", 1, "z", NOWHERE),
    Joint("shoulder_lift", 2, "y", (0.425, 0, 0), pose=-90),
    Joint("elbow", 3, "y", (0.39225, 0, 0), pose=90),
    Joint("wrist_1", 4, "y", (0, 0.10915, 0), pose=-90),
    Joint("wrist_2", 5, "-z", (0, 0, -0.09465), pose=-90),
    Joint("wrist_3", 6, "y", (0, 0.0823, 0)),
)
FRANKA = (
    Joint("joint1", 1, "z", NOWHERE),
    Joint("joint2", 2, "y", (0, 0, 0.316)),
    Joint("joint3", 3, "z", (0.0825, 0, 0)),
    Joint("joint4", 4, "-y", (-0.0825, 0, 0.384), pose=-90),
    Joint("joint5", 5, "z", NOWHERE),
    Joint("joint6", 6, "-y", (0.088, 0, 0), pose=90),
    Joint("joint7", 7, "-z", (0, 0, -0.107)),
)
XARM7 = (
    Joint("joint1", 1, "z", NOWHERE),
    Joint("joint2", 2, "y", (0, 0, 0.293)),
    Joint("joint3", 3, "z", (0.0525, 0, 0)),
    Joint("joint4", 4, "-y", (0.0775, 0, -0.3425)),
    Joint("joint5", 5, "-z", NOWHERE),
    Joint("joint6", 6, "y", (0.076, 0, -0.097)),
    Joint("joint7", 7, "-z", NOWHERE),
)

MODELS = {
    model.name: model
    for model in (
        SO,
        KOCH,
        ALOHA,
        _gello("UR5", 0.089159, UR5, (1, 1, -1, 1, 1, 1)),
        _gello("Franka Panda", 0.333, FRANKA, (1, -1, 1, 1, 1, -1, 1)),
        _gello("Franka FR3", 0.333, FRANKA, (1, 1, 1, 1, 1, -1, 1)),
        _gello("xArm7", 0.267, XARM7),
    )
}
