"""The stereo model's stages on the mug scene, and what the shipped mug does."""

from itertools import chain

import numpy as np
import pytest
import torch

from worldsim.recorders import WorldsimError
from worldsim.sim import make_env
from worldsim.sim.catalogue import shipped_worlds
from worldsim.sim.learned.folder import read_config, read_weights
from worldsim.sim.particles.stereo.design import StereoDesign, misfit
from worldsim.sim.particles.stereo.model import StereoModel
from worldsim.sim.particles.stereo.palette import covered, glimpse
from worldsim.sim.particles.stereo.poses import move_between, moved, split, upright
from worldsim.sim.particles.stereo.step import Step
from worldsim.sim.particles.stereo.tracker import Sights
from worldsim.sim.physics.masks import object_mask
from worldsim.sim.scenes.grasp.geometry import MUG_HEIGHT, PLATE, find_mug
from worldsim.sim.scenes.grasp.moves import GRIP, HOLDING, OPEN, SHUT, Gripper
from worldsim.sim.training.descent import Descent
from worldsim.sim.training.particles.stages import Samples, as_samples
from worldsim.sim.training.particles.stereo.discovery import discover
from worldsim.sim.training.particles.stereo.following import follow
from worldsim.sim.training.particles.stereo.motion import MotionLesson, prepare
from worldsim.sim.training.particles.stereo.painting import Pictures, RobotLesson
from worldsim.sim.training.particles.stereo.shaping import ShapeLesson
from worldsim.sim.training.particles.tracks import Tracks

STANDING = MUG_HEIGHT / 2


@pytest.fixture(scope="module")
def scene():
    return make_env("physics:grasp")


@pytest.fixture(scope="module")
def world():
    return make_env("grasp")


@pytest.fixture(scope="module")
def model():
    config = read_config(folder := shipped_worlds()["grasp"])
    return StereoModel(config.description, config.model, read_weights(folder, config))


@pytest.fixture(scope="module")
def moments(scene):
    """Samples with the hand anywhere above the mug, and the mug's true places."""
    rng, seen, places = np.random.default_rng(0), [], []
    for seed in range(150):
        scene.reset(seed=seed)
        action = rng.uniform((-125, -125, 75, 0), (125, 125, 130, 100)).astype(np.float32)
        for _ in range(3):
            scene.advance(action)
        seen.append(scene.data_spec.checked_observation(scene.step(action)[0]))
        places.append(scene.mug())
    return as_samples(seen), np.array(places)


@pytest.fixture(scope="module")
def found(moments):
    return discover(moments[0], np.random.default_rng(0))


@pytest.fixture(scope="module")
def followed(scene, model):
    """A take in which the mug is left alone, lifted, carried and dropped: its tracks and its true places."""
    gripper = Gripper(scene.reset(seed=5)[0]["agent_pos"])
    moves = gripper.take(scene.mug()[:2], GRIP), gripper.move(height=90), gripper.put((-40, -30), 60)
    actions = np.array(list(chain(*moves)))
    seen, places = zip(
        *((scene.data_spec.checked_observation(scene.step(a)[0]), scene.mug()) for a in actions), strict=True
    )
    frames, states = as_samples(seen)
    glimpses = glimpse(model.weights["encoder.palette"], frames, model.design.radius)
    (track,) = follow(model._tracker, [glimpses], [states[:, :3] @ model.weights["painter.to_space"][:3]])
    columns = states, np.roll(actions, -1, axis=0), np.zeros(len(states))
    return Tracks.of_clip(track, columns, 0, 0), np.array(places)


def losses(module, loss, rate, steps):
    torch.manual_seed(0)
    descent, series = Descent(module, averaged=False), []
    for step in range(steps):
        descent.gradient.zero_()
        (value := loss(step / steps)).backward()
        descent.step(rate * (1 - step / steps), step + 1)
        series.append(value.item())
    return series


def affine_misses(given, wanted):
    given = np.column_stack([given, np.ones(len(given))])
    return np.linalg.norm(given @ np.linalg.lstsq(given, wanted)[0] - wanted, axis=1)


def do(world, *moves):
    """The last observation and score."""
    return [world.step(action)[:2] for action in chain(*moves)][-1]


def lift(world, pace=1, offset=(0, 0), height=GRIP, opening=SHUT):
    start = world.reset(options={"observation": make_env("physics:grasp").reset(seed=200_000)[0]})[0]
    gripper = Gripper(start["agent_pos"])
    do(world, gripper.take(find_mug(start)[:2] + offset, height, opening))
    gripper.pace = pace
    seen, _ = do(world, gripper.move(height=height + 60))
    gripper.pace = 1
    return gripper, seen


def test_a_move_can_be_read_back_and_keeps_a_rotation_true():
    moves = torch.randn(50, 6, generator=torch.Generator().manual_seed(0)).clamp(-1.5, 1.5)
    before = moved(upright(torch.zeros(50, 3)), moves.flip(0))
    after = moved(before, moves)
    assert torch.allclose(move_between(before, after), moves, atol=1e-4)
    assert torch.allclose(split(after)[1] @ split(after)[1].mT, torch.eye(3), atol=1e-5)


def test_pictures_and_states_alone_tell_the_mug_from_the_hand_and_place_it_in_space(moments, found):
    (frames, _), places = moments
    ours, truth = covered(found.palette, np.stack(frames)), object_mask(np.stack(frames))
    assert (ours & truth).sum() / (ours | truth).sum() > 0.9
    sights = Sights.of(glimpse(found.palette, frames, float(found.radius)), torch.from_numpy(found.matrices))
    ours = sights.places.numpy() / found.to_space[0, 0]
    assert np.median(np.linalg.norm(ours - ours.mean(axis=0) - (places - places.mean(axis=0)), axis=1)) < 12


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("blank", "stands out"), ("shuffled", "Nothing in a camera"), ("no mug", "object"), ("two", "agree")],
)
def test_pictures_that_it_cannot_explain_are_refused(moments, found, fault, cause):
    (front, side), states = moments[0]
    gone = [
        np.where(covered(found.palette, f)[..., None], b, f)
        for f, b in zip((front, side), found.backgrounds, strict=True)
    ]
    elsewhere = np.where(object_mask(side[::-1])[..., None], side[::-1], gone[1])
    samples = {
        "blank": Samples([front, 0 * side], states),
        "shuffled": Samples([front, side], states[::-1]),
        "no mug": Samples(gone, states),
        "two": Samples([front, elsewhere], states),
    }
    with pytest.raises(WorldsimError, match=cause):
        discover(samples[fault], np.random.default_rng(0))


def test_it_says_what_a_spec_lacks_and_bounds_its_sizes(scene):
    spec = scene.data_spec
    assert misfit(spec) is None
    assert "cameras" in misfit(spec.model_copy(update={"cameras": spec.cameras[:1]}))
    assert "dimensions" in misfit(spec.model_copy(update={"action": spec.action[:3]}))
    with pytest.raises(ValueError, match="width"):
        StereoDesign(radius=20, robot_pixels=100, width=10**6)


def test_a_ball_learns_the_mugs_shape(moments, found):
    samples, lesson = moments[0], ShapeLesson(found)
    seen = glimpse(found.palette, samples.frames, float(found.radius))
    lesson.show(samples, torch.arange(150), upright(Sights.of(seen, lesson.matrices().detach()).places))
    series = losses(lesson, lesson, 0.06, 50)
    assert series[-1] < 0.75 * series[0]


def test_the_robot_is_learned_from_pictures_with_the_mug_in_them(moments, model):
    frames, states = moments[0]
    samples, painter = Samples([f[:32] for f in frames], states[:32]), model._painter()
    seen = glimpse(palette := model.weights["encoder.palette"], samples.frames, model.design.radius)
    poses = model._tracker.locate(Sights.of(seen, painter.matrices), 0).poses
    for figure in painter.figures.requires_grad_():
        figure.leave.reset_parameters()
    series = losses(painter.figures, RobotLesson(Pictures(painter, palette, samples, poses)), 0.02, 60)
    assert series[-1] < 0.6 * series[0]


def test_tracking_is_within_a_millimetre_and_a_mug_at_rest_has_one_pose(followed):
    tracks, places = followed
    assert tracks.sound.all()
    assert np.quantile(affine_misses(tracks.poses[:, 0, :3], places), 0.9) < 1
    assert (tracks.poses[:10] == tracks.poses[0]).all()


def test_only_learned_weights_move_the_mug_and_they_can_be_learned(followed, model):
    tracks, painter = followed[0], model._painter()
    torch.manual_seed(0)
    step = Step(model.design.model_copy(update={"width": 32, "blocks": 1}), 4)
    prepare(step.dynamics, tracks, painter.solid, painter.to_space.numpy())
    latents = torch.from_numpy(tracks.latents())
    assert not step.dynamics.propose(latents[:-2], latents[1:-1], latents[2:, -4:]).move.any()
    series = losses(step.dynamics, MotionLesson(step.dynamics, tracks), 0.02, 50)
    assert series[24] < 0.7 * series[0]
    assert np.isfinite(series).all()


@pytest.mark.parametrize("pace", [0.1, 2])
def test_a_grasp_holds_at_any_pace_and_a_released_mug_falls(world, pace):
    gripper, seen = lift(world, pace)
    assert find_mug(seen)[2] > STANDING + 45
    assert seen["agent_pos"][3] > HOLDING
    do(world, gripper.move(opening=OPEN))
    assert find_mug(do(world, gripper.pause(6))[0])[2] < STANDING + 8


@pytest.mark.parametrize("fault", [{"offset": (0, 65)}, {"height": 80}, {"opening": 75}])
def test_a_bad_grasp_misses(world, fault):
    assert find_mug(lift(world, **fault)[1])[2] < STANDING + 8


def test_the_task_is_done_only_once_the_mug_is_let_go(world):
    gripper, _ = lift(world)
    do(world, gripper.move(PLATE), gripper.move(height=GRIP + 7))
    assert do(world, gripper.pause(4))[1] == pytest.approx(0.9, abs=0.03)
    assert do(world, gripper.move(opening=OPEN), gripper.rise())[1] == 1


def test_a_mug_on_its_side_is_found_and_painted(scene, model):
    scene.reset(seed=3)
    scene.data.joint("mug").qpos = 0, -0.04, 0.035, 0.5**0.5, 0.5**0.5, 0, 0
    frames, state = scene.data_spec.checked_observation(scene.step(scene.state())[0])
    latent, fit = model.encode(frames, state)
    assert abs(latent[11]) < 0.1
    assert fit > 0.85


def test_a_picture_without_the_mug_is_refused(scene, world):
    scene.reset(seed=0)
    scene.data.joint("mug").qpos[2] = 5
    with pytest.raises(WorldsimError, match="paint back"):
        world.reset(options={"observation": scene.step(scene.state())[0]})
