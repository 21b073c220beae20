"""All of the stereo preset's stages, each cut very short. `test_stereo` shows that they learn."""

import numpy as np
import pytest
from training_clock import ticking

from worldsim.sim import make_env
from worldsim.sim.learned.backends import torch_backend
from worldsim.sim.particles.stereo import model
from worldsim.sim.particles.stereo.tracker import Tracker
from worldsim.sim.rollout import record_rollouts
from worldsim.sim.training.particles import calibration, flat, tracks
from worldsim.sim.training.particles.stereo import discovery, pipeline, reconstruction
from worldsim.sim.training.pipeline import train_world


@pytest.fixture
def brief(monkeypatch):
    for owner, name, value in (
        (pipeline, "MOST_SAMPLES", 120),
        (discovery, "MIXTURES", 200_000),
        (reconstruction, "ROUGH_VIEWS", 16),
        (reconstruction, "GROWING", reconstruction.GROWING[-1:]),
        (reconstruction, "POLISHING", reconstruction.POLISHING[:1]),
        (Tracker.__init__.__wrapped__, "__defaults__", (32,)),  # its views
        (calibration, "MOST_PICTURES", 2),
        # So rough a shape is tracked poorly, and cannot tell when the hand is free.
        (tracks, "LEAST_FIT", 0.3),
        (flat, "LEAST_PULL", -np.inf),
        # The shipped world shows that the networks compile.
        (model.StereoModel, "compiled", False),
        (model, "fastest_backend", lambda network, example, _: torch_backend(network(), "cpu", example)),
    ):
        monkeypatch.setattr(owner, name, value)


def test_a_stopped_training_carries_on_to_a_world_that_paints_the_scene(tmp_path, brief, monkeypatch):
    scene, clock, stages = make_env("physics:grasp"), ticking(monkeypatch, 1.5), []
    play = record_rollouts(scene, "play", "play", episodes=20, steps=25)[0]

    def stop_once(stage, done):
        stages.append(stage)
        if stage == "Shadows" and stages.count(stage) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_world(play, tmp_path / "world", "stereo", 6, progress=stop_once, began=clock.monotonic())
    stopped_at = len(stages)
    config = train_world(play, tmp_path / "world", minutes=6, progress=stop_once, began=clock.monotonic())

    assert config.recipe.preset == "stereo" and "Shape 1" in set(stages[:stopped_at]) - set(
        stages[stopped_at:]
    )
    world = make_env(tmp_path / "world")
    start = world.reset(seed=0)[0]
    target = start["agent_pos"] - [0, 0, 10, 0]
    seen = world.step(target)[0]
    assert seen["agent_pos"][2] < start["agent_pos"][2] - 3
    truth = scene.reset(seed=0)[0]["pixels"]
    for camera, picture in seen["pixels"].items():
        assert np.median(np.abs(picture.astype(int) - truth[camera])) < 3
