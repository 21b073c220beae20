import numpy as np
import pytest
from toy_worlds import ALOHA_JOINTS, SO_JOINTS, WORLDS, Gadget, so101

from worldsim.app.devices.device import Arm, Reading
from worldsim.app.devices.keyboard import place
from worldsim.app.settings import Preferences
from worldsim.app.teleop.bindings import COMMANDS, CONTROLS, DEFAULT_BINDINGS, rebound, unbound
from worldsim.app.teleop.level import STEEPEST
from worldsim.recorders import WorldsimError
from worldsim.recorders.poses import matrices
from worldsim.sim.scenes.walk.scene import Walk


def moved(operator, act):
    """The dimensions that `act` changes, each with its direction."""
    before = operator.state
    act()
    operator.wait(0.3)
    names = [dimension.name for dimension in operator.session.player.opened.spec.action]
    return {
        name: int(np.sign(change))
        for name, change in zip(names, operator.state - before, strict=True)
        if change
    }


def arm(joints, angle=0.0, share=0.5, grip=0.5, **rest):
    angles, shares = dict.fromkeys(joints, angle), dict.fromkeys(joints, share)
    return Arm(angles | {"gripper": 0.0}, shares | {"gripper": grip}, **rest)


@pytest.mark.parametrize(
    "platform, codes",
    [("linux", (25, 38, 39, 40)), ("win32", (17, 30, 31, 32)), ("darwin", (13, 0, 1, 2))],
)
def test_wasd_is_found_by_place_on_each_platform(platform, codes):
    assert [place(code, code, platform) for code in codes] == list("WASD")


@pytest.mark.parametrize(
    "world, key, expected",
    [
        ("plane", "W", {"y": -1}),  # up the picture
        ("plane", "L", {"x": 1}),
        ("plane", "Q", {}),
        ("pair", "A", {"x1": -1}),
        ("pair", "K", {"y2": 1}),
        ("crane", "W", {"y": 1}),
        ("crane", "Q", {"z": 1}),
        ("crane", "J", {"yaw": -1}),
        ("crane", "C", {"gripper": -1}),
    ],
)
def test_a_tap_shorter_than_a_step_moves_what_the_spec_says(operate, world, key, expected):
    operator = operate(world)
    assert moved(operator, lambda: operator.tap(key)) == expected


def test_a_tap_counts_while_a_slow_world_is_busy(operate):
    operator = operate()
    operator.tap("Space")
    operator.session.player.link.delay = 1
    operator.wait(1)
    operator.tap("D")
    operator.wait(1)
    operator.session.player.link.delay = 0
    assert moved(operator, lambda: None) == {"x": 1}


def test_every_one_of_fourteen_joints_has_a_key(operate):
    operator, reached = operate("aloha"), []
    for keys in ("DWQLIUVM", "DWQLIU"):
        for key in keys:
            reached += moved(operator, lambda key=key: operator.tap(key))
        operator.tap("G")
    assert sorted(reached) == sorted(dimension.name for dimension in WORLDS["aloha"].spec.action)


def test_a_stick_is_analogue_and_speeds_are_settings(operate):
    operator, pad = operate(), Gadget(axes={"x": 0.5})
    operator.session.inputs.plug(pad)
    for speed in (1, 2):
        operator.session.preferences.change(stick_speed=speed)
        operator.wait(0.5)
        before, last = operator.session.player.run.actions[-2:]
        assert last[0] - before[0] == pytest.approx(1.5 * speed, rel=0.01)


def test_the_mouse_drags_the_nearest_effector_without_a_jump(operate):
    operator = operate("pair")
    operator.hold("A L", 1)
    operator.wait(0.3)
    first, mouse = operator.state[:2], operator.session.inputs.mouse
    mouse.hold(13, 8, 16)
    operator.wait(0.1)
    mouse.hold(1.6, 16, 16)  # past the other one, and let go at once
    mouse.release()
    operator.wait(2)
    assert operator.state == pytest.approx([*first, 10, 100])
    assert np.abs(np.diff(operator.session.player.run.actions, axis=0)).max() <= 8.001


def test_losing_the_focus_stops_keys_and_mouse(operate):
    operator = operate()
    operator.keyboard.press("W")
    operator.wait(0.2)
    operator.session.inputs.mouse.hold(0, 0, 16)
    operator.wait(0.1)
    operator.session.stop_motion()
    operator.wait(0.2)
    assert moved(operator, lambda: None) == {}


def test_a_camera_walks_by_keys_looks_by_mouse_and_stops_when_let_go(operate):
    operator = operate("camera")
    operator.hold("W", 0.5)
    assert operator.state.tolist() == pytest.approx([0, 0, 0.2, 0, 0, 0])
    operator.wait(0.3)
    actions, mouse = operator.session.player.run.actions, operator.session.inputs.mouse
    before = len(actions)
    for x, y in ((8, 8), (9, 8), (10, 7)):
        mouse.hold(x, y, 16)
        operator.wait(0.06)
    operator.wait(0.3)
    assert np.sum(actions[before:], axis=0) == pytest.approx([0, 0, 0, 0.1, 0.2, 0])
    assert not operator.state.any()


@pytest.mark.parametrize(
    "unit, reach, chosen, expected",
    [("deg", 120, None, 57.296), ("rad", 3, None, 1), ("", 3, None, 1), ("", 100, "±100", 60)],
)
def test_a_leader_gives_joints_by_name_in_the_worlds_unit(
    operate, monkeypatch, unit, reach, chosen, expected
):
    monkeypatch.setitem(WORLDS, "arm", so101(unit, reach))
    operator = operate("arm")
    operator.session.preferences.change(joint_unit=chosen)
    operator.session.inputs.plug(Gadget(arm=arm(SO_JOINTS[::-1], angle=1, share=0.8, grip=0.9)))
    assert moved(operator, lambda: None) == {}  # until the clutch is in
    operator.tap("B")
    operator.wait(3)
    assert operator.state == pytest.approx([expected] * 5 + [90], abs=0.01)
    actions = np.array([[0] * 6, *operator.session.player.run.actions])[:, :5]
    assert np.abs(np.diff(actions, axis=0)).max() <= 0.025 * 2 * reach


@pytest.mark.parametrize(
    "world, joints, message",
    [
        (so101("", 100), SO_JOINTS, "does not say its joints' unit"),
        (so101("rad", 100), SO_JOINTS, "cannot be radians"),
        (so101("ticks", 4096), SO_JOINTS, "not ticks"),
        (so101("deg", 100), ALOHA_JOINTS, "no joint 'shoulder_pan.pos'"),
        (WORLDS["camera"], SO_JOINTS, "driven by speeds"),
    ],
)
def test_a_leader_that_does_not_fit_is_refused(operate, monkeypatch, world, joints, message):
    monkeypatch.setitem(WORLDS, "arm", world)
    operator = operate("arm")
    operator.session.inputs.plug(Gadget(arm=arm(joints, angle=1)))
    assert moved(operator, lambda: operator.tap("B")) == {}
    assert message in operator.session.notice.text and not operator.session.handover.engaged


def test_two_leaders_drive_their_own_sides_and_losing_one_lets_the_clutch_out(operate):
    operator = operate("aloha")
    right = Gadget("right arm", arm=arm(ALOHA_JOINTS, angle=0.5, side="right"))
    operator.session.inputs.plug(right)
    operator.session.inputs.plug(Gadget("left arm", arm=arm(ALOHA_JOINTS, angle=-0.5, side="left")))
    operator.tap("B")
    operator.wait(1)
    assert operator.state == pytest.approx([-0.5] * 6 + [0.5] * 8)
    right.reading = Reading(health="lost")
    assert moved(operator, lambda: None) == {} and not operator.session.handover.engaged


def test_a_position_world_follows_the_tip_from_where_the_clutch_went_in(operate):
    operator, leader = operate(), Gadget(arm=arm(SO_JOINTS, tip=(0.3, 0.1, 0.1)))
    operator.session.inputs.plug(leader)

    def move_to(*tip):
        leader.reading = Reading(arm=arm(SO_JOINTS, tip=tip))
        operator.wait(0.5)

    assert moved(operator, lambda: operator.tap("B")) == {}
    move_to(0.35, 0.075, 0.1)  # forward and right
    assert operator.state == pytest.approx([60, 30])
    leader.reading = Reading(health="stale")
    operator.wait(0.5)
    move_to(0.1, 0, 0)
    operator.tap("B")
    move_to(0.2, 0.2, 0)
    operator.tap("B")
    operator.wait(0.5)
    assert operator.state == pytest.approx([60, 30])


def test_bindings_are_remembered_and_a_clash_is_refused(operate):
    assert set(DEFAULT_BINDINGS.values()) == CONTROLS.keys() > COMMANDS.keys()
    with pytest.raises(WorldsimError, match="already used for “Forward”"):
        rebound(DEFAULT_BINDINGS, "record", "key:W")
    preferences = Preferences()
    preferences.change(bindings=rebound(unbound(DEFAULT_BINDINGS, "y+", "key"), "x+", "key:W"))
    preferences.close()
    operator = operate()
    assert moved(operator, lambda: operator.tap("W")) == {"x": 1}
    assert moved(operator, lambda: operator.tap("D")) == {}


def test_damaged_settings_are_named_and_left_alone(operate, home):
    home.mkdir()
    (home / "settings.json").write_text('{"key_speed": 99}')
    operator = operate()
    operator.session.close()
    assert "key_speed" in operator.session.notice.text
    assert (home / "settings.json").read_text() == '{"key_speed": 99}'


def test_a_posed_camera_walks_over_level_ground_however_it_looks(operate, monkeypatch):
    monkeypatch.setattr("toy_worlds.Toy", lambda name: Walk())
    operator = operate("walk")
    start, mouse = operator.state, operator.session.inputs.mouse
    for x, y in ((60, 90), (70, 60), (100, 20), (0, -400), (30, -900)):
        mouse.hold(x, y, 128)
        operator.wait(0.11)
    mouse.release()
    operator.hold("I", 1)
    operator.hold("L", 0.3)
    operator.hold("U", 0.2)
    operator.hold("W", 0.4)
    operator.wait(0.2)
    (right, _, forward), way = matrices(operator.state)[:3, :3].T, operator.state[:3] - start[:3]
    assert abs(right[1]) < 1e-4 and forward[1] == pytest.approx(-np.sin(STEEPEST), abs=1e-3)
    assert way == pytest.approx(0.64 * np.cross(right, [0, 1, 0]), abs=0.1) and abs(way[1]) < 1e-4
