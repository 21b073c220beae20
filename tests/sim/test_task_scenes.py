"""What the pile, the rope and the mug all promise."""

import copy
from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from worldsim.app.teleop.layout import Layout
from worldsim.recorders import WorldsimError
from worldsim.sim import make_env
from worldsim.sim.catalogue import list_worlds
from worldsim.sim.rollout import run

each_scene = pytest.mark.parametrize("name", ["physics:pile", "physics:rope", "physics:grasp"])
opened = cache(make_env)


def film(scene, actions):
    steps = (scene.step(action) for action in actions)
    shown = ((*scene.data_spec.checked_observation(seen), score) for seen, score, *_ in steps)
    return [(np.array(frames).tobytes(), state.tolist(), score) for frames, state, score in shown]


@each_scene
@pytest.mark.filterwarnings("ignore:.*(symmetric and normalized|not having a spec)")
def test_it_passes_gymnasiums_check_and_refuses_a_picture(name):
    check_env(scene := opened(name))
    with pytest.raises(WorldsimError, match="from a seed"):
        scene.reset(options={"observation": scene.reset(seed=0)[0]})


@each_scene
def test_it_is_listed_with_its_task_and_picture(name):
    entry = next(entry for entry in list_worlds() if entry.name == name)
    assert entry.task == opened(name).description.task
    assert cv2.imread(str(entry.picture)).shape == (128, 128, 3)


@each_scene
def test_a_seed_a_snapshot_and_a_copy_all_replay_exactly(name):
    scene, marks, actions = opened(name), {}, []
    for step in islice(run(scene, scene.play(), scene.reset(seed=2)[0]), 70):
        actions.append(step.action)
        marks[len(actions)] = scene.snapshot()
    scene.reset(seed=2)
    first = film(scene, actions)
    for at in (45, 32, 20):
        scene.restore(marks[at])
        assert film(scene, actions[at:]) == first[at:]
    scene.restore(marks[45])
    assert film(copy.deepcopy(scene), actions[45:]) == first[45:]


@each_scene
def test_the_demonstrator_does_the_task_in_a_world_that_it_only_sees(name):
    policy, world = opened(name).demonstrator(), make_env(name)
    for seed in range(3):
        observation, info = world.reset(seed=seed)
        assert info["score"] < 0.9
        assert any(step.success for step in islice(run(world, policy, observation), 600))


@each_scene
def test_the_demonstrator_carries_on_when_the_picture_shows_nothing(name):
    scene = opened(name)
    frames, state = scene.data_spec.checked_observation(scene.reset(seed=0)[0])
    blank, policy = scene.data_spec.observation([0 * frame for frame in frames], state), scene.demonstrator()
    assert all(scene.action_space.contains(policy(blank)) for _ in range(30))


@pytest.mark.parametrize(
    "name, expected",
    [
        ("physics:pile", {"x": "+x", "y": "-y"}),
        ("physics:rope", {"x": "+left_x", "y": "-left_y", "x2": "+right_x", "y2": "-right_y"}),
        ("physics:grasp", {"x": "+x", "y": "+y", "z": "+z", "grip": "-gripper"}),
    ],
)
def test_each_hand_drives_its_own_part(name, expected):
    spec, effectors = opened(name).data_spec, opened(name).description.effectors
    (group,) = Layout(spec, effectors).groups
    moved = {
        axis: "".join("+-"[int(drive.step[i] < 0)] + spec.action[i].name for i in np.flatnonzero(drive.step))
        for axis, drive in group.items()
    }
    assert moved == expected
