import math
from contextlib import closing

import pytest
from fake_servos import DynamixelServos, FeetechServos, until

from worldsim.app.devices import leaders
from worldsim.recorders import WorldsimError


def advance(guide):
    """On a busy machine the arm may look stale for a moment."""

    def attempt():
        try:
            return [guide.advance()]
        except WorldsimError as error:
            if "not answering" not in str(error):
                raise

    return until(attempt)[0]


def move(servos, positions):
    servos.positions |= {id: position % 4096 for id, position in positions.items()}
    servos.settle(5)


def calibrate(model, servos, pose, swings, opened):
    """Hold `pose`, swing each joint that far to both sides, and leave the gripper at `opened`."""
    with closing(leaders.calibrate(model, servos.port)) as guide:
        assert not servos.written
        advance(guide)
        move(servos, pose)
        advance(guide)
        with pytest.raises(WorldsimError, match=r"Hardly moved.*gripper"):
            advance(guide)
        for side in (1, 0, -1, 0):
            move(servos, {id: pose[id] + side * swing for id, swing in swings.items()})
        assert guide.travel()["gripper"] == swings[max(swings)] * 2 * 360 / 4096
        advance(guide)
        with pytest.raises(WorldsimError, match="half open"):
            advance(guide)
        move(servos, {max(swings): opened})
        path = advance(guide)
    assert (set(servos.torque.values()), servos.written) == ({0}, {servos.TORQUE})
    assert path in leaders.calibrations(model)
    return path


def degrees_and_shares(model, servos, path):
    with leaders.connect(model, servos.port, path) as device:
        arm = until(lambda: device.read().arm)
    return [math.degrees(angle) for angle in arm.angles.values()], list(arm.shares.values())


def test_an_so_arm_whose_travel_crosses_the_wrap():
    pose = {1: 4000, 2: 100, 3: 2000, 4: 3000, 5: 3900, 6: 50}
    with FeetechServos() as servos:
        servos.offsets[2] = -700
        path = calibrate("SO-100/101", servos, pose, {1: 1024, 2: 1024, 3: 1024, 4: 1024, 6: 400}, 450)
        servos.positions |= {1: (4000 + 512) % 4096, 2: (100 - 512) % 4096, 5: (3900 + 1024) % 4096}
        degrees, shares = degrees_and_shares("SO-100/101", servos, path)
    assert degrees[:5] == pytest.approx([45, -45, 0, 0, 90], abs=0.1)
    assert shares == pytest.approx([0.75, 0.25, 0.5, 0.5, 0.75, 1], abs=1e-3)


@pytest.mark.parametrize("reversed_in_servo", [0, 1])
def test_a_koch_elbow_ends_up_as_lerobot_turns_it(reversed_in_servo):
    pose = dict.fromkeys(range(1, 7), 2000)
    with DynamixelServos() as servos:
        servos.drive_modes[3] = reversed_in_servo
        path = calibrate("Koch", servos, pose, {2: 1024, 3: 1024, 4: 1024, 6: 300}, 2300)
        servos.positions[3] = 2512 if reversed_in_servo else 1488
        degrees, shares = degrees_and_shares("Koch", servos, path)
    assert (degrees[2], shares[2]) == pytest.approx((45, 0.75))


def test_an_aloha_keeps_its_factory_zero_and_its_shadows_go_limp_too():
    pose = {1: 2100, 2: 1990, 4: 2048, 6: 2048, 7: 2048, 8: 2048, 9: 2000}
    with DynamixelServos(range(1, 10)) as servos:
        servos.drive_modes[7] = 1
        path = calibrate("ALOHA (WidowX 250)", servos, pose, {2: 900, 4: 900, 7: 900, 9: 250}, 2250)
        servos.positions |= {1: 3072, 2: 1536, 7: 2560}
        degrees, shares = degrees_and_shares("ALOHA (WidowX 250)", servos, path)
    assert (degrees[:6], shares[6]) == (pytest.approx([90, -45, 0, 0, 45, 0]), 1)


def test_a_gello_held_roughly_gives_the_robots_angles_after_a_power_cycle():
    robot, signs, quarters = [0, -90, 90, -90, -90, 0], [1, 1, -1, 1, 1, 1], [0, 3, 1, 1, 0, 3]
    exact = {id: 1024 * (quarters[id - 1] + signs[id - 1] * robot[id - 1] // 90) for id in range(1, 7)}
    with DynamixelServos(range(1, 8)) as servos:
        rough = {id: position + 100 for id, position in exact.items()} | {7: 3000}
        path = calibrate("GELLO (UR5)", servos, rough, {7: 220}, 2780)  # this trigger opens downwards
        servos.positions |= {id: (position - 256) % 4096 for id, position in exact.items()}
        degrees, shares = degrees_and_shares("GELLO (UR5)", servos, path)
    assert degrees[:6] == pytest.approx(
        [angle - 22.5 * sign for angle, sign in zip(robot, signs, strict=True)]
    )
    assert shares[6] == 1


def test_an_arm_unplugged_midway_writes_no_file():
    with FeetechServos() as servos, closing(leaders.calibrate("SO-100/101", servos.port)) as guide:
        advance(guide)
        advance(guide)
        servos.unplug()
        with pytest.raises(WorldsimError, match=r"not answering|Hardly"):
            guide.advance()
    assert not [path for path in leaders.calibrations("SO-100/101") if "lerobot" not in str(path)]
