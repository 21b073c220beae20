import json
import sys

import numpy as np
import pytest
from toy_worlds import Toy, assert_replays

from worldsim.recorders import Dataset, WorldsimError
from worldsim.sim.policies import PolicySource
from worldsim.sim.policies.source import parse_keys
from worldsim.sim.rollout import record_rollouts


def record(policy, world="plane", episodes=1, steps=6, dataset="rollouts", seed=None, **options):
    faults, source = {}, PolicySource.of(policy, **options)
    path, _ = record_rollouts(Toy(world), source, dataset, episodes, steps, seed, on_fault=faults.__setitem__)
    return Dataset(path), faults


class Listener:
    """Each action says which call made it, and its place in the chunk."""

    def __init__(self, size=2, chunk=4):
        self.heard, self.resets, self.size, self.chunk = [], 0, size, chunk

    def reset(self):
        self.resets += 1

    def __call__(self, observation):
        self.heard.append(observation)
        return [[10 * len(self.heard) + place] * self.size for place in range(self.chunk)]


@pytest.mark.parametrize(
    "execute, taken",
    [(None, [10, 11, 12, 13, 20, 21]), (2, [10, 11, 20, 21, 30, 31]), (9, [10, 11, 12, 13, 20, 21])],
)
def test_chunks_are_taken_in_order_and_none_outlives_its_episode(execute, taken):
    dataset, _ = record(policy := Listener(), episodes=2, execute=execute)
    first, second = (episode.read("action")[:, 0].tolist() for episode in dataset)
    assert first == taken and second[0] == taken[-1] + 9 and policy.resets == 2
    assert dataset[0].origin.driver == "policy Listener"


@pytest.mark.parametrize("declared", [True, False])
def test_history_holds_consecutive_steps_even_inside_a_chunk(declared):
    policy = Listener()
    policy.history = 3 if declared else ["its", "own", "business"]
    dataset, _ = record(policy, episodes=2, history=None if declared else 3)
    for episode, (first, second) in zip(dataset, (policy.heard[:2], policy.heard[2:]), strict=True):
        assert np.array_equal(first["pixels"], episode.pixels()[[0, 0, 0]])
        assert np.array_equal(second["pixels"], episode.pixels()[2:5])
        assert np.array_equal(second["agent_pos"], episode.read("state")[2:5])


def test_keys_are_mapped_and_pictures_cropped_and_resized():
    keys = parse_keys("images:wrist=left, observation/image=top,joints=state,prompt=task")
    options = {"keys": keys, "crop": ["left=0,0,8,16"], "size": 4, "channels_first": True, "task": "Lift."}
    [episode], _ = record(policy := Listener(14), "aloha", **options)
    seen = policy.heard[0]
    assert [*seen] == ["images", "observation/image", "joints", "prompt"]
    assert seen["prompt"] == episode.task == "Lift."
    blocks = episode.pixels("left")[0, :, :8].reshape(8, 2, 4, 2, 3).mean(axis=(1, 3))
    assert np.allclose(seen["images"]["wrist"], blocks.transpose(2, 0, 1), atol=0.51)
    assert seen["observation/image"].shape == (3, 4, 4)


def test_a_policy_that_changes_its_observation_does_not_change_the_recording():
    def scribbler(observation):
        observation["pixels"][:], observation["agent_pos"][:] = 0, 7
        return observation["agent_pos"]

    assert_replays(record(scribbler)[0][0])


@pytest.mark.parametrize(
    "bad, kind, cause",
    [
        (lambda: [np.nan, 1], "NaN", "NaN"),
        (lambda: [[1, 2], [1e300, 2]], "NaN", "infinity"),
        (lambda: np.zeros((5, 32)), "wrong shape", "(5, 32)"),
        (lambda: np.zeros((1, 5, 2)), "wrong shape", "(1, 5, 2)"),
        (lambda: np.zeros((0, 2)), "wrong shape", "(0, 2)"),
        (lambda: [[1, 2], [3]], "wrong shape", "not numbers"),
        (lambda: None, "wrong shape", "returned None"),
        (lambda: {"actions": [1, 2]}, "wrong shape", "not numbers"),
        (lambda: 1 / 0, "error", "ZeroDivisionError"),
        (sys.exit, "error", "SystemExit"),
    ],
)
def test_a_fault_ends_its_episode_and_no_other(bad, kind, cause):
    calls = iter(range(100))
    dataset, faults = record(lambda _: bad() if next(calls) == 8 else [40, 40], episodes=3)
    assert [(episode.origin.seed, len(episode)) for episode in dataset.all_episodes] == [(0, 6), (2, 6)]
    assert [*faults] == [1] and faults[1].kind == kind and cause in faults[1].reason


def test_an_episode_depends_on_its_seed_alone():
    together, _ = record("sample_policies:wandering", episodes=2)
    [alone], _ = record("sample_policies:wandering", dataset="alone", seed=1)
    assert np.array_equal(together[1].read("action"), alone.read("action"))
    assert not np.array_equal(together[0].read("action"), alone.read("action"))


def test_policies_are_found_in_the_working_folder_in_files_and_through_json(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder, place in (("a b", 11), ("c=d", 22)):
        (tmp_path / folder).mkdir()
        source = f"def make(y=5):\n    return lambda seen: [{place}, y]\ndef build():\n    return make()\n"
        (tmp_path / folder / "own_policy.py").write_text(source)
    settings = {"policy": "own_policy.py:make", "arguments": {"y": 9}}
    (tmp_path / "c=d" / "tuned.json").write_text(json.dumps(settings))
    monkeypatch.chdir(tmp_path / "a b")
    for text in ("own_policy:build", "mine=../c=d/own_policy.py:build", "../c=d/tuned.json"):
        dataset, _ = record(text)
    assert [(episode.origin.driver, episode.read("action")[0].tolist()) for episode in dataset] == [
        ("policy own_policy:build", [11, 5]),
        ("policy mine", [22, 5]),
        ("policy tuned", [22, 9]),
    ]


@pytest.mark.parametrize(
    "policy, options, cause",
    [
        ("nowhere", {}, "no policy called 'nowhere'"),
        ("", {}, "no policy called ''"),
        ("absent_module:act", {}, "No module named 'absent_module'"),
        ("absent.py:act", {}, "No such file"),
        ("absent.json", {}, "No such file"),
        ("sample_policies:absent", {}, "nothing called 'absent'"),
        ("sample_policies:NOT_CALLABLE", {}, "not callable"),
        ("sample_policies:rightwards", {"keys": {"image": "wrist"}}, "this world has top, state, task"),
        ("sample_policies:rightwards", {"keys": {"a": "top", "a:b": "top"}}, "both a value and a group"),
        ("sample_policies:rightwards", {"size": "big"}, "--size takes"),
        ("sample_policies:rightwards", {"timeout": 0}, "timeout"),
    ],
)
def test_a_policy_that_cannot_work_is_refused_before_anything_is_written(home, policy, options, cause):
    with pytest.raises(WorldsimError, match=cause):
        record(policy, **options)
    assert not home.exists()
