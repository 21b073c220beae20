"""What is said about play before training on it."""

from dataclasses import replace

import av
import h5py
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.signal import lfilter
from toy_scene import Pucks

from worldsim.recorders import Camera, Dataset, Dimension, Origin, Recorder, Spec, WorldsimError
from worldsim.recorders.framing import Framing
from worldsim.sim.rollout import record_rollouts
from worldsim.sim.training.checks import check_play

STEPS, SIDE = 200, 32
TABLE = (128 + 150 * gaussian_filter(np.random.default_rng(0).normal(size=(SIDE, SIDE, 3)), 2)).astype("u1")


def wander(rng):
    return 3 * gaussian_filter1d(rng.normal(size=(STEPS, 2)), 3, axis=0)


def servo(targets, pull=0.4):
    return lfilter([0, pull], [1, pull - 1], targets, axis=0)


def shifted(rows, steps):
    return rows[np.clip(np.arange(STEPS) - steps, 0, STEPS - 1)]


def healthy(targets):
    return targets, servo(targets)


def film(targets, *_):
    """A dull pusher of nine pixels on a mottled table."""
    frames = np.repeat(TABLE[None], STEPS, axis=0)
    for frame, (x, y) in zip(frames, np.clip(15 + 8 * servo(targets), 0, SIDE - 3).astype(int), strict=True):
        frame[y : y + 3, x : x + 3] += 50
    return frames


def stuck(targets, *_):
    return film(targets)[[0] * STEPS]


def record(robot=healthy, rate=10, episodes=3, **cameras):
    """`robot` turns targets into actions and states. A camera turns them and a number into frames."""
    rng, cameras = np.random.default_rng(1), cameras or {"top": film}
    action, state = (
        [Dimension(name=f"{letter}{i}", low=-1e4, high=1e4) for i in range(rows.shape[1])]
        for letter, rows in zip("as", robot(wander(rng)), strict=True)
    )
    views = [Camera(name=name, height=SIDE, width=SIDE) for name in cameras]
    spec = Spec(robot_type="toy", rate=rate, cameras=views, state=state, action=action)
    with Recorder("play", spec) as out:
        for number in range(episodes):
            targets = wander(rng)
            films = {name: camera(targets, number) for name, camera in cameras.items()}
            out.start("push", Origin())
            for row, (action, state) in enumerate(zip(*robot(targets), strict=True)):
                pixels = {name: frames[row] for name, frames in films.items()}
                out.add({"pixels": pixels, "agent_pos": state}, action)
            out.save(None)
    return Dataset("play")


def cautions(dataset, **framing):
    """Less the one about the amount, which all these small datasets get."""
    amount, *others = check_play(dataset.episodes, Framing(**framing).reframer(dataset.spec))
    assert "little play" in amount
    return others


def with_actions(extra):
    return lambda targets: (np.hstack([targets, extra]), servo(targets))


def test_a_scenes_play_is_sound():
    record_rollouts(Pucks(), "play", "play", 3, 170)
    assert cautions(Dataset("play")) == []


SOUND_ROBOTS = {
    "slow servo": lambda targets: (targets, servo(shifted(targets, 2))),
    "next state": lambda targets: (shifted(targets, -1), targets),
    "speeds": lambda targets: (targets, servo(targets).cumsum(axis=0)),
    "changes": lambda targets: (targets - servo(targets), servo(targets)),
    "forces": lambda targets: (targets, servo(servo(targets, 0.02), 0.02)),
    "other units": lambda targets: (targets * [500, 0.001], servo(targets) @ [[1, 2, 0], [-1, 1, 3]]),
    "no state": lambda targets: (targets, targets[:, :0]),
}


@pytest.mark.parametrize("robot", SOUND_ROBOTS)
def test_sound_robots_raise_no_alarm(robot):
    assert cautions(record(SOUND_ROBOTS[robot])) == []


@pytest.mark.parametrize(("late", "said"), [(0, r"1 step \(0.033 s\)"), (5, r"6 steps \(0.2 s\)")])
def test_actions_that_repeat_the_state_are_refused(late, said):
    with pytest.raises(WorldsimError, match=f"lag the robot's state by at least {said}, so they say nothing"):
        cautions(record(lambda targets: (shifted(targets, late), targets), rate=30))


def test_actions_that_lead_by_long_are_timed_at_the_datasets_own_rate():
    dataset = record(lambda targets: (targets, shifted(targets, 24)), rate=30, episodes=8)
    [caution] = cautions(dataset, rate=10)
    assert "lead the robot's state by 24 steps (0.8 s)" in caution


def test_actions_of_another_run_get_a_caution():
    rng = np.random.default_rng(2)
    [caution] = cautions(record(lambda targets: (wander(rng), servo(targets)), episodes=8))
    assert "does not seem to follow" in caution


def test_idle_dimensions_are_named_and_a_small_gripper_is_not():
    noise = np.random.default_rng(3).normal(0.7, 1e-3, STEPS)
    gripper = 1e-3 * (np.arange(STEPS) // 40 % 2)
    constant, jitter = cautions(record(with_actions(np.stack([np.ones(STEPS), noise, gripper], axis=1))))
    assert "never change: 'a2'." in constant
    assert "sensor noise: 'a3'." in jitter


def test_constant_actions_are_refused():
    with pytest.raises(WorldsimError, match=r"Every action dimension is constant \('a0', 'a1'\)"):
        cautions(record(lambda targets: (0 * targets, targets)))


def test_nan_is_found_by_episode_dimension_and_row_unless_it_is_trimmed_away():
    dataset = record(episodes=4)
    dataset.edit(dataset[0].id, removed=True)
    episode = dataset.edit(dataset[1].id, rows=(2, STEPS))
    for column, place, value, said in (
        ("score", 9, np.nan, "the score, at row 9"),
        ("state", (8, 0), np.inf, "state 's0', at row 8"),
        ("action", (7, 1), np.nan, "action 'a1', at row 7"),
    ):
        with h5py.File(episode.path, "r+") as file:
            file[column][place] = value
        with pytest.raises(WorldsimError, match=f"Episode 2 has NaN or infinity in {said}"):
            cautions(dataset)
    dataset.edit(episode.id, rows=(10, STEPS))
    assert cautions(dataset) == []


def test_a_damaged_episode_gets_one_line():
    dataset = record()
    dataset[1].path.write_bytes(b"not HDF5")
    with pytest.raises(WorldsimError, match="Cannot read episode"):
        cautions(dataset)


def test_a_frozen_camera_is_refused_through_codec_noise(tmp_path):
    def compressed(targets, _):
        with av.open(tmp_path / "video.mp4", "w") as video:
            stream = video.add_stream("libx264", 10, {"crf": "30", "g": "7"}, width=SIDE, height=SIDE)
            for frame in stuck(targets):
                video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            video.mux(stream.encode())
        with av.open(tmp_path / "video.mp4") as video:
            return [frame.to_ndarray(format="rgb24") for frame in video.decode()]

    dataset = record(top=film, wrist=compressed)
    assert np.ptp(dataset[0].pixels("wrist"), axis=0).max() > 5
    with pytest.raises(WorldsimError, match=r"Camera 'wrist' is frozen.* --cameras top\."):
        cautions(dataset)
    assert cautions(dataset, cameras={"top": "top"}) == []


def test_a_still_camera_beside_an_idle_arm_is_only_a_caution():
    _, camera = cautions(record(with_actions(np.zeros((STEPS, 6))), top=film, wrist=stuck))
    assert "'wrist' is frozen" in camera and "idle arm" in camera


def test_episodes_with_freezes_are_named():
    def faulty(targets, number):
        last_picture = {1: 0, 3: 80}.get(number, STEPS)
        return film(targets)[np.minimum(np.arange(STEPS), last_picture)]

    [caution] = cautions(record(episodes=4, top=faulty))
    assert "'top' freezes" in caution and "2 of 4 episodes looked at: 1, 3." in caution


def test_the_amount_is_counted_at_the_reframed_rate():
    dataset = record()
    reframer = Framing().reframer(dataset.spec)
    assert "1.0 minutes in 3 episodes" in check_play(dataset.episodes, reframer)[0]
    assert check_play(dataset.episodes * 20, reframer) == []
    for episodes, rate in ((dataset.episodes, 5), (dataset.episodes[:1], 10), ([], 10)):
        with pytest.raises(WorldsimError, match="at least 2 episodes and 500 steps"):
            check_play(episodes, replace(reframer, rate=rate))
