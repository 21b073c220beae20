import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from toy_scene import DESCRIPTION, Pucks
from training_clock import ticking

from worldsim.recorders import Dataset, Recorder, WorldsimError
from worldsim.sim import make_env
from worldsim.sim.rollout import record_rollouts
from worldsim.sim.training.particles.rigid import motion
from worldsim.sim.training.pipeline import train_world


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    folder = tmp_path_factory.mktemp("play")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORLDSIM_HOME", str(folder))
        return record_rollouts(Pucks(), "play", "pucks", episodes=100, steps=66)[0]


@pytest.fixture
def clock(monkeypatch):
    return ticking(monkeypatch, 0.1)


class Stop(Exception):
    pass


def test_a_stopped_training_carries_on_keeps_its_budget_and_learns(play, tmp_path, clock, monkeypatch):
    small = [horizon._replace(batch=192) for horizon in motion.HORIZONS]  # to keep the test short
    monkeypatch.setattr(motion, "HORIZONS", small)
    output, reports = tmp_path / "world", []

    def stop_half_way(stage, done):
        if stage == "Dynamics" and done > 0.5:
            raise Stop

    with pytest.raises(Stop):
        train_world(play, output, minutes=2.5, progress=stop_half_way, began=clock.monotonic())
    with pytest.raises(WorldsimError, match="unfinished"):
        make_env(output)
    with pytest.raises(WorldsimError, match="differs in its seed"):
        train_world(play, output, minutes=2.5, seed=1)
    before = json.loads((output / ".training" / "ledger.json").read_text())["seconds"]
    began = clock.monotonic()
    config = train_world(
        play, output, minutes=2.5, progress=lambda *report: reports.append(report), began=began
    )

    assert before + clock.monotonic() - began <= 150
    assert min(done for stage, done in reports if stage == "Dynamics") > 0.4
    assert sorted(path.name for path in output.iterdir()) == [
        "preview.png",
        "weights.safetensors",
        "world.json",
    ]
    assert config.scorecard["iou_64"] > config.scorecard["frozen_iou_64"] + 0.2
    world, scene = make_env(output), Pucks()
    observation, _ = scene.reset(seed=5000)
    world.reset(options={"observation": observation})
    assert np.abs(world.render().astype(int) - observation["pixels"]).mean() < 2
    ours, theirs = (env.step([0.1, 0, -0.1, 0])[0]["agent_pos"] for env in (world, scene))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    with pytest.raises(WorldsimError, match="already holds a world"):
        train_world(play, output)


def test_the_command_resumes_after_a_kill(play, tmp_path):
    output = tmp_path / "my world"
    command = [
        sys.executable,
        "-c",
        "from worldsim.app.cli import main; main()",
        "train",
        play,
        "--output",
        output,
    ]
    with subprocess.Popen([*command, "--minutes", "1"], stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and not (output / ".training" / "decoder.checkpoint").exists():
            time.sleep(0.05)
        with pytest.raises(WorldsimError, match="Another training"):
            train_world(play, output)
        first.kill()
    second = subprocess.run(
        [*command, "--minutes", "0.25", "--json"], capture_output=True, text=True, check=True
    )
    assert json.loads(second.stdout)["world"] == str(output)
    assert all(stage in second.stderr for stage in ("Encoder", "Decoder", "Dynamics", "100%"))
    assert not (output / ".training").exists()


def test_refusals_change_nothing(play, tmp_path):
    empty = Dataset.create("empty", DESCRIPTION.spec).path
    short = record_rollouts(Pucks(), "play", "short", episodes=2, steps=5)[0]
    taken = shutil.copytree(empty, tmp_path / "taken")
    before = sorted(tmp_path.rglob("*"))
    for cause, arguments in {
        "is empty": (empty, tmp_path / "a"),
        "at least 2 episodes and 500 steps": (short, tmp_path / "a"),
        "no dataset": ("nowhere", tmp_path / "a"),
        "holds something other": (play, taken),
        "not a folder that you can write in": (play, taken / "dataset.json" / "world"),
        "not UTF-8": (play, tmp_path / "caf\udce9"),
        "no preset": (play, tmp_path / "a", "huge"),
        "--minutes": (play, tmp_path / "a", "particles", float("nan")),
    }.items():
        with pytest.raises(WorldsimError, match=cause):
            train_world(*arguments)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("recorded", [lambda a, s: a - s, lambda a, s: 1000 * a, lambda a, s: a[::-1]])
def test_actions_that_are_not_the_states_positions_are_refused(play, tmp_path, recorded):
    with Recorder("other", DESCRIPTION.spec) as recorder:
        for episode in Dataset(play).episodes[:40]:
            recorder.start("")
            for step, action in enumerate(episode.read("action")[:30]):
                seen = episode.observation(step)
                recorder.add(seen, recorded(action, seen["agent_pos"]))
            recorder.save()
    with pytest.raises(WorldsimError, match="actions that are positions"):
        train_world("other", tmp_path / "world", "particles", minutes=1)
    assert not (tmp_path / "world").exists()
