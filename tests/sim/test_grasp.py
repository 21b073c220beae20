from itertools import chain

import numpy as np
import pytest

from worldsim.sim import make_env
from worldsim.sim.physics.masks import object_mask
from worldsim.sim.scenes.grasp.geometry import HIGH, LOW, MUG_HEIGHT, PLATE, REACH, find_mug
from worldsim.sim.scenes.grasp.moves import GRIP, HOLDING, OPEN, SHUT, Gripper

STANDING = MUG_HEIGHT / 2


@pytest.fixture(scope="module")
def scene():
    return make_env("physics:grasp")


def do(scene, *moves):
    for action in chain(*moves):
        scene.advance(action)


def lift(scene, pace=1, offset=(0, 0), height=GRIP, opening=SHUT):
    gripper = Gripper(scene.reset(seed=0)[0]["agent_pos"])
    gripper.pace = pace
    do(scene, gripper.take(scene.mug()[:2] + offset, height, opening), gripper.move(height=height + 60))
    return gripper


def pictures(scene):
    return np.array(list(scene.step(scene.state())[0]["pixels"].values()))


@pytest.mark.parametrize("pace", [0.05, 1, 3])
def test_a_grasp_holds_at_any_pace_and_a_released_mug_falls(scene, pace):
    gripper = lift(scene, pace)
    do(scene, gripper.pause(100))
    assert scene.mug()[2] == pytest.approx(STANDING + 60, abs=4)
    do(scene, gripper.move(opening=OPEN))
    do(scene, gripper.pause(8))
    fallen = scene.mug()
    assert fallen[2] == pytest.approx(STANDING, abs=0.5)
    do(scene, gripper.pause(100))
    assert scene.mug() == pytest.approx(fallen, abs=0.05)


@pytest.mark.parametrize("fault", [{"offset": (0, 45)}, {"offset": (55, 0)}, {"height": 78}, {"opening": 70}])
def test_a_bad_grasp_misses(scene, fault):
    gripper = lift(scene, **fault)
    do(scene, gripper.pause(5))
    assert scene.mug()[2] < STANDING + 7
    assert "opening" in fault or scene.state()[3] < HOLDING


def test_the_task_is_done_only_once_the_mug_is_let_go(scene):
    gripper = lift(scene)
    do(scene, gripper.move(PLATE), gripper.move(height=GRIP + 6))
    do(scene, gripper.pause(5))
    assert scene.score() == 0.9
    do(scene, gripper.move(opening=OPEN))
    assert scene.score() == 1


def test_the_hardest_blows_leave_the_mug_in_both_pictures(scene):
    rng = np.random.default_rng(0)
    scene.reset(seed=0)
    for _ in range(80):
        aim = *(scene.mug()[:2] + rng.normal(0, 70, 2)), rng.choice([14, 30, 140]), rng.choice([0, 100])
        do(scene, [np.clip(aim, LOW, HIGH)] * 3)
        masks = object_mask(pictures(scene))
        assert np.abs(scene.mug()[:2]).max() < REACH + 4
        assert masks.any() and masks.sum() == masks[:, 1:-1, 1:-1].sum()


def test_the_mask_is_the_mug_and_two_cameras_place_it():
    scene = make_env("physics:grasp")
    parts = scene.model.geom_bodyid == scene.model.body("mug").id
    colours = scene.model.geom_rgba[parts]
    for seed in range(4):
        observation, _ = scene.reset(seed=seed)
        assert find_mug(observation)[:2] == pytest.approx(scene.mug()[:2], abs=8)
        seen = object_mask(pictures(scene))
        scene.model.geom_rgba[parts] = 0, 1, 0, 1
        green = pictures(scene).astype(int)
        scene.model.geom_rgba[parts] = colours
        true = 2 * green[..., 1] > 3 * np.maximum(green[..., 0], green[..., 2])
        assert (seen & true).sum() / (seen | true).sum() > 0.85


def test_about_half_of_the_grasps_in_play_miss(scene):
    holds = []
    for seed in range(8):
        observation, policy, actions, heights = scene.reset(seed=seed)[0], scene.play(), [], []
        for _ in range(300):
            scene.advance(action := policy(observation))
            actions.append(action)
            heights.append(scene.mug()[2])
        change = np.diff(actions, axis=0)
        closing = (change[:, 3] < 0) & ~change[:, :3].any(axis=1)
        ends = np.flatnonzero(closing[:-1] & ~closing[1:])
        holds += [max(heights[end : end + 15]) > STANDING + 18 for end in ends]
    assert len(holds) > 40
    assert 0.3 < np.mean(holds) < 0.7
