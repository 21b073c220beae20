from itertools import islice

import numpy as np
import pytest
from shapely import LineString

from worldsim.sim import make_env
from worldsim.sim.arrays import as_pairs
from worldsim.sim.physics.masks import object_mask
from worldsim.sim.physics.tray.geometry import MIDDLE, SIZE, distance, grid, room
from worldsim.sim.rollout import run
from worldsim.sim.scenes.pile import watching as pile
from worldsim.sim.scenes.rope import watching as rope

RADII = {
    "physics:pile": (pile.PIECE_RADIUS, pile.PUSHER_RADIUS),
    "physics:rope": (rope.ROPE_RADIUS, rope.PUSHER_RADIUS),
}
each_scene = pytest.mark.parametrize("name", RADII)
GIVE = 4  # mm, or one pixel


def places(vector):
    return vector.astype(float).view(complex)


def rammed(scene, seed, blows):
    """The pushers after each step, as they are flung through the objects at the rim and the pegs."""
    rng, pushers = np.random.default_rng(seed), places(scene.reset(seed=seed)[0]["agent_pos"])
    for _ in range(blows):
        aims = pushers + (rng.choice(scene.objects(), len(pushers)) - pushers) * rng.uniform(1, 6)
        for _ in range(rng.integers(1, 9)):
            pushers = places(scene.step(as_pairs(aims).ravel())[0]["agent_pos"])
            yield pushers


@each_scene
def test_the_hardest_blows_force_nothing_into_the_rim_or_a_pusher(name):
    scene, (radius, pusher_radius) = make_env(name), RADII[name]
    gaps = [
        (room(scene.objects()).min(), distance(pushers, scene.objects()).min() - pusher_radius)
        for pushers in rammed(scene, 0, 100)
    ]
    assert np.min(gaps, axis=0) == pytest.approx([radius, radius], abs=GIVE)


def test_the_rope_keeps_its_length_and_never_crosses_itself_or_a_peg():
    scene, gaps = make_env("physics:rope"), []
    for seed in range(4):
        for _ in rammed(scene, seed, 25):
            line = LineString(as_pairs(scene.objects()))
            assert line.is_simple
            assert line.length == pytest.approx(390, rel=0.035)
            gaps.append(distance(rope.PEGS, scene.objects()).min())
    assert min(gaps) == pytest.approx(rope.PEG_RADIUS + rope.ROPE_RADIUS, abs=GIVE)


@each_scene
def test_untouched_things_stay_still(name):
    scene = make_env(name)
    for start in (lambda: [places(scene.reset(seed=1)[0]["agent_pos"])], lambda: rammed(scene, 1, 8)):
        *_, pushers = start()
        for _ in range(3):
            scene.step(as_pairs(pushers).ravel())
        before = scene.objects()
        for _ in range(70):
            scene.step(as_pairs(pushers).ravel())
        assert np.abs(scene.objects() - before).max() < 0.1


@each_scene
def test_the_mask_is_where_the_objects_are(name):
    scene = make_env(name)
    for _ in islice(rammed(scene, 2, 30), 0, None, 20):
        seen, true = object_mask(scene.render()), distance(grid(SIZE), scene.objects()) < RADII[name][0]
        assert (seen & true).sum() / (seen | true).sum() > 0.9


@each_scene
def test_play_is_rich_in_contact_and_varied(name):
    scene, changes, strides, reaches = make_env(name), [], [], []
    for seed in range(4):
        steps = list(islice(run(scene, scene.play(), scene.reset(seed=seed)[0]), 200))
        masks = object_mask(np.array([step.observation["pixels"] for step in steps]))
        changes += list(np.diff(masks, axis=0).sum(axis=(1, 2)))
        targets = np.array([places(step.action) for step in steps])
        strides += list(np.abs(np.diff(targets, axis=0)).ravel())
        reaches += list(np.abs(targets - MIDDLE).ravel())
    assert np.mean(np.array(changes) > 3) > 0.4
    paused, slow, brisk, fast = np.histogram(strides, [0, 0.01, 6, 40, 1000])[0] / len(strides)
    assert min(paused, slow, brisk, fast) > 0.03
    assert max(reaches) > 250
