import json
import math
import random
import time
from collections import deque

import pytest
from fake_servos import DynamixelServos, FeetechServos, lerobot_file, until

from worldsim.app.devices import leaders
from worldsim.app.devices.leaders import tracker
from worldsim.recorders import WorldsimError

SO, KOCH = "SO-100/101", "Koch"


@pytest.fixture(params=[(SO, FeetechServos), (KOCH, DynamixelServos)], ids=["feetech", "dynamixel"])
def rig(request):
    model, kind = request.param
    with kind() as servos:
        servos.connect = lambda path, **options: leaders.connect(model, servos.port, path, **options)
        yield servos


@pytest.fixture
def file(tmp_path):
    return lerobot_file(tmp_path / "arm.json")


@pytest.fixture
def device(rig, file):
    with rig.connect(file) as device:
        yield device


def ticks(arm, joint="shoulder_pan"):
    return round(math.degrees(arm.angles[joint]) * 4095 / 360 + (2047.5 if joint == "wrist_roll" else 2048))


def arrives(device, position, joint="shoulder_pan"):
    return until(lambda: (arm := device.read().arm) and ticks(arm, joint) == position and arm)


def test_readings_are_lerobots_and_only_the_torque_is_written(rig, tmp_path):
    rig.offsets[1], rig.positions[1], rig.positions[3], rig.positions[6] = -1234, 2548, 1548, 3300
    rig.drive_modes[3] = 1
    changes = {"shoulder_pan": {"homing_offset": -1234}, "elbow_flex": {"drive_mode": 1}}
    with rig.connect(lerobot_file(tmp_path / "arm.json", **changes), side="left") as device:
        arm = arrives(device, 2548)
    assert math.degrees(arm.angles["shoulder_pan"]) == pytest.approx(500 * 360 / 4095)
    assert math.degrees(arm.angles["elbow_flex"]) == pytest.approx(-500 * 360 / 4095)
    reversed_by_us = isinstance(rig, FeetechServos)
    assert (arm.shares["shoulder_pan"], arm.shares["gripper"]) == (0.75, 1)
    assert arm.shares["elbow_flex"] == (0.75 if reversed_by_us else 0.25)
    assert arm.side == "left"
    assert arm.tip[0] > 0 > arm.tip[1]  # more ticks turn these arms to the right
    assert (set(rig.torque.values()), rig.written) == ({0}, {rig.TORQUE})
    assert device.read().health == "lost"


def test_a_roll_counts_on_across_the_wrap(rig, file, monkeypatch):
    monkeypatch.setattr(tracker, "STALE_SECONDS", 60)  # a gap would forget the whole turns
    with rig.connect(file) as device:
        for position in [*range(2048, 4700, 256), *range(4608, -600, -256)]:
            rig.positions[5] = position % 4096
            arrives(device, position, "wrist_roll")


def test_whole_turns_that_a_servo_remembers_are_dropped(rig, file):
    rig.positions[1] = 2100 - 2 * 4096
    rig.positions[2] = -131073 if isinstance(rig, DynamixelServos) else 2048  # FF FF FD FF, which is stuffed
    with rig.connect(file) as device:
        arrives(device, 2100)


def test_split_corrupt_and_missing_replies_never_give_a_wrong_position(rig, device):
    rng = random.Random(0)

    def tamper(replies):
        data, harm = bytearray(b"".join(replies)), rng.randrange(8)
        if harm == 0:
            data[rng.randrange(len(data))] ^= rng.randrange(1, 256)
        elif harm == 1:
            del data[rng.randrange(len(data)) :]
        cut = rng.randrange(len(data) + 1)
        yield b"\xff\xff\x01" * (harm == 2) + data[:cut]
        time.sleep(0.001)
        yield data[cut:]

    rig.tamper, seen = tamper, set()
    for position in range(2048, 2058):
        rig.positions[1] = position
        while (position, 2048) not in seen:
            arm = until(lambda: device.read().arm)
            seen.add((ticks(arm), ticks(arm, "gripper")))
            time.sleep(0.001)
    assert seen == {(position, 2048) for position in range(2048, 2058)}


@pytest.mark.parametrize("lag", [1, 2, 3, 5])
def test_replies_that_are_some_requests_late_are_never_taken_for_fresh(rig, device, lag):
    held = deque([[]] * lag)

    def behind(replies):
        held.append(replies)
        return held.popleft()

    rig.tamper = behind
    until(lambda: device.read().health == "stale")
    rig.positions[1] = 2100
    count = len(rig.requests)
    while len(rig.requests) < count + 16:
        assert device.read().arm is None
        time.sleep(0.002)
    rig.tamper = lambda replies: replies
    assert ticks(until(lambda: device.read().arm)) == 2100


@pytest.mark.parametrize("harm", ["silence", "one silent", "zeros", "one zero", "sensor fault"])
def test_a_failing_arm_is_stale_and_comes_back(rig, device, harm):
    if harm == "silence":
        rig.tamper = lambda replies: []
    elif harm == "one silent":
        del rig.positions[4]
    elif harm == "sensor fault":
        rig.faults[2] = 2
    else:
        rig.positions |= dict.fromkeys(rig.positions if harm == "zeros" else [1], 0)
    while (reading := device.read()).health == "fresh":
        assert ticks(reading.arm) == 2048
        time.sleep(0.002)
    rig.settle()
    assert (device.read().health, device.read().arm) == ("stale", None)
    rig.tamper, rig.faults[2] = lambda replies: replies, 0
    rig.positions = dict.fromkeys(range(1, 7), 3000)
    arrives(device, 3000)


def test_a_servo_that_says_zero_from_the_start_is_not_believed(rig, file):
    rig.positions[2] = 0
    with pytest.raises(WorldsimError, match="no believable positions"):
        rig.connect(file)


def test_a_gap_that_nobody_saw_is_still_told(rig, device):
    rig.tamper = lambda replies: []
    rig.settle(5)
    rig.tamper = lambda replies: replies
    rig.settle(6)
    assert device.read().health == "stale"
    arrives(device, 2048)


def test_a_low_voltage_warning_does_not_stop_the_arm(rig, device):
    rig.faults[1], rig.positions[1] = 1 if isinstance(rig, FeetechServos) else 0x80, 2100
    arrives(device, 2100)


def test_an_unplugged_arm_is_lost(rig, device):
    rig.unplug()
    until(lambda: device.read().health == "lost")


def test_another_arms_file_is_refused_before_the_torque_goes(rig, file):
    rig.offsets[3] = 77
    with pytest.raises(WorldsimError, match="elbow_flex has homing_offset 77, and the file says 0"):
        rig.connect(file)
    assert not rig.written
    rig.offsets[3] = 0
    rig.connect(file).close()  # the port was let go


def test_bad_ports_and_servos_are_named(rig, file, tmp_path):
    with pytest.raises(WorldsimError, match="no such port"):
        leaders.connect(SO, str(tmp_path / "ttyACM9"), file)
    with pytest.raises(WorldsimError, match="SO-100/101, Koch"):
        leaders.connect("SO-102", rig.port, file)
    with rig.connect(file), pytest.raises(WorldsimError, match="in use"):
        rig.connect(file)
    with pytest.raises(WorldsimError, match="No servo answers"):
        leaders.connect(KOCH if isinstance(rig, FeetechServos) else SO, rig.port, file)
    del rig.positions[4]
    with pytest.raises(WorldsimError, match=r"wrist_flex \(id 4\)"):
        rig.connect(file)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda joints: [joints], "dictionary"),
        (lambda joints: {"homing_offset": [0] * 6, "calib_mode": ["DEGREE"] * 6}, "before June 2025"),
        (lambda joints: {"waist": joints["gripper"]}, "lacks shoulder_pan"),
        (lambda joints: joints | {"gripper": joints["gripper"] | {"range_max": 1048}}, "gripper.*not moved"),
        (lambda joints: joints | {"gripper": joints["gripper"] | {"id": 1}}, "same id"),
        (lambda joints: joints | {"gripper": joints["gripper"] | {"range_max": 10**400}}, "range_max"),
    ],
)
def test_a_bad_file_is_named_before_the_port_is_opened(file, change, cause):
    file.write_text(json.dumps(change(json.loads(file.read_text()))))
    with pytest.raises(WorldsimError, match=cause):
        leaders.connect(SO, "no port", file)


def test_lerobots_files_are_found_where_it_keeps_them(tmp_path, monkeypatch):
    monkeypatch.delenv("HF_LEROBOT_CALIBRATION", raising=False)
    monkeypatch.delenv("HF_LEROBOT_HOME", raising=False)
    for variable, below in [
        ("HF_HOME", "lerobot/calibration"),
        ("HF_LEROBOT_HOME", "calibration"),
        ("HF_LEROBOT_CALIBRATION", ""),
    ]:
        monkeypatch.setenv(variable, str(tmp_path / variable))
        root = tmp_path / variable / below / "teleoperators"
        files = {lerobot_file(root / folder / "mine.json") for folder in ("so_leader", "so101_leader")}
        koch = lerobot_file(root / "koch_leader" / "mine.json")
        assert (set(leaders.calibrations(SO)), leaders.calibrations(KOCH)) == (files, [koch])
