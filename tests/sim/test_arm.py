import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, islice

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from worldsim.app.devices.device import Arm
from worldsim.app.devices.leaders.catalogue import SO
from worldsim.app.teleop.following import Following
from worldsim.app.teleop.layout import Layout
from worldsim.exporters import export_dataset, import_dataset
from worldsim.recorders import Dataset, WorldsimError
from worldsim.sim import make_env
from worldsim.sim.catalogue import list_worlds
from worldsim.sim.rollout import record_rollouts, run
from worldsim.sim.scenes.arm.geometry import HIGH, LOW, hand_at, joints_for
from worldsim.sim.scenes.arm.play import hovering


@pytest.fixture(scope="module")
def scene():
    return make_env("physics:arm")


def unseen(scene, policy, seed, steps):
    """Each action, after it is taken without pictures."""
    observation, _ = scene.reset(seed=seed)
    for _ in range(steps):
        scene.advance(action := policy(observation))
        yield action


def film(scene, actions):
    steps = [scene.step(action) for action in actions]
    return b"".join(
        np.asarray(part).tobytes()
        for seen, score, *_ in steps
        for part in (*seen["pixels"].values(), seen["agent_pos"], score)
    )


def hold(scene, action, steps=30):
    for _ in range(steps):
        scene.advance(np.float32(action))


@pytest.mark.filterwarnings("ignore:.*(symmetric and normalized|not having a spec)")
def test_it_passes_gymnasiums_check(scene):
    check_env(scene)


def test_a_seed_and_a_snapshot_both_repeat_a_grasp_exactly(scene):
    actions = []
    for action in unseen(scene, scene.demonstrator(), 1, 300):
        actions.append(action)
        if scene.things()[0].height > 0.02:
            break
    assert len(actions) < 300
    onward = [actions[-1] - [step, step, 0, 0, 0, -2 * step] for step in range(25)]  # lifts, and drops it
    mark, shown, expected = scene.snapshot(), scene.render(), film(scene, onward)

    other = make_env("physics:arm")
    other.reset(seed=1)
    for action in actions:
        other.advance(action)
    assert film(other, onward) == expected
    del other
    gc.collect()

    assert not np.array_equal(scene.reset(seed=2)[0]["pixels"]["front"], shown)
    for _ in range(2):
        scene.restore(mark)
        assert np.array_equal(scene.render(), shown)
        assert film(scene, onward) == expected


def test_scenes_on_other_threads_draw_the_same(scene):
    def short_film(world):
        return film(world, [world.reset(seed=3)[0]["agent_pos"] + 5] * 8)

    with ThreadPoolExecutor(2) as pool:
        films = list(pool.map(short_film, [scene, make_env("physics:arm")]))
    assert films == [short_film(scene)] * 2


def test_a_start_from_a_picture_is_refused_and_changes_nothing(scene):
    observation, _ = scene.reset(seed=0)
    scene.reset(seed=1)
    shown = scene.render()
    with pytest.raises(WorldsimError, match="cannot start from a picture"):
        scene.reset(options={"observation": observation})
    assert np.array_equal(scene.render(), shown) and scene.origin.seed == 1


def test_the_front_camera_shows_the_cube_and_the_mat_where_they_are(scene):
    camera, zoom = (
        scene.data.camera("front"),
        64 / np.tan(np.radians(scene.model.camera("front").fovy[0] / 2)),
    )

    def colour(frame, place, height):
        x, y, z = ([place.real, place.imag, height] - camera.xpos) @ camera.xmat.reshape(3, 3)
        return frame[int(64 + zoom * y / z), int(64 - zoom * x / z)]

    for seed in range(3):
        scene.reset(seed=seed)
        hold(scene, [0, -80, 0, 0, 0, 0])
        frame, cube = scene.render(), scene.things()[0]
        red, green, blue = colour(frame, cube.place, cube.height)
        assert red > 100 and max(green, blue) < 60
        assert np.ptp(mat := colour(frame, scene.mat, 0)) < 25 and mat.min() > 120


def test_an_so101_leader_puts_the_fingertips_where_its_own_are(scene):
    layout, rng = Layout(scene.data_spec, ()), np.random.default_rng(0)
    for seed in range(5):
        angles = np.radians(rng.uniform([-90, -30, -30, -30, -150], [90, 10, 10, 30, 150]))
        leader = Arm(dict(zip(SO.servos, [*angles, 0], strict=True)), dict.fromkeys(SO.servos, 0.4))
        action = layout.holding_still(scene.reset(seed=seed)[0]["agent_pos"])
        following = Following(layout, [leader], action, None)
        for _ in range(200):
            action = following.goal([leader], action, 1 / 30, 1)
            scene.advance(np.float32(action))
        assert scene.state() == pytest.approx([*np.degrees(angles), 40], abs=0.1)
        hand = hand_at(action)
        for tip in (scene.data.site("tip").xpos, [hand.place.real, hand.place.imag, hand.height]):
            assert tip == pytest.approx(SO.tip(angles), abs=5e-4)
        assert joints_for(hand) == pytest.approx(action, abs=1e-6)


def test_the_task_is_done_only_when_the_cube_lies_free_on_the_mat(scene):
    for _ in unseen(scene, scene.demonstrator(), 1, 400):
        if scene.score() == 1:
            break
    cube = scene.things()[0]
    assert scene.score() == 1 and abs(cube.place - scene.mat) < 0.03
    hold(scene, [*scene.state()[:5], 0])  # grips it again
    assert scene.score() == 0.9
    scene.reset(seed=1)
    assert 0 < scene.score() < 0.9


def test_the_demonstrator_mostly_does_the_task(scene):
    done = [any(scene.score() == 1 for _ in unseen(scene, scene.demonstrator(), s, 450)) for s in range(20)]
    assert sum(done) >= 18


def test_play_is_smooth_varied_and_rich_in_contact(scene):
    moving, lifted, strides, places = [], 0, [], []
    for seed in range(8):
        steps = [(action, scene.things()) for action in unseen(scene, scene.play(), seed, 600)]
        things = np.array([[(t.place.real, t.place.imag, t.height) for t in now] for _, now in steps])
        moving += list(np.linalg.norm(np.diff(things, axis=0), axis=2).max(axis=1) > 1e-4)
        lifted += things[..., 2].max() > 0.05
        places += list(things[-1, :, 0] + 1j * things[-1, :, 1])
        strides += list(np.abs(np.diff([action[:5] for action, _ in steps], axis=0)).max(axis=1))
    assert np.mean(moving) > 0.25 and lifted >= 4
    assert np.mean(np.abs(np.array(places) - 0.2) < 0.2) > 0.9
    paused, slow, brisk, fast, jumps = np.histogram(strides, [0, 0.01, 0.7, 2, 15, 360])[0] / len(strides)
    assert min(paused, slow, brisk, fast) > 0.02 and jumps == 0


def test_objects_start_apart_and_off_the_mat(scene):
    for seed in range(40):
        scene.reset(seed=seed)
        places = [scene.mat, *(thing.place for thing in scene.things())]
        assert min(abs(one - other) for one, other in combinations(places, 2)) > 0.06


def test_untouched_objects_stay_still_and_thrashing_breaks_nothing(scene):
    hold(scene, scene.reset(seed=0)[0]["agent_pos"], 1)
    before = [thing.place for thing in scene.things()]
    hold(scene, joints_for(hovering(0.2, 0.12, 0, 0)), 600)
    assert [thing.place for thing in scene.things()] == pytest.approx(before, abs=1e-5)
    for action in np.random.default_rng(0).uniform(LOW, HIGH, (100, 6)):
        hold(scene, action, 15)
        assert min(thing.height for thing in scene.things()) > 0 and scene.data.site("tip").xpos[2] > -0.005
    assert scene.data.time == pytest.approx(2101 / 30)  # MuJoCo starts again when it becomes unstable


def test_its_play_goes_through_lerobot_and_back(scene):
    path, _ = record_rollouts(scene, "play", "play", episodes=1, steps=20)
    import_dataset(export_dataset(path, "lerobot").path, "back")
    back = Dataset("back")
    assert (back.spec.camera_names, back.spec.rate) == (("front", "wrist"), 30)
    steps = list(islice(run(scene, scene.play(), scene.reset(seed=0)[0]), 20))
    assert np.array_equal(back[0].read("action"), [step.action for step in steps])
    for camera in back.spec.camera_names:
        truth = np.array([step.observation["pixels"][camera] for step in steps], float)
        assert np.abs(back[0].pixels(camera) - truth).mean() < 5


def test_it_is_listed_with_its_task_and_picture(scene):
    entry = next(entry for entry in list_worlds() if entry.name == "physics:arm")
    assert entry.task == scene.description.task != "" and entry.picture.is_file()


def worldsim(arguments, first="pass", **environment):
    screenless = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL")}
    program = f"import sys; {first}; from worldsim.app.cli import main; main()"
    command = [sys.executable, "-c", program, *arguments.split()]
    return subprocess.run(command, capture_output=True, text=True, env=screenless | environment)


ROLLOUT = "rollout physics:arm --episodes 1 --steps 2 --dataset d"
NO_MUJOCO = "sys.modules['mujoco'] = None"
ONLY_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="other systems bring their own OpenGL")


def test_it_records_without_a_screen_and_is_listed_without_mujoco():
    result = worldsim(ROLLOUT)
    assert result.returncode == 0 and "Exception" not in result.stderr and len(Dataset("d")[0]) == 2
    assert "physics:arm" in worldsim("worlds", NO_MUJOCO).stdout


@pytest.mark.parametrize(
    ("first", "environment", "advice"),
    [
        (NO_MUJOCO, {}, '-m pip install "worldsim[mujoco]"'),
        ("import mujoco; mujoco.__version__ = '3.3.0'", {}, '-m pip install "worldsim[mujoco]"'),
        ("pass", {"MUJOCO_GL": "absent"}, "Unset MUJOCO_GL"),
        pytest.param("pass", {"__EGL_VENDOR_LIBRARY_DIRS": "/absent"}, "apt install", marks=ONLY_LINUX),
    ],
)
def test_what_is_missing_gets_one_line_with_the_remedy(home, first, environment, advice):
    result = worldsim(ROLLOUT, first, **environment)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and advice in result.stderr
    assert not home.exists()
