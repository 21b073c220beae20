"""Training on long takes and large pictures."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from fork_scene import SPEC, Fork

from worldsim.recorders import Camera, Dataset, Episode, Recorder, WorldsimError
from worldsim.recorders.framing import Framing
from worldsim.sim.rollout import record_rollouts
from worldsim.sim.training.grid import needs
from worldsim.sim.training.pipeline import train_world
from worldsim.sim.training.play import Play


@pytest.fixture(scope="module")
def one_take(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORLDSIM_HOME", str(tmp_path_factory.mktemp("play")))
        return record_rollouts(Fork(), "play", "take", episodes=1, steps=2500)[0]


@pytest.fixture
def reads(monkeypatch):
    """How many pictures each read of an episode gave."""
    counts, read = [], Episode.pixels

    def counted(*arguments):
        counts.append(len(frames := read(*arguments)))
        return frames

    monkeypatch.setattr(Episode, "pixels", counted)
    return counts


@pytest.mark.parametrize(("stride", "parts"), [(1, 3), (2, 2)])
def test_a_long_take_is_cut_into_parts_and_only_its_steps_are_read(one_take, reads, stride, parts):
    (take,) = dataset = Dataset(one_take)
    play = Play(dataset, Framing(rate=10 / stride), 0)
    clips = [clip for part in range(parts) for clip in play.clips(part)]
    assert len(play.episodes) == parts and len(play.unseen) == 1 and sum(reads) == 2500 / stride
    assert np.array_equal(np.concatenate([clip.frames[0] for clip in clips]), take.pixels()[::stride])
    assert np.array_equal(np.concatenate([clip.columns[1] for clip in clips]), take.read("action")[::stride])


def test_one_long_take_makes_a_world_in_a_folder_of_any_name(one_take, tmp_path):
    said, output = [], tmp_path / "мой 世界 [1] #%"
    train_world(one_take, output, steps=1, say=said.append)
    assert "1 episode, cut into 3 parts, with 1 held out" in said[-1]
    assert {path.name for path in output.iterdir()} == {
        "logs",
        "preview.png",
        "weights.safetensors",
        "world.json",
    }


def test_pictures_that_the_memory_cannot_hold_are_refused_before_any_is_read(
    one_take, tmp_path, reads, monkeypatch
):
    monkeypatch.setattr(needs, "free_memory", lambda device: 4e9)
    with pytest.raises(WorldsimError, match=r"4\.0 GB free\. Lower --size"):
        train_world(one_take, tmp_path / "world", "fast", framing=Framing(size=256))
    assert not reads and not (tmp_path / "world").exists()


@pytest.mark.skipif(torch.accelerator.is_available(), reason="a GPU has processes that read for it")
def test_a_large_picture_is_read_once_for_several_batches(tmp_path, reads):
    spec = SPEC.model_copy(update={"cameras": (Camera(name="top", height=48, width=48),)})
    with Recorder("large", spec) as recorder:
        for levers in np.random.default_rng(0).uniform(-1, 1, (2, 251, 1)):
            recorder.start("Pull.")
            for lever, action in pairwise(levers):
                picture = np.full((48, 48, 3), 128 + 100 * lever, np.uint8)
                recorder.add({"pixels": picture, "agent_pos": lever}, action)
            recorder.save()
    by_step = []

    def count_reads(stage, done):
        by_step.append(sum(reads))
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_world("large", tmp_path / "w", steps=40, framing=Framing(size=16), progress=count_reads)
    assert 30 < by_step[-1] - by_step[0] < 40
