from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import TimeLimit

from worldsim.recorders import WorldsimError
from worldsim.sim import make_env, make_vec_env
from worldsim.sim.catalogue import shipped_worlds
from worldsim.sim.learned.batch import Batch

COUNT = 3
GRID = Path(__file__).with_name("version_1") / "grid"


def separate(name, limit):
    return TimeLimit(make_env(name), limit)


def pictures(observation):
    pixels = observation["pixels"]
    return np.hstack(
        [part.ravel() for part in (pixels.values() if isinstance(pixels, dict) else [pixels])]
    ).astype(int)


@pytest.mark.parametrize("name", ["pusht", "pile", GRID, "physics:pusht"], ids=lambda name: Path(name).name)
def test_a_batch_is_so_many_separate_worlds_through_their_restarts(name):
    ours, theirs = make_vec_env(name, COUNT, 6), SyncVectorEnv([partial(separate, name, 6)] * COUNT)
    assert isinstance(ours, Batch) == (name == "pusht")
    space, moved = ours.action_space, 0
    space.seed(0)
    first = [batch.reset(seed=11)[0] for batch in (ours, theirs)]
    assert np.array_equal(*map(pictures, first))
    for step in range(16):
        if step == 2:  # so that they end at different steps
            for batch in (ours, theirs):
                batch.reset(options={"reset_mask": np.arange(COUNT) == 1})
        actions = (space.low + space.high) / 2 + (space.sample() - space.low) / 8
        (seen, rewards, *ends, _), (truth, true_rewards, *true_ends, _) = (
            ours.step(actions),
            theirs.step(actions),
        )
        assert seen in ours.observation_space and np.array_equal(ends, true_ends)
        assert np.allclose(seen["agent_pos"], truth["agent_pos"], atol=0.01)
        assert np.abs(pictures(seen) - pictures(truth)).mean() < 0.02
        assert np.allclose(rewards, true_rewards, atol=0.002)
        moved += ends[1].sum()
    assert moved == 2 * COUNT


def test_bad_actions_move_no_world_of_a_batch():
    batch = make_vec_env("pusht", COUNT)
    with pytest.raises(WorldsimError, match="Call reset"):
        batch.step(np.zeros((COUNT, 2)))
    batch.reset(seed=0)
    before = batch.render()
    for actions, cause in ([[9, 9], [9, 9], [np.nan, 9]], "NaN"), ([[9, 9]], "3 actions"), ([9] * 3, "shape"):
        with pytest.raises(WorldsimError, match=cause):
            batch.step(actions)
    assert np.array_equal(batch.render(), before)
    with pytest.raises(WorldsimError, match="1 to 4096"):
        make_vec_env("pusht", 0)


@pytest.mark.filterwarnings("error")
def test_the_shipped_worlds_are_in_gymnasiums_registry():
    registered = {spec.kwargs["name"]: id for id, spec in gymnasium.registry.items() if "worldsim/" in id}
    assert registered.keys() == shipped_worlds().keys() and registered["rope"] == "worldsim/Rope-v0"
    env = gymnasium.make("worldsim/PushT-v0", max_episode_steps=2, render_mode="rgb_array")
    assert np.array_equal(env.reset(seed=3)[0]["pixels"], make_env("pusht").reset(seed=3)[0]["pixels"])
    assert [env.step(np.float32([9, 9]))[3] for _ in range(2)] == [False, True]
    assert isinstance(gymnasium.make_vec("worldsim/PushT-v0", COUNT), Batch)
