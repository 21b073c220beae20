import errno
import os
import shutil
import signal

import numpy as np
import pytest
from toy_worlds import Gadget, Toy, assert_replays, start_toy

from worldsim.app.devices.device import Reading
from worldsim.app.teleop import run
from worldsim.app.teleop.session import Session
from worldsim.app.teleop.worker import Reset, Stage, Step
from worldsim.recorders import Dataset
from worldsim.recorders.journal import Journal


def test_space_saves_enter_marks_a_success_and_escape_discards(operate):
    operator = operate()
    for ending in ("Space", "Esc", "Enter"):
        operator.tap("Space")
        operator.hold("A", 0.4)
        operator.tap(ending)
    dataset = Dataset("takes")
    assert [episode.success for episode in dataset] == [None, True]
    assert operator.session.shelf.count == 2
    assert (dataset[0].task, dataset[0].origin.driver) == ("Move.", "keyboard")
    for episode in dataset:
        assert_replays(episode)


def test_looking_around_makes_no_dataset_and_an_empty_take_no_episode(operate, home):
    operator = operate()
    operator.hold("D", 0.3)
    assert not (home / "datasets").exists()
    operator.tap("P")
    operator.session.command("record")
    operator.session.command("record")
    operator.settle()
    assert operator.session.take is None and not operator.session.shelf.episodes


@pytest.mark.parametrize("picture_bytes", [run.PICTURE_BYTES, 1], ids=["remembered", "redrawn"])
def test_a_rewound_take_is_one_seamless_run(operate, monkeypatch, picture_bytes):
    monkeypatch.setattr(run, "PICTURE_BYTES", picture_bytes)
    operator = operate()
    operator.hold("W", 0.3)
    operator.tap("Space")
    operator.hold("D", 1)
    operator.wait(9)
    before = len(operator.session.take)
    operator.hold("Backspace", 2.5)
    assert 0 < len(operator.session.take) < before - 50
    operator.hold("S", 0.6)
    operator.tap("Space")
    episode = Dataset("takes")[0]
    assert_replays(episode)
    assert np.abs(np.diff(episode.read("action"), axis=0)).max() <= 3.001


def test_a_rewind_stops_at_the_start_of_the_take_and_a_retry_returns_there(operate):
    operator = operate()
    operator.hold("W", 0.5)
    operator.wait(3)
    start = operator.session.player.run.shown
    operator.tap("Space")
    operator.hold("D", 0.6)
    operator.keyboard.press("Backspace")
    operator.wait(3)
    assert len(operator.session.take) == 0 and operator.session.player.run.shown is start
    operator.hold("A", 0)
    operator.hold("A", 0.6)
    operator.tap("T")
    assert operator.session.take is None and operator.session.player.run.shown is start
    assert not Dataset("takes").all_episodes


def test_a_long_run_keeps_few_snapshots_and_can_go_back_anywhere():
    stage, action = Stage(Toy("plane")), np.float32([40, 40])
    stage.answer(Reset(0))
    frames = [stage.answer(Step(at, action)).moment.observation["pixels"] for at in range(3000)]
    assert len(stage._snapshots) < 160
    for at in (2999, 2950, 1001, 3, 0):
        assert np.array_equal(stage.answer(Step(at, action)).moment.observation["pixels"], frames[at])


def test_a_retry_after_a_long_take_replays_nothing(operate, monkeypatch):
    monkeypatch.setattr(run, "PICTURE_BYTES", 1)
    operator, starts = operate(), []
    stage = operator.session.player.link.stage
    for ending in ("Space", "T"):
        operator.hold("W", 0.3)
        operator.tap("Space")
        starts.append(operator.session.take.first)
        operator.wait(14)
        operator.tap(ending)
    assert len(operator.session.player.run) == starts[1] and operator.session.player.free
    assert starts[1] % 4 and starts[1] in stage._snapshots and starts[0] not in stage._snapshots


def test_slow_motion_and_a_slow_world_change_the_pace_but_not_the_data(operate):
    strides = []
    for name, slow, delay in (("usual", False, 0), ("slowed", True, 0), ("laden", False, 0.95)):
        operator = operate("plane", name, delay=delay)
        operator.session.slow = slow
        operator.tap("Space")
        operator.keyboard.press("A")
        began = operator.now
        while len(operator.session.take) < 10:
            operator.wait(0.02)
        operator.tap("Space")
        strides.append(np.diff(Dataset(name)[0].read("action")[2:, 0]))
        assert (operator.now - began > 1.6) == (name != "usual")
    assert np.allclose(strides, -3, atol=0.01)


def test_a_pause_records_nothing_and_the_world_rests_between_takes(operate):
    operator = operate()
    operator.hold("D", 0.3)
    operator.wait(3)
    steps = len(operator.session.player.run)
    operator.wait(3)
    assert len(operator.session.player.run) == steps
    assert operator.session.pace.measured == pytest.approx(10, rel=0.05)
    operator.tap("Space")
    operator.tap("P")
    length, target = len(operator.session.take), operator.session.steering.target.copy()
    operator.hold("D", 1)
    assert len(operator.session.take) == length and np.array_equal(operator.session.steering.target, target)


def test_a_reset_or_closing_in_mid_take_keeps_the_take_for_review(operate):
    operator = operate()
    for end in (lambda: operator.tap("R"), operator.session.close):
        operator.tap("Space")
        operator.hold("D", 0.5)
        end()
    dataset = Dataset("takes")
    assert [episode.held for episode in dataset.all_episodes] == ["recovered"] * 2
    assert len({episode.origin.seed for episode in dataset.all_episodes}) == 2


def test_a_start_from_a_picture_replays_and_a_refused_one_changes_nothing(operate):
    operator = operate()
    session, picture = operator.session, np.full((16, 16, 3), 9, np.uint8)
    session.reset(observation={"pixels": picture, "agent_pos": np.float32([20, 30])})
    operator.settle(lambda: session.player.settled)
    assert operator.state.tolist() == session.steering.target.tolist() == [20, 30]
    operator.hold("D", 0.3)
    operator.tap("Space")
    operator.hold("S", 0.3)
    session.command("record")
    session.reset(observation={"pixels": picture * 0, "agent_pos": np.float32([1, 1])})
    operator.settle(lambda: session.player.settled)
    assert "The picture is black" in session.notice.text and operator.state[0] > 20
    assert_replays(Dataset("takes")[0])


def test_alarms_are_marked_and_a_broken_take_is_held_unless_rewound(operate):
    operator = operate()
    for keys, rewind in (("W", 0), ("S", 0), ("S", 0.8)):
        operator.tap("R")
        operator.tap("Space")
        operator.hold(keys, 2)
        assert operator.session.player.run.shown.alarm
        if rewind:
            operator.hold("Backspace", rewind)
        operator.tap("Space")
    up, down, rewound = Dataset("takes").all_episodes
    assert [up.held, down.held, rewound.held] == [None, "broken", None]
    assert np.array_equal(up.read("alarm") == 1, up.read("action")[:, 1] < 5)
    assert up.read("action").min() == 0 and operator.session.shelf.count == 2


def test_hands_free_recording_starts_on_motion_and_saves_on_success(operate):
    operator = operate()
    operator.session.preferences.change(save_on_success=True, record_on_move=True)
    for count in (1, 2):
        operator.keyboard.press("D")
        while operator.session.shelf.count < count:
            operator.wait(0.02)
            operator.settle()
        operator.hold("D", 0.2)
        # The key that was still held neither starts a take nor moves anything unrecorded.
        assert operator.session.take is None and not len(operator.session.player.run)
    first, second = Dataset("takes")
    assert first.success and second.success and first.origin.seed != second.origin.seed
    assert first.read("state")[0].tolist() == [50, 50] and first.read("score")[-1] >= 0.9


def test_a_take_that_begins_solved_is_not_saved_unasked_and_enter_resets_too(operate):
    operator = operate()
    operator.session.preferences.change(save_on_success=True)
    operator.hold("D", 1.6)
    operator.tap("Space")
    operator.wait(1)
    assert operator.session.player.run.shown.success and len(operator.session.take) > 5
    operator.tap("Enter")
    assert operator.state.tolist() == [50, 50] and len(Dataset("takes")) == 1


def test_a_dataset_carries_on_with_the_task_of_its_last_take(operate):
    first = operate()
    first.session.task = "Go left."
    first.tap("Space")
    first.hold("A", 0.3)
    first.tap("Space")
    assert (operate().session.task, operate(dataset="other").session.task) == ("Go left.", "Move.")


def test_a_world_that_hangs_can_be_opened_again_and_the_take_is_kept(operate):
    operator = operate()
    session = operator.session
    operator.tap("Space")
    operator.hold("A", 0.3)
    session.player.link.delay = 1
    operator.wait(16)
    assert session.player.stalled
    operator.tap("R")
    assert session.player.settled and not session.player.stalled and session.shelf.waiting == 1


def test_a_dataset_with_another_spec_is_refused_before_recording(operate):
    Dataset.create("takes", Toy("aloha").data_spec)
    operator = operate()
    assert "another spec" in operator.session.refusal
    operator.tap("Space")
    assert operator.session.take is None and "cameras" in operator.session.notice.text


def test_a_stale_device_holds_the_take_and_a_lost_one_pauses_it(operate):
    operator = operate()
    session, pad = operator.session, Gadget("pad", axes={"x": -0.5})
    session.inputs.plug(pad)
    operator.tap("Space")
    operator.wait(0.5)
    for health in ("stale", "lost"):
        pad.reading = Reading(health=health)
        operator.wait(0.02)
        length = len(session.take)
        operator.wait(1)
        assert len(session.take) == length
        pad.reading = Reading({"x": -0.5})
        operator.wait(0.3)
        assert (len(session.take) > length) == (health == "stale") != session.paused
    assert "pad was disconnected" in session.notice.text


def test_a_full_disk_pauses_the_take_and_it_carries_on_aligned(operate, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    operator = operate()
    operator.tap("Space")
    operator.hold("D", 0.4)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", full)
        operator.hold("D", 0.4)
    assert operator.session.paused and "No space left" in operator.session.notice.text
    operator.tap("P")
    operator.hold("W", 0.4)
    operator.tap("Space")
    assert_replays(Dataset("takes")[0])


@pytest.mark.parametrize("world, cause", [("plane", "killed"), ("greedy", "ran out of memory")])
def test_the_take_survives_the_worlds_process(world, cause):
    with Session(world, "takes", connect=start_toy) as session:
        session.command("record")
        assert session.run_until(lambda: session.take is not None and len(session.take) > 1)
        if world == "plane":
            os.kill(session.player.link.pid, signal.SIGKILL)
        session.inputs.keyboard.press("D")
        assert session.run_until(lambda: session.player.failure)
        assert cause in session.player.failure
        session.command("success")
        session.command("reset")
        assert session.run_until(lambda: session.player.settled and session.shelf.count == 1)
    assert_replays(Dataset("takes")[0])


@pytest.mark.parametrize("put_away", [shutil.rmtree, lambda path: path.rename(path.with_name("monday"))])
def test_recording_goes_on_after_the_dataset_is_deleted_or_renamed(operate, put_away):
    operator = operate()

    def record():
        operator.tap("Space")
        operator.hold("A", 0.4)
        operator.tap("Enter")

    record(), record()
    put_away(operator.session.shelf.path)
    record()
    assert operator.session.notice.level == "success"
    assert operator.session.shelf.count == len(Dataset("takes")) == 1
