from itertools import islice

import numpy as np
import pytest
from toy_scene import PUCK, PUCKS, TO_PICTURE, Pucks

from worldsim.recorders import WorldsimError
from worldsim.sim import make_env
from worldsim.sim.particles.rigid.discovery import learn_encoder
from worldsim.sim.rollout import run


def first_pictures(scene, count):
    starts = [scene.reset(seed=seed)[0] for seed in range(count)]
    return [np.array([start[key] for start in starts]) for key in ("pixels", "agent_pos")]


def tracked(encoder, scene, seed, truth):
    observation, _ = scene.reset(seed=seed)
    truths, seen = [truth()], []
    for step in islice(run(scene, scene.play(), observation), 80):
        truths.append(truth())
        seen.append(step.observation)
    frames, states = (np.array([observation[key] for observation in seen]) for key in ("pixels", "agent_pos"))
    return encoder.track([encoder.look(frames, states)], [states])[0].poses, np.array(truths[:-1])


def test_it_finds_several_pucks_and_two_effectors_and_follows_each_puck():
    scene = Pucks()
    encoder = learn_encoder(*first_pictures(scene, 200), np.random.default_rng(0))
    assert encoder.count == PUCKS
    assert encoder.shape.radius == pytest.approx(PUCK, abs=0.6)
    for effector in encoder.effectors:
        np.testing.assert_allclose(effector.to_picture, TO_PICTURE, atol=0.5)
    for seed in range(900, 904):
        poses, pucks = tracked(encoder, scene, seed, lambda: scene.pucks)
        centres = poses[..., 0] + 1j * poses[..., 1]
        same = np.abs(centres[0, :, None] - pucks[0]).argmin(axis=1)
        assert np.quantile(np.abs(centres - pucks[:, same]), 0.95) < 0.3


def test_it_follows_a_turning_block_to_a_fraction_of_a_degree():
    scene = make_env("physics:pusht")
    encoder = learn_encoder(*first_pictures(scene, 150), np.random.default_rng(0))
    poses, angles = tracked(encoder, scene, 901, lambda: scene.block().angle)
    assert np.ptp(angles) > 0.5
    assert np.degrees(np.std(poses[:, 0, 2] - angles)) < 0.6


@pytest.mark.parametrize("fault", ["blank", "noise", "unrelated state"])
def test_pictures_that_it_cannot_explain_are_refused(fault):
    (frames, states), rng = first_pictures(Pucks(), 150), np.random.default_rng(0)
    frames = {"blank": 0 * frames, "noise": rng.integers(256, size=frames.shape, dtype=np.uint8)}.get(
        fault, frames
    )
    with pytest.raises(WorldsimError, match="fixed camera"):
        learn_encoder(frames, states[::-1], rng)
