"""From a virtual pad's buttons and fake servos' packets to the episode on the disk."""

import time
from contextlib import ExitStack, closing

import pytest
from fake_servos import DynamixelServos, lerobot_file, until
from toy_worlds import ALOHA_JOINTS, Operator, assert_replays
from virtual_pad import VirtualPad

from worldsim.app.devices import leaders
from worldsim.recorders import Dataset


def after_a_moment(operator, condition):
    """Devices live on the real clock, and the world on the operator's."""

    def tick():
        operator.wait(0.02)
        time.sleep(0.002)
        return condition()

    return until(tick)


def test_a_pad_records_rewinds_and_discards_and_unplugging_it_pauses():
    operator = Operator()
    with closing(operator.session) as session, VirtualPad() as pad:
        session.inputs.look_for()
        after_a_moment(operator, lambda: session.inputs.hardware)
        for ending in ("b", "y", None):
            pad.tap("a")
            after_a_moment(operator, lambda: session.take is not None)
            pad.move(leftx=0.4)
            operator.wait(1.5)
            pad.move(leftx=0)
            length = len(session.take)
            pad.press("x")
            operator.wait(0.3)
            pad.press("x", False)
            assert len(session.take) < length
            if ending:
                pad.tap(ending)
                after_a_moment(operator, lambda: session.take is None)
        pad.unplug()
        after_a_moment(operator, lambda: session.paused)
        length = len(session.take)
        operator.wait(1)
        assert len(session.take) == length
    saved, cut_short = Dataset("takes").all_episodes
    assert (saved.success, cut_short.held) == (True, "recovered")
    assert "gamepad" in saved.origin.driver
    assert_replays(saved)


def test_two_arms_lead_and_no_step_is_recorded_while_one_is_silent(tmp_path):
    ids = dict(zip((*ALOHA_JOINTS, "gripper"), (1, 2, 4, 6, 7, 8, 9), strict=True))
    file, operator = lerobot_file(tmp_path / "aloha.json", ids), Operator("aloha")
    with ExitStack() as stack:
        left, right = (stack.enter_context(DynamixelServos(range(1, 10))) for _ in range(2))
        session = stack.enter_context(operator.session)
        left.positions[1], right.positions[1] = 2048 - 256, 2048 + 512
        for side, servos in (("left", left), ("right", right)):
            session.inputs.plug(leaders.connect("ALOHA (WidowX 250)", servos.port, file, side))
        after_a_moment(operator, lambda: session.handover.engaged or operator.tap("B"))
        operator.tap("Space")
        waists = pytest.approx([-0.3928, 0.7856], abs=1e-3)
        after_a_moment(operator, lambda: operator.state[[0, 7]].tolist() == waists)
        right.tamper = lambda replies: []
        right.settle(6)
        operator.wait(0.2)
        length = len(session.take)
        operator.wait(2)
        assert len(session.take) == length
        right.tamper = lambda replies: replies
        after_a_moment(operator, lambda: len(session.take) > length)
        operator.tap("Space")
    assert_replays(Dataset("takes")[0])
