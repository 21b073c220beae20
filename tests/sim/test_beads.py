from functools import cache
from itertools import islice

import numpy as np
import pytest
import torch
from toy_scene import PUCK, PUCKS, Pucks
from training_clock import ticking

from worldsim.recorders import WorldsimError
from worldsim.sim import make_env
from worldsim.sim.catalogue import world_folder
from worldsim.sim.evaluation.pixels import psnr
from worldsim.sim.learned.folder import read_config, read_weights
from worldsim.sim.particles.beads.discovery import learn_encoder
from worldsim.sim.particles.beads.graph import TEXELS
from worldsim.sim.particles.beads.model import BeadModel
from worldsim.sim.particles.beads.spine import nearest
from worldsim.sim.physics.tray.geometry import PIXEL
from worldsim.sim.rollout import record_rollouts, run
from worldsim.sim.scenes.rope.watching import LINKS
from worldsim.sim.training.particles.beads.room import room_map
from worldsim.sim.training.pipeline import train_world


def moments(scene, seeds, steps):
    """Observations a few steps apart, each while the scene still shows it."""
    for seed in seeds:
        for _ in islice(run(scene, scene.play(), scene.reset(seed=seed)[0]), 0, steps, 5):
            yield scene.view()


@cache
def shipped(name):
    config = read_config(folder := world_folder(name))
    return BeadModel(config.description, config.model, read_weights(folder, config))


@pytest.mark.parametrize(("name", "count"), [("pile", 36), ("rope", LINKS + 1)])
def test_pictures_alone_give_the_beads_their_number_and_their_look(name, count):
    scene = make_env(f"physics:{name}")
    views = list(moments(scene, range(30), 30))
    frames, states = np.array([v.frames[0] for v in views]), np.array([v.state for v in views])
    encoder = learn_encoder(frames, states, np.random.default_rng(0))
    assert (encoder.decoder.spine.count, bool(encoder.link)) == (count, name == "rope")
    for view in moments(scene, [900], 200):  # long enough to heap the pile and fold the rope
        beads, fit = encoder.encode(view.frames[0], view.state)
        places = encoder.decoder.spine.weights @ beads
        assert np.abs(places[:, None] - scene.objects() / PIXEL).min(axis=1).max() < (
            0.5 if encoder.link else 0.1
        )
        assert fit > 0.98
        assert psnr(encoder.decoder.decode(beads, view.state), view.frames[0]) > 40


def test_a_block_with_corners_is_not_taken_for_beads():
    scene = make_env("physics:pusht")
    starts = [scene.reset(seed=seed)[0] for seed in range(100)]
    frames, states = (np.array([start[key] for start in starts]) for key in ("pixels", "agent_pos"))
    with pytest.raises(WorldsimError, match="round objects"):
        learn_encoder(frames, states, np.random.default_rng(0))


def test_each_pixel_within_reach_gets_its_nearest_place():
    rng = np.random.default_rng(0)
    for _ in range(20):
        places, reach = rng.uniform(-6, 36, (7, 2)) @ [1, 1j], rng.uniform(1, 6)
        rows, columns = np.divmod(np.arange(20 * 30), 30)
        apart = np.abs((columns + 1j * rows + 0.5 + 0.5j)[:, None] - places).min(axis=1)
        near = nearest(places, reach, (20, 30))
        assert (
            set(np.flatnonzero(apart < reach - 0.01))
            <= set(near.pixel)
            <= set(np.flatnonzero(apart < reach + 0.01))
        )
        np.testing.assert_allclose(np.abs(near.offset), apart[near.pixel], atol=0.03)


def test_a_border_is_learned_where_things_stop_and_not_where_they_merely_never_went():
    rng = np.random.default_rng(0)
    wanted = rng.uniform(0, 40, (40_000, 2)) @ [1, 1j]
    wanted = wanted[np.abs(wanted - (30 + 30j)) > 6]
    away = wanted - (12 + 14j)
    reached = wanted + away / np.abs(away) * (5 - np.abs(away)).clip(0)
    room = room_map(reached[:, None], 3, (40, 40), wanted)[0]
    assert room[14 * TEXELS, 19 * TEXELS] == pytest.approx(2.25, abs=0.15)
    assert room[30 * TEXELS, 30 * TEXELS] > 5


def test_only_learned_weights_make_an_effector_move_a_bead():
    model, silenced = shipped("pile"), shipped("pile").network()
    silenced.dynamics.gains.fill_(-5)
    start = torch.tensor(model.weights["starts"][0])
    target, noise = start[None, :2] * PIXEL, torch.zeros(36, 2)
    moved = []
    for network in (model.network(), silenced):
        window = start.expand(1, 2, -1)
        for _ in range(8):
            window = network(window, target, noise)[0]
        assert torch.allclose(window[:, 1, model.state_at], target, atol=1)
        moved.append((window[0, 1] - start)[: model.state_at.start].abs().max())
    assert moved[0] > 5
    assert moved[1] == 0


def test_it_learns_an_unlike_scene(tmp_path, monkeypatch):
    play = record_rollouts(Pucks(), "play", "pucks", episodes=60, steps=66)[0]
    clock = ticking(monkeypatch, 0.06)
    config = train_world(play, tmp_path / "world", "beads", minutes=0.6, began=clock.monotonic())
    assert (config.model.particles, config.model.link) == (PUCKS, 0)
    assert config.model.radius == pytest.approx(PUCK, abs=0.3)
    assert config.scorecard["iou_64"] > config.scorecard["frozen_iou_64"] + 0.2
    world = make_env(tmp_path / "world")
    observation = Pucks().reset(seed=5000)[0]
    world.reset(options={"observation": observation})
    assert np.abs(world.render().astype(int) - observation["pixels"]).mean() < 1
