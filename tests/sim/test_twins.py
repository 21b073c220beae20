"""The shipped pile, rope and mug, beside the scenes that they were trained on."""

from functools import cache
from itertools import islice

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from worldsim.recorders import WorldsimError
from worldsim.sim import make_env
from worldsim.sim.catalogue import shipped_worlds
from worldsim.sim.evaluation.pixels import overlap
from worldsim.sim.physics.masks import object_mask
from worldsim.sim.rollout import named_policy, run

each_world = pytest.mark.parametrize("name", ["pile", "rope", "grasp"])
opened = cache(make_env)
UNSEEN = 200_000


def frames(world, observation):
    return np.array(world.data_spec.checked_observation(observation)[0])


def take(world, policy, seed, steps):
    return list(islice(run(world, named_policy(world, policy), world.reset(seed=seed)[0]), steps))


def test_each_shipped_world_is_small_and_has_a_scorecard():
    for name, folder in shipped_worlds().items():
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 8_000_000
        scorecard = opened(name).config.scorecard
        measure, lead = ("psnr_64", 15) if name == "walk" else ("iou_64", 0.3)
        assert scorecard[measure] > scorecard[f"frozen_{measure}"] + lead


@each_world
@pytest.mark.filterwarnings("ignore:.*(symmetric and normalized|not having a spec)")
def test_it_passes_gymnasiums_check_and_replays_exactly_from_a_snapshot(name):
    check_env(world := opened(name))
    actions = [step.action for step in take(world, "demonstrator", 3, 30)]
    world.reset(seed=3)
    mark, films = world.snapshot(), []
    for _ in range(2):
        films.append([frames(world, world.step(action)[0]) for action in actions])
        world.restore(mark)
    assert np.array_equal(*films)


@each_world
@pytest.mark.parametrize("first", [0, 40])
def test_it_follows_its_scene_from_a_picture(name, first):
    world, ours, frozen = opened(name), [], []
    for seed in range(UNSEEN, UNSEEN + 4):
        steps = take(opened(f"physics:{name}"), "play", seed, first + 31)[first:]
        world.reset(options={"observation": steps[0].observation})
        seen, score, *_ = [world.step(step.action) for step in steps[:-1]][-1]
        truth = object_mask(frames(world, steps[-1].observation))
        ours.append((overlap(object_mask(frames(world, seen)), truth), abs(score - steps[-2].score)))
        frozen.append(overlap(object_mask(frames(world, steps[0].observation)), truth))
    iou, score_error = np.median(ours, axis=0)
    assert iou > max(0.8, np.median(frozen))
    assert score_error < 0.05


@each_world
def test_untouched_objects_stay_exactly_still(name):
    world = opened(name)
    start = world.reset(seed=1)[0]
    pictures = [frames(world, world.step(start["agent_pos"])[0]) for _ in range(100)]
    assert np.array_equal(object_mask(pictures[2]), object_mask(pictures[-1]))


@each_world
def test_the_demonstrator_does_the_task_in_it(name):
    world = opened(name)
    takes = (run(world, named_policy(world, "demonstrator"), world.reset(seed=seed)[0]) for seed in range(2))
    assert any(step.success for steps in takes for step in islice(steps, 600))


@pytest.mark.parametrize(("name", "cause"), [("pile", "of the world's 36 pieces"), ("rope", "paint back")])
def test_a_picture_with_part_of_the_objects_gone_is_refused(name, cause):
    start = opened(f"physics:{name}").reset(seed=UNSEEN)[0]
    middle = int(np.median(np.nonzero(object_mask(start["pixels"]))[1]))
    start["pixels"][:, :middle] = opened(name).reset(seed=0)[0]["pixels"][:, :middle].max(axis=(0, 1))
    with pytest.raises(WorldsimError, match=cause):
        opened(name).reset(options={"observation": start})
