import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from worldsim.app.devices.leaders.catalogue import MODELS

Q = np.pi / 2
# Joint origins (x, y, z, roll, pitch, yaw) as the makers give them, every joint about z, and then the tip.
SO101 = [
    (0, 0, 0.0624, 2 * Q, 0, 2 * Q),
    (-0.0303992, -0.0182778, -0.0542, -Q, -Q, 0),
    (-0.11257, -0.028, 0, 0, 0, Q),
    (-0.1349, 0.0052, 0, 0, 0, -Q),
    (0, -0.0611, 0.0181, Q, 0, 2 * Q),
    (0, 0, -0.0981274, 0, 0, 0),
]
UR5 = [
    (0, 0, 0.089159, 0, 0, 2 * Q),
    (0, 0, 0, Q, 0, 0),
    (-0.425, 0, 0, 0, 0, 0),
    (-0.39225, 0, 0.10915, 0, 0, 0),
    (0, -0.09465, 0, Q, 0, 0),
    (0, 0.0823, 0, -Q, 0, 0),
    (0, 0, 0, 0, 0, 0),
]
FRANKA = [
    (0, 0, 0.333, 0, 0, 0),
    (0, 0, 0, -Q, 0, 0),
    (0, -0.316, 0, Q, 0, 0),
    (0.0825, 0, 0, Q, 0, 0),
    (-0.0825, 0.384, 0, -Q, 0, 0),
    (0, 0, 0, Q, 0, 0),
    (0.088, 0, 0, Q, 0, 0),
    (0, 0, 0.107, 0, 0, 0),
]
XARM7 = [
    (0, 0, 0.267, 0, 0, 0),
    (0, 0, 0, -Q, 0, 0),
    (0, -0.293, 0, Q, 0, 0),
    (0.0525, 0, 0, Q, 0, 0),
    (0.0775, -0.3425, 0, Q, 0, 0),
    (0, 0, 0, Q, 0, 0),
    (0.076, 0.097, 0, -Q, 0, 0),
    (0, 0, 0, 0, 0, 0),
]


@pytest.mark.parametrize(
    ("name", "origins"),
    [("SO-100/101", SO101), ("GELLO (UR5)", UR5), ("GELLO (Franka FR3)", FRANKA), ("GELLO (xArm7)", XARM7)],
)
def test_the_tip_agrees_with_the_makers_frames(name, origins):
    model = MODELS[name]
    for angles in np.random.default_rng(0).uniform(-3, 3, (20, len(model.joints))):
        place, turn = np.zeros(3), Rotation.identity()
        for origin, angle in zip(origins, [*angles, 0], strict=True):
            place += turn.apply(origin[:3])
            turn *= Rotation.from_euler("xyz", origin[3:]) * Rotation.from_rotvec([0, 0, angle])
        assert model.tip(angles) == pytest.approx(place * model.scale, abs=3e-4)


def test_a_widowx_at_home_and_with_its_joints_turned():
    tip = MODELS["ALOHA (WidowX 250)"].tip
    assert tip([0] * 6) == pytest.approx((0.458325, 0, 0.36065))
    assert tip([Q, 0, 0, 0, 0, 1]) == pytest.approx((0, 0.458325, 0.36065))
    assert tip([0, 0, -Q, 0, 0, 0]) == pytest.approx((0.04975, 0, 0.36065 + 0.408575))
    assert tip([0, 0, 0, Q, Q, 0]) == pytest.approx((0.29975, 0.158575, 0.36065))
