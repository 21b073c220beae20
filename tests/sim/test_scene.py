from itertools import islice

import numpy as np
from gym_pusht.envs import PushTEnv

from worldsim.recorders import Dataset
from worldsim.sim import make_env
from worldsim.sim.rollout import record_rollouts, run


def test_it_is_gym_pusht_frame_for_frame():
    scene, peer = make_env("physics:pusht"), PushTEnv(obs_type="pixels_agent_pos")
    observation, _ = scene.reset(seed=4)
    theirs, _ = peer.reset(seed=4)
    for step in islice(run(scene, scene.play(), observation), 60):
        assert np.array_equal(step.observation["pixels"], theirs["pixels"])
        theirs, reward, *_ = peer.step(step.action)
        assert step.score == reward


def test_play_is_rich_in_contact_and_varied():
    scene, moves, strides = make_env("physics:pusht"), [], []
    for seed in range(6):
        observation, _ = scene.reset(seed=seed)
        steps = islice(run(scene, scene.play(), observation), 200)
        actions, centres = zip(*((step.action, scene.block().centre) for step in steps), strict=True)
        moves += list(np.abs(np.diff(centres)))
        strides += list(np.linalg.norm(np.diff(actions, axis=0), axis=1))
    assert np.mean(np.array(moves) > 0.01) > 0.4
    paused, slow, brisk, fast = np.histogram(strides, [0, 0.01, 5, 30, 1000])[0] / len(strides)
    assert min(paused, slow, brisk, fast) > 0.02


def test_a_rollout_replays_from_its_seed_and_a_second_adds_new_episodes():
    scene = make_env("physics:pusht")
    for _ in range(2):
        path, _ = record_rollouts(scene, "play", "play", episodes=2, steps=15)
    dataset = Dataset(path)
    assert [episode.origin.seed for episode in dataset] == [0, 1, 2, 3]
    episode = dataset[3]
    frames = [
        scene.reset(seed=3)[0]["pixels"],
        *(scene.step(a)[0]["pixels"] for a in episode.read("action")[:-1]),
    ]
    assert np.array_equal(frames, episode.pixels())
    assert episode.origin.driver == "scripted play"
