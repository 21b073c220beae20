"""Training the `cpu` preset on a tiny scene."""

import math
import os
import socket
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from fork_scene import Fork, presence
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toy_scene import Pucks
from toy_worlds import WORLDS

from worldsim.recorders import Camera, Recorder, Spec, WorldsimError
from worldsim.sim import make_env
from worldsim.sim.rollout import record_rollouts
from worldsim.sim.training import optimise
from worldsim.sim.training.grid import feed, latents
from worldsim.sim.training.pipeline import train_world
from worldsim.sim.training.presets import GRIDS, Preset

STEPS = 600


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORLDSIM_HOME", str(tmp_path_factory.mktemp("play")))
        return record_rollouts(Fork(), "play", "fork", episodes=40, steps=100)[0]


@pytest.fixture(scope="module")
def trained(play, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "world"
    design, regimen = GRIDS["cpu"]
    motion = design.motion.model_copy(update={"width": 32, "blocks": 2, "sketch_width": 32})
    narrow = Preset(design.model_copy(update={"motion": motion}), regimen._replace(runs=64, own_steps=1))
    with pytest.MonkeyPatch.context() as patch:  # many more tosses in the same time
        patch.setitem(GRIDS, "cpu", narrow)
        train_world(play, folder, "cpu", steps=STEPS)
    return folder


def tosses(folder, count):
    """(toss, step, place), for four steps with the lever up."""
    world, seen = make_env(folder), []
    for seed in range(count):
        world.reset(seed=seed)
        for _ in range(seed % 3):
            world.step([-0.8])
        seen.append([presence(world.step([0.8])[0]["pixels"]) for _ in range(4)])
    return np.array(seen)


def test_two_equally_likely_outcomes_both_show_and_never_their_blend(trained):
    seen = tosses(trained, 100)
    sides = seen.argmax(axis=-1)
    assert np.abs(seen - np.eye(3)[sides]).max() < 0.25
    assert 0.3 < (sides[:, 0] == 0).mean() < 0.7 and not (sides == 1).any()
    assert (sides == sides[:, :1]).all()


def test_the_world_takes_its_bounds_state_and_score_from_the_play(trained):
    world = make_env(trained)
    assert world.reset(seed=0)[0]["agent_pos"] == pytest.approx([-1], abs=0.01)
    assert 0.98 < world.action_space.high[0] < 1
    observation, score, *_, info = world.step([0.7])
    assert observation["agent_pos"] == pytest.approx([0.7], abs=0.05)
    assert score > 0.9 and info["alarm"] is None
    assert world.config.scorecard["psnr_64"] > 0
    with pytest.raises(WorldsimError, match="cannot start from that picture"):
        world.reset(options={"observation": observation | {"pixels": 255 - observation["pixels"]}})


def test_curves_and_rollouts_go_to_tensorboard(trained):
    events = EventAccumulator(str(trained / "logs")).Reload()
    errors = [event.value for event in events.Scalars("dynamics/held-out rollout error")]
    assert len(errors) > 2 and min(errors) < errors[0]
    assert events.Images("rollout 0")[-1].step == STEPS
    assert events.Scalars("pictures/loss")[-1].value < events.Scalars("pictures/loss")[0].value


def test_fine_tuning_starts_from_the_parent_and_leaves_it_alone(play, trained, tmp_path):
    parent = make_env(trained).origin.weights
    child = train_world(play, tmp_path / "child", steps=10, parent=trained, decoder_steps=2)
    assert child.recipe.parent == parent == make_env(trained).origin.weights != child.weights_sha256
    assert child.model.pictures.steps == 2
    assert np.median(tosses(tmp_path / "child", 10).max(axis=-1)) > 0.9
    other = record_rollouts(Pucks(), "play", "pucks", episodes=2, steps=300)[0]
    for cause, (dataset, world) in {
        "no camera|dimensions": (other, trained),
        "particles": (play, "pusht"),
    }.items():
        with pytest.raises(WorldsimError, match=cause):
            train_world(dataset, tmp_path / "refused", parent=world)
    assert not (tmp_path / "refused").exists()


def test_a_two_armed_robots_data_needs_no_options_and_is_never_in_memory_at_once(tmp_path):
    joints, rng = WORLDS["aloha"].spec.action, np.random.default_rng(0)
    cameras = tuple(Camera(name=name, height=240, width=320) for name in ("cam_high", "cam_wrist"))
    spec = Spec(robot_type="aloha", rate=50, cameras=cameras, state=joints, action=joints)
    with Recorder("aloha", spec) as recorder:
        for _ in range(10):
            recorder.start("Fold the towel.")
            state = np.full(14, 0.5, np.float32)
            for action in np.repeat(rng.uniform(0.2, 0.8, (10, 14)), 30, axis=0):
                frame = np.zeros(cameras[0].shape, np.uint8)
                frame[: int(240 * state[0]), : int(320 * state[1])] = 200
                recorder.add(spec.observation([frame, frame], state), action)
                state = np.float32(state + 0.3 * (action - state))
            recorder.save()
    said = []
    tracemalloc.start()
    train_world("aloha", tmp_path / "world", steps=1, say=said.append)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.15 * 3000 * 2 * frame.nbytes
    assert "little play" in said[0]
    world = make_env(tmp_path / "world")
    assert world.data_spec.rate == 10 and world.description.task == "Fold the towel."
    assert world.action_space.low == pytest.approx(0.2, abs=0.05)
    assert world.action_space.high == pytest.approx(0.8, abs=0.05)
    world.reset(seed=0)
    seen = [world.step(np.full(14, 0.7))[0] for _ in range(3)][-1]
    assert seen["pixels"]["cam_wrist"].shape[0] == 128
    np.testing.assert_allclose(seen["agent_pos"], 0.7, atol=0.03)


def test_a_run_that_is_stopped_in_every_stage_ends_as_an_unbroken_one(play, tmp_path, monkeypatch):
    monkeypatch.setattr(optimise, "SAVE_SECONDS", 0)
    monkeypatch.setattr(optimise, "SAVING_SHARE", math.inf)
    stopped, said = [], []

    def stop_once(stage, done):
        if done > 0.5 and stage not in stopped:
            stopped.append(stage)
            raise KeyboardInterrupt

    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            train_world(play, tmp_path / "broken", steps=6, progress=stop_once)
    resumed = train_world(play, tmp_path / "broken", steps=6, progress=stop_once)
    for module in (feed, latents):  # as beside a GPU
        monkeypatch.setattr(module, "readers", lambda crew: 2)
    whole = train_world(play, tmp_path / "whole", steps=6, say=said.append)
    assert stopped == ["Pictures", "Encoding the play", "Robot", "Dynamics", "Scorecard"]
    assert resumed.weights_sha256 == whole.weights_sha256
    assert any(f"Preset {whole.recipe.preset}" in line and "6 steps" in line for line in said)


def test_two_processes_under_torchrun_equal_one_that_takes_both_batches(play, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    tools = Path(sys.executable).parent
    train = [tools / "worldsim", "train", play, "--steps", "8", "--output"]
    torchrun = [tools / "torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    env = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    two = subprocess.run(
        [*torchrun, "--no-python", *train, tmp_path / "two"],
        env=env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert two.returncode == 0 and two.stderr.count("in 2 processes") == 1, two.stderr
    subprocess.run(
        [*train, tmp_path / "one"], env=env | {"ACCELERATE_GRADIENT_ACCUMULATION_STEPS": "2"}, check=True
    )
    ours, theirs = (load_file(tmp_path / name / "weights.safetensors") for name in ("one", "two"))
    assert np.abs(ours["dynamics.guess.weight"]).max() > 1e-4
    for name, tensor in ours.items():
        np.testing.assert_allclose(theirs[name], tensor, atol=1e-5, err_msg=name)
