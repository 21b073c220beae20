import threading
from contextlib import closing
from functools import partial
from itertools import groupby

import numpy as np
import pytest
import toy_worlds
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from toy_worlds import SO_JOINTS, Gadget, Operator, assert_replays

from worldsim.app.devices.device import Arm
from worldsim.app.teleop.session import Session
from worldsim.recorders import Dataset


class Creeper:
    """Chunks of five steps to the right, from wherever it is asked."""

    def __init__(self):
        self.resets, self.broken, self.free = 0, False, threading.Event()
        self.free.set()

    def reset(self):
        self.resets += 1

    def __call__(self, observation):
        self.free.wait(30)
        return observation["agent_pos"] + np.arange(1, 6)[:, None] * [np.nan if self.broken else 0.25, 0]


def with_policy(policy, dataset="takes", world="plane", **link):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(toy_worlds, "Session", partial(Session, policy=policy))
        return Operator(world, dataset, **link)


@pytest.fixture
def operator():
    made = with_policy(policy := Creeper())
    made.policy = policy
    with closing(made.session):
        made.settle(lambda: len(made.session.player.run))
        yield made
        policy.free.set()


def spells(episode):
    return [driver for driver, _ in groupby(episode.drivers())]


def assert_the_policy_chose_its_steps(episode):
    """From the state that the step began in, and so never from a chunk that a takeover outdated."""
    strides = episode.read("action") - episode.read("state")
    own = (np.array(episode.drivers()) == "policy Creeper") & (episode.read("state")[:, 0] < 99)
    assert np.allclose(strides[own], [0.25, 0], atol=1e-4)


def test_the_operator_rewinds_takes_over_and_hands_back(operator):
    session = operator.session
    operator.tap("Space")
    operator.wait(3)
    operator.hold("Backspace", 0.8)
    kept = len(session.take)
    operator.wait(2)
    assert 5 < kept == len(session.take) < 25  # the world waits for the operator
    operator.hold("S", 0.6)
    operator.tap("B")
    operator.wait(1)
    operator.hold("A", 0.3)  # moving takes over too
    operator.tap("Enter")
    [episode] = Dataset("takes")
    assert spells(episode) == ["policy Creeper", "keyboard"] * 2 and operator.policy.resets == 2
    assert episode.drivers().index("keyboard") == kept
    assert np.abs(np.diff(episode.read("action"), axis=0)).max() <= 3.001
    assert_the_policy_chose_its_steps(episode)
    assert_replays(episode)


def test_a_stalled_policy_holds_up_neither_the_operator_nor_the_take(operator):
    operator.tap("Space")
    operator.policy.free.clear()
    operator.wait(1.4)
    assert operator.session.policy_is_slow and len(operator.session.take) < 5
    operator.hold("W", 0.5)
    operator.policy.free.set()
    operator.tap("B")
    operator.wait(1)
    operator.tap("Space")
    [episode] = Dataset("takes")
    assert spells(episode)[-2:] == ["keyboard", "policy Creeper"]
    assert_the_policy_chose_its_steps(episode)


def test_a_fault_stops_the_policy_and_keeps_the_take(operator):
    session = operator.session
    operator.tap("Space")
    operator.policy.broken = True
    operator.wait(1)
    assert "NaN" in session.notice.text and not session.running and not session.player.failure
    operator.hold("W", 0.3)
    operator.tap("Space")
    assert spells(Dataset("takes")[0]) == ["policy Creeper", "keyboard"]


def test_each_new_start_is_recorded_from_its_first_step_if_asked(operator):
    operator.session.preferences.change(record_on_move=True)
    operator.tap("R")
    operator.settle(lambda: operator.session.take is not None)
    operator.session.look_away()  # a policy makes no idle steps, so the take goes on
    operator.wait(1)
    operator.tap("Space")
    operator.wait(1)
    [episode] = Dataset("takes").all_episodes
    assert len(episode) >= 9 and not len(episode.lead_in()) and operator.session.take is None


def test_the_clutch_passes_the_world_between_a_policy_and_a_leader_arm():
    operator, joints = (
        with_policy(lambda seen: seen["agent_pos"] + 0.5, world="so101"),
        (*SO_JOINTS, "gripper"),
    )
    with closing(operator.session):
        leader = Arm(dict.fromkeys(joints, -0.5), dict.fromkeys(joints, 0.5))
        operator.session.inputs.plug(Gadget("leader", arm=leader))
        for key in ("Space", "B", "B"):
            operator.tap(key)
            operator.wait(1)
        operator.tap("Space")
    [episode] = Dataset("takes")
    assert spells(episode) == ["policy <lambda>", "leader", "policy <lambda>"]
    assert -6 < np.diff(episode.read("action")[:, 0]).min() < 0  # it glides to the leader's pose


KEYS = ["Space", "Space", "B", "B", "Backspace", "W", "S", "R", "T", "P", "Enter"]


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from(KEYS), st.integers(0, 20)), min_size=20, max_size=40), st.booleans()
)
def test_no_sequence_of_handovers_spoils_an_episode(tmp_path_factory, moves, laggy):
    folder = tmp_path_factory.mktemp("takes")
    operator = with_policy(Creeper(), folder, delay=0.8 * laggy)
    with closing(operator.session):
        operator.tap("Space")
        operator.wait(2)
        operator.tap("Space")
        for key, ticks in moves:
            operator.hold(key, ticks / 50 + 0.02)
            operator.settle()
            operator.wait(ticks % 7 / 25)
    for episode in Dataset(folder).all_episodes:
        assert_replays(episode)
        assert_the_policy_chose_its_steps(episode)
