"""`physics:walk`, the shipped `walk`, and training such a world."""

import json
from functools import cache
from itertools import islice

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.ndimage import gaussian_filter

from worldsim.recorders import Dataset, Recorder, WorldsimError
from worldsim.recorders.framing import Framing
from worldsim.recorders.poses import matrices, twists_along
from worldsim.sim import make_env
from worldsim.sim.evaluation.evaluate import evaluate_world
from worldsim.sim.evaluation.footage import LOOK
from worldsim.sim.evaluation.odometry import pose_errors
from worldsim.sim.evaluation.pixels import psnr, sharpness
from worldsim.sim.rollout import named_policy, record_rollouts, run
from worldsim.sim.scenes.walk.level import is_clear
from worldsim.sim.training.pipeline import train_world
from worldsim.sim.worldcam.region import Region

opened = cache(make_env)
UNSEEN = 200_000
FORWARD, RIGHT = [0, 0, 0.14, 0, 0, 0], [0, 0, 0, 0, 0.3, 0]
each_world = pytest.mark.parametrize("name", ["walk", "physics:walk"])


@cache
def true_walk(steps=LOOK + 60):
    scene = opened("physics:walk")
    taken = list(islice(run(scene, scene.play(), scene.reset(seed=UNSEEN)[0]), steps))
    return [step.observation for step in taken], np.array([step.action for step in taken])


def film(world, actions):
    return np.array([world.step(action)[0]["pixels"] for action in actions])


def mean_psnr(first, second):
    return np.mean(list(map(psnr, first, second)))


def test_the_scenes_play_is_level_and_never_held_back_and_each_seed_has_its_own_paint():
    seen, actions = true_walk()
    poses = np.array([observation["agent_pos"] for observation in seen])
    assert twists_along(poses)[:-1] == pytest.approx(actions[:-1], abs=1e-5)
    assert np.abs(matrices(poses)[:, 1, 0]).max() < 1e-5
    scene = opened("physics:walk")
    paints = [scene.reset(seed=seed)[0]["pixels"].mean(axis=(0, 1)) for seed in range(6)]
    assert np.std(paints, axis=0).min() > 5


@each_world
@pytest.mark.filterwarnings("ignore:.*(symmetric and normalized|not having a spec)")
def test_it_passes_gymnasiums_check_and_replays_exactly_from_a_snapshot(name):
    check_env(world := opened(name))
    world.reset(seed=3)
    world.step(RIGHT)
    mark, first = world.snapshot(), film(world, [FORWARD, RIGHT] * 3)
    world.reset(seed=4)
    world.restore(mark)
    assert np.array_equal(film(world, [FORWARD, RIGHT] * 3), first)


@each_world
def test_the_camera_slides_along_walls_and_never_through(name):
    world = opened(name)
    world.reset(seed=1)
    places = np.array([world.step([0.14, -0.14, 0.14, 0, 0.01, 0])[0]["agent_pos"][:3] for _ in range(70)])
    assert is_clear(places[:, ::2], 0.15).all() and places[:, 1].min() > -2
    assert np.linalg.norm(np.diff(places, axis=0), axis=1)[-40:].max() > 0.01


def test_after_a_look_around_it_draws_an_unseen_walk_sharply():
    (seen, actions), world = true_walk(), opened("walk")
    world.reset(options={"observation": seen[LOOK - 1], "look": seen[: LOOK - 1]})
    drawn, truth = film(world, actions[LOOK - 1 : -1]), [observation["pixels"] for observation in seen[LOOK:]]
    assert mean_psnr(drawn, truth) > 30
    assert sum(map(sharpness, drawn)) > 0.8 * sum(map(sharpness, truth))


def test_a_key_shows_in_the_very_next_frame():
    (seen, _), world, scene = true_walk(), opened("walk"), opened("physics:walk")
    scene.reset(seed=UNSEEN)
    film(scene, true_walk()[1][: LOOK - 1])
    world.reset(options={"observation": seen[LOOK - 1], "look": seen[: LOOK - 1]})
    actions = [RIGHT, RIGHT, -np.array(RIGHT)]
    truth = [seen[LOOK - 1]["pixels"], *film(scene, actions)]
    for drawn, before, now in zip(film(world, actions), truth, truth[1:], strict=False):
        assert psnr(drawn, now) > psnr(drawn, before) + 8


def test_what_it_invents_is_there_when_the_camera_comes_back():
    world, start = opened("walk"), {"observation": true_walk()[0][LOOK]}
    rounds = []
    for seed in (0, 1):
        world.reset(seed=seed, options=start)
        rounds.append(film(world, [[0, 0, 0, 0, np.pi / 10, 0]] * 35))
    assert mean_psnr(rounds[0][5:15], rounds[0][25:]) > 30
    assert mean_psnr(rounds[0][5:15], rounds[1][5:15]) < 28


def test_its_memory_is_bounded():
    world = make_env("walk")
    walker = world.engine.walker
    walker.window = walker.window.model_copy(update={"capacity": 3})
    world.reset(options={"observation": true_walk()[0][LOOK]})
    first = world.snapshot().inner.inner.past.memory.entries[0]
    film(world, [RIGHT] * 20)
    past = world.snapshot().inner.inner.past
    assert (len(past.memory.entries), len(past.recent)) == (3, walker.window.clean)
    assert past.memory.entries[0] is first


def test_its_own_play_walks_through_the_rooms():
    world = opened("walk")
    steps = islice(run(world, named_policy(world, "demonstrator"), world.reset(seed=0)[0]), 80)
    places = np.array([step.observation["agent_pos"][:3] for step in steps])
    assert np.ptp(places, axis=0).max() > 2


@pytest.mark.parametrize(
    "name, change, cause",
    [
        (
            "walk",
            lambda seen: {"observation": seen | {"agent_pos": [4, -1.5, 0, 0, 0, 0, 1]}},
            "never went to",
        ),
        ("walk", lambda seen: {"observation": seen | {"agent_pos": [0, -1.5, 0, 0, 0, 0, 0]}}, "quaternion"),
        ("walk", lambda seen: {"look": [seen]}, "needs the 'observation'"),
        ("walk", lambda seen: {"observation": seen, "look": [{}]}, "must be a dict"),
        ("walk", lambda seen: {"observation": seen, "prompt": "snow"}, "Unknown reset option 'prompt'"),
        ("pusht", lambda seen: {"look": [seen]}, "Unknown reset option 'look'"),
    ],
)
def test_a_start_that_cannot_be_is_refused(name, change, cause):
    with pytest.raises(WorldsimError, match=cause):
        opened(name).reset(options=change(true_walk()[0][0]))


def test_a_region_holds_what_was_visited_closes_small_gaps_and_is_not_jumped():
    along = np.linspace(0, 3, 31)
    lanes = np.concatenate([np.stack([along, 0 * along, 0 * along + z], 1) for z in (0, 0.25, 1.5)])
    region = Region.around(lanes, 0.1)
    assert all(map(region.holds, lanes)) and region.holds(np.array([1, 0, 0.12]))
    assert not region.holds(np.array([1, 0, 0.9])) and not region.holds(np.array([1e9, 0, 0]))
    reached = region.reached(np.array([1, 0, 0.0]), np.array([2, 0, 1.5]))
    assert reached[0] == pytest.approx(2, abs=0.1) and 0.25 < reached[2] < 0.5


def test_poses_are_estimated_from_pictures_and_a_wrong_walk_is_told_from_the_true_one():
    seen, lens = true_walk()[0][LOOK:], opened("physics:walk").data_spec.cameras[0].lens
    frames, poses = (np.array([o[part] for o in seen]) for part in ("pixels", "agent_pos"))
    true, frozen = (
        np.nanmean(pose_errors(shown, poses, lens), axis=1) for shown in (frames, frames[[0] * 60])
    )
    assert true[0] < 1.5 and (3 * true < frozen).all()
    assert np.isnan(pose_errors(0 * frames, poses, lens)).all()
    assert sharpness(gaussian_filter(frames[0], (1, 1, 0))) < 0.3 * sharpness(frames[0])


def test_eval_world_measures_revisits_sharpness_and_pose_error():
    record_rollouts(opened("physics:walk"), "play", "walks", 1, 2 * LOOK, UNSEEN)
    page, results = evaluate_world("walk", "walks", steps=12)
    card = results.scorecard
    assert (
        card["psnr_12"] > 28
        and card["revisit_psnr"] > 35
        and card["sharpness"] > 0.8 * card["true_sharpness"]
    )
    assert {
        "rotation_error",
        "true_rotation_error",
        "translation_error",
        "true_translation_error",
    } <= card.keys()
    assert "Revisit PSNR" in page.read_text() and json.loads((page.parent / "results.json").read_text())


def test_training_learns_a_place_from_pictures_and_poses_with_text(tmp_path):
    record_rollouts(opened("physics:walk"), "play", "walks", 3, 140)
    dataset = Dataset("walks")
    dataset.edit(dataset[0].id, task="Another place")
    stages, small = [], Framing.parse(crop=["0,8,128,112"], size="42")
    config = train_world(
        "walks", tmp_path / "w", steps=40, framing=small, progress=lambda s, _: stages.append(s)
    )
    assert [*dict.fromkeys(stages)][-4:] == ["Camera", "Progressive", "Memory", "Scorecard"]
    assert (
        config.recipe.preset == "walk"
        and config.scorecard["psnr_64"] > config.scorecard["frozen_psnr_64"] + 4
    )
    world = make_env(tmp_path / "w")
    start, films = world.reset(seed=0)[0], []
    for prompt in ("Another place", "Another place", "three rooms"):
        world.reset(seed=0, options={"observation": start, "prompt": prompt})
        films.append(film(world, [RIGHT] * 4))
    assert films[0].shape == (4, 42, 48, 3)
    assert np.array_equal(films[0], films[1]) and not np.array_equal(films[0], films[2])


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda pose: pose * [1, 1, 1, 2, 2, 2, 2], "quaternion"),
        (lambda pose: [0, 0, 0, *pose[3:]], "never moves"),
    ],
)
def test_play_without_sound_poses_is_refused(tmp_path, change, cause):
    with Recorder("walks", opened("physics:walk").data_spec) as recorder:
        recorder.start("Walk.")
        for seen, action in zip(*true_walk(), strict=True):
            recorder.add(seen | {"agent_pos": change(seen["agent_pos"])}, action)
        recorder.save()
    with pytest.raises(WorldsimError, match=cause):
        train_world("walks", tmp_path / "w", steps=1)
    assert not (tmp_path / "w").exists()
