"""What every world promises."""

import copy
from itertools import islice

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from worldsim.recorders import WorldsimError
from worldsim.sim import make_env
from worldsim.sim.policies import explorer
from worldsim.sim.rollout import run


@pytest.fixture(params=["pusht", "physics:pusht"])
def name(request):
    return request.param


def wandering(world, seed, steps):
    observation, _ = world.reset(seed=seed)
    return [step.action for step in islice(run(world, explorer(world), observation), steps)]


def film(world, actions):
    return np.array([world.step(action)[0]["pixels"] for action in actions])


@pytest.mark.filterwarnings("ignore:.*(symmetric and normalized|not having a spec)")
def test_it_passes_gymnasiums_check(name):
    check_env(make_env(name))


def test_the_same_seed_and_actions_give_the_same_frames(name):
    first, second = make_env(name), make_env(name)
    actions = wandering(first, 3, 120)
    first.reset(seed=3), second.reset(seed=3)
    assert np.array_equal(film(first, actions), film(second, actions))
    assert not np.array_equal(first.reset(seed=3)[0]["pixels"], first.reset(seed=4)[0]["pixels"])


def test_a_snapshot_restores_exactly_more_than_once_and_after_a_reset(name):
    world = make_env(name)
    actions = wandering(world, 5, 120)
    world.reset(seed=5)
    film(world, actions[:50])
    mark, shown = world.snapshot(), world.render()
    expected = film(world, actions[50:])
    for _ in range(2):
        world.restore(mark)
        assert np.array_equal(world.render(), shown)
        assert np.array_equal(film(world, actions[50:]), expected)
        world.reset(seed=9)


def test_changing_an_observation_changes_nothing_in_the_world(name):
    world = make_env(name)
    observation, _ = world.reset(seed=0)
    expected = world.step([200, 200])[0]
    observation, _ = world.reset(seed=0)
    observation["pixels"][:], observation["agent_pos"][:] = 0, 0
    assert all(np.array_equal(value, expected[key]) for key, value in world.step([200, 200])[0].items())


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ([np.nan, 1], "NaN"),
        ([1, np.inf], "infinity"),
        ([1, 2, 3], "shape"),
        ([[1, 2]], "shape"),
        ("up", "numbers"),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(name, action, cause):
    world = make_env(name)
    world.reset(seed=1)
    expected = film(world, [[250, 250]] * 8)
    world.reset(seed=1)
    with pytest.raises(WorldsimError, match=cause):
        world.step(action)
    assert np.array_equal(film(world, [[250, 250]] * 8), expected)


def test_it_starts_from_a_picture_and_refuses_one_without_the_block(name):
    scene, world = make_env("physics:pusht"), make_env(name)
    observation, _ = scene.reset(seed=12)
    world.reset(options={"observation": observation})
    after = world.step(observation["agent_pos"])[0]["pixels"]
    assert np.mean(np.abs(after.astype(int) - observation["pixels"]).max(axis=2) > 60) < 0.005
    blank = {**observation, "pixels": np.full((96, 96, 3), 255, np.uint8)}
    with pytest.raises(WorldsimError, match="picture"):
        world.reset(options={"observation": blank})
    assert np.array_equal(world.render(), after)


def test_stepping_before_a_reset_and_foreign_snapshots_are_refused():
    learned, scene = make_env("pusht"), make_env("physics:pusht")
    with pytest.raises(WorldsimError, match="reset"):
        learned.step([1, 1])
    scene.reset(seed=0)
    with pytest.raises(WorldsimError, match="not a snapshot of this world"):
        learned.restore(scene.snapshot())


def test_the_learned_world_can_stand_in_for_the_scene():
    learned, scene = make_env("pusht"), make_env("physics:pusht")
    assert learned.action_space == scene.action_space
    assert learned.observation_space == scene.observation_space
    assert learned.data_spec == scene.data_spec


def test_a_deep_copy_carries_on_by_itself(name):
    world = make_env(name)
    actions = wandering(world, 5, 60)
    world.reset(seed=5)
    film(world, actions[:30])
    twin = copy.deepcopy(world)
    assert np.array_equal(film(twin, actions[30:]), film(world, actions[30:]))


def test_a_negative_seed_is_named(name):
    with pytest.raises(WorldsimError, match="seed must be 0 or more"):
        make_env(name).reset(seed=-1)
