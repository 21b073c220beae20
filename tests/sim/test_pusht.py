"""The shipped world, judged by its pixels against the physics, on seeds that it never saw."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy import ndimage

from worldsim.recorders import WorldsimError
from worldsim.sim import make_env
from worldsim.sim.policies import explorer
from worldsim.sim.rollout import run
from worldsim.sim.scenes.pusht.geometry import distance_to_block
from worldsim.sim.scenes.pusht.scene import BLOCK_COLOURS, Replay, _find_block, block_mask

SEEDS = range(70_000, 70_012)


@pytest.fixture(scope="module")
def world():
    return make_env("pusht")


@pytest.fixture(scope="module")
def demonstrations():
    scene, takes = make_env("physics:pusht"), []
    for seed in SEEDS:
        observation, _ = scene.reset(seed=seed)
        takes.append(list(islice(run(scene, scene.demonstrator(), observation), 200)))
    return takes


def overlap(first, second):
    return (block_mask(first) & block_mask(second)).sum() / (block_mask(first) | block_mask(second)).sum()


def replayed(world, take):
    world.reset(seed=0, options={"observation": take[0].observation})
    return [world.step(step.action) for step in take]


def test_open_loop_it_keeps_close_to_the_physics(world, demonstrations):
    """For 16 steps. By step 64 these brisk pushes part even two runs of the physics itself."""
    spans = [take[first : first + 17] for take in demonstrations for first in (0, 40, 80)]
    ends = [span[-1].observation["pixels"] for span in spans]
    ours = [replayed(world, span[:-1])[-1][0]["pixels"] for span in spans]
    assert np.mean(list(map(overlap, ours, ends))) > 0.8
    assert np.mean(list(map(overlap, (span[0].observation["pixels"] for span in spans), ends))) < 0.6


def test_its_score_is_the_scenes(world, demonstrations):
    pairs = [
        (before.score, world.reset(options={"observation": step.observation})[1]["score"])
        for take in demonstrations
        for before, step in zip(take[::10], take[1::10], strict=True)
    ]
    truth, predicted = np.transpose(pairs)
    assert np.abs(truth - predicted).mean() < 0.02
    assert predicted[truth == 1].mean() > 0.98
    assert predicted[truth < 0.95].max() < 1


def test_an_untouched_block_does_not_creep(world):
    for seed in range(10):
        observation, _ = world.reset(seed=seed)
        for step in islice(run(world, explorer(world), observation), 100):
            last = step.action
        settled = [world.step(last)[0]["pixels"] for _ in range(600)]
        assert np.array_equal(settled[100], settled[-1])


@pytest.mark.parametrize("speed", [3, 12, 40, 512])
def test_the_pusher_never_passes_through_the_block(world, speed):
    scene, rng = make_env("physics:pusht"), np.random.default_rng(speed)
    for angle, heading in rng.uniform(-np.pi, np.pi, (6, 2)):
        way = np.array([np.cos(heading), np.sin(heading)])
        start = 256 - 130 * way
        scene.reset(seed=0)
        scene.load(Replay({"options": {"reset_to_state": [*start, 256, 211, angle]}}))
        (picture,), state, *_ = scene.view()
        world.reset(seed=0, options={"observation": {"pixels": picture, "agent_pos": state}})
        targets = [start + way * min(speed * step, 190) for step in range(1, 190 // speed + 8)]
        seen = [world.step(target)[0] for target in targets]
        for observation in seen[:: 1 + len(seen) // 8]:
            local = _find_block(observation["pixels"]).local(complex(*observation["agent_pos"]))
            assert distance_to_block(np.array(local)) > 5  # touching is 15
        assert overlap(seen[-1]["pixels"], picture) < 0.6


def test_the_block_is_whole_after_ten_minutes(world):
    observation, _ = world.reset(seed=2)
    area = block_mask(observation["pixels"]).sum()
    pictures = [
        step.observation["pixels"] for step in islice(run(world, explorer(world), observation), 0, 6000, 100)
    ]
    assert np.mean([abs(block_mask(picture).sum() / area - 1) < 0.15 for picture in pictures]) >= 0.95


def test_sound_takes_raise_no_alarm(world, demonstrations):
    assert not any(step[4]["alarm"] for take in demonstrations for step in replayed(world, take))


def test_an_action_past_the_bounds_is_clipped_and_raises_the_alarm(world):
    world.reset(seed=0)
    beyond = world.step([600, 100])
    world.reset(seed=0)
    within = world.step([512, 100])
    assert np.array_equal(beyond[0]["agent_pos"], within[0]["agent_pos"])
    assert (beyond[4]["alarm"], within[4]["alarm"]) == ("action", None)


@pytest.mark.parametrize("fault", ["vanished", "melted", "doubled"])
def test_a_broken_picture_is_caught(world, demonstrations, fault):
    for take in demonstrations:
        observation = take[30].observation
        picture, mask = observation["pixels"].copy(), block_mask(observation["pixels"])
        if fault == "doubled":
            mask |= mask[::-1, ::-1]
        else:
            picture[mask] = 255
            mask = ndimage.gaussian_filter(mask * 1.0, 3) > (0.35 if fault == "melted" else 1)
        picture[mask] = BLOCK_COLOURS[0]
        try:
            alarm = world.reset(options={"observation": {**observation, "pixels": picture}})[1]["alarm"]
        except WorldsimError:
            alarm = "picture"
        assert alarm == "picture"


@pytest.mark.parametrize("axis", [0, 1])
def test_a_block_that_leaves_the_picture_in_play_raises_the_alarm(world, axis):
    """Unless the wall pushes it back in within the step."""
    caught = []
    for seed, place in enumerate([*range(-40, 8), *range(88, 136), 500]):
        observation, _ = world.reset(seed=seed)
        mark = world.snapshot()
        window = mark.inner.inner.copy()
        window[..., axis] = place
        world.restore(replace(mark, inner=mark.inner._replace(inner=window)))
        after, *_, info = world.step(observation["agent_pos"])
        if block_mask(after["pixels"]).sum() < 0.7 * block_mask(observation["pixels"]).sum():
            caught.append(info["alarm"] == "picture")
    assert len(caught) > 30 and all(caught)
