"""From play to a model of rigid objects."""

from itertools import chain

import numpy as np
import torch
from safetensors.numpy import load_file

from worldsim.sim.arrays import Array
from worldsim.sim.controls import Effector
from worldsim.sim.description import Description
from worldsim.sim.learned.folder import write_arrays
from worldsim.sim.particles.model import Track, weights_of
from worldsim.sim.particles.rigid.design import RigidDesign
from worldsim.sim.particles.rigid.discovery import learn_encoder
from worldsim.sim.particles.rigid.encoder import Encoder
from worldsim.sim.particles.rigid.model import RigidModel
from worldsim.sim.particles.rigid.shape import Shape
from worldsim.sim.particles.rigid.step import Step
from worldsim.sim.particles.sight import Sight
from worldsim.sim.training.optimise import Course
from worldsim.sim.training.particles import stages
from worldsim.sim.training.particles.flat import require_positions, robot_response
from worldsim.sim.training.particles.pipeline import Taught
from worldsim.sim.training.particles.rigid.motion import HORIZONS, MotionLesson, likely_walls
from worldsim.sim.training.particles.rigid.textures import TextureLesson
from worldsim.sim.training.particles.scoring import ScoreLesson
from worldsim.sim.training.particles.stages import Samples
from worldsim.sim.training.particles.tracks import Tracks
from worldsim.sim.training.play import Play
from worldsim.sim.training.workshop import Workshop

LEAST_TRIAL_FIT = 0.85
TRACKED_TOGETHER = 8000  # steps of one particle


def explains(samples: Samples, rng: np.random.Generator) -> bool:
    (frames,), states = samples
    return bool(np.median(learn_encoder(frames, states, rng).encode(frames, states).fit) > LEAST_TRIAL_FIT)


def train(workshop: Workshop, play: Play) -> Taught:
    rng = np.random.default_rng(workshop.plan.seed)
    samples = stages.take_samples(workshop, play.random_moments(play.seen, rng))
    encoder = _train_encoder(workshop, samples, rng)
    tracks = _track_play(workshop, play, encoder)
    seen, held_out = stages.split(tracks, play, HORIZONS[-1].rows)
    require_positions(play.spec, seen)
    weights = _train_decoder(workshop, encoder, samples, rng)
    description = Description(
        spec=play.bounded(tracks.action), task=play.task, effectors=tuple(encoder.effectors)
    )
    count = encoder.count
    design = RigidDesign(
        particles=count, effector_radii=tuple(encoder.effector_radii), neighbours=min(count - 1, 6)
    )
    torch.manual_seed(workshop.plan.seed)
    step = Step(description, design, encoder.shape)
    _train_scorer(workshop, step, seen)
    for_scorecard = min(0.25 * workshop.seconds, 8 + count)
    _train_dynamics(workshop, step, encoder.shape, seen, workshop.left - for_scorecard)
    weights |= weights_of("step", step)
    weights |= {"encoder.background": encoder.background, "encoder.shape": encoder.shape.distances}
    weights["starts"] = stages.starts(step, tracks)
    return Taught(RigidModel(description, design, weights), seen, held_out)


def _train_encoder(workshop: Workshop, samples: Samples, rng: np.random.Generator) -> Encoder:
    report, path = workshop.reporter("Encoder"), workshop.folder / "encoder.safetensors"
    report(0)
    if not path.exists():
        new = learn_encoder(samples.frames[0][:600], samples.states[:600], rng)
        parts = [
            new.background,
            new.shape.distances,
            [e.to_picture for e in new.effectors],
            new.effector_radii,
        ]
        write_arrays(path, {str(index): np.array(part) for index, part in enumerate([*parts, new.count])})
    background, distances, mappings, radii, count = (part for _, part in sorted(load_file(path).items()))
    effectors = [Effector(axes=(2 * i, 2 * i + 1), to_picture=m.tolist()) for i, m in enumerate(mappings)]
    report(1)
    return Encoder(background, effectors, radii.tolist(), Shape(distances), count.item())


def _track_play(workshop: Workshop, play: Play, encoder: Encoder) -> Tracks:
    def track(sights: list[Sight], states: list[Array]) -> list[Track]:
        return [t._replace(poses=encoder.shape.with_arcs(t.poses)) for t in encoder.track(sights, states)]

    together = TRACKED_TOGETHER / encoder.count**0.5
    return stages.track_play(
        workshop, play, lambda clip: encoder.look(clip.frames[0], clip.columns[0]), track, together
    )


def _train_decoder(
    workshop: Workshop, encoder: Encoder, samples: Samples, rng: np.random.Generator
) -> dict[str, Array]:
    lesson, seconds = (
        TextureLesson(encoder, samples.frames[0], samples.states, rng),
        min(0.06 * workshop.left, 40),
    )
    workshop.teach("Decoder", Course(lesson, lesson, 0.05, seconds))
    layers = [range(encoder.count), range(encoder.count, encoder.count + len(encoder.effectors))]
    order = np.array([*chain(*(layers if lesson.effectors_on_top > 0 else layers[::-1]))])
    return {f"decoder.{index}": texture for index, texture in enumerate(lesson.baked())} | {
        "decoder.order": order
    }


def _train_scorer(workshop: Workshop, step: Step, tracks: Tracks) -> None:
    lesson, seconds = ScoreLesson(step.scorer, tracks), min(0.05 * workshop.left, 40)
    workshop.teach("Score", Course(step.scorer, lesson, 0.01, seconds))


def _train_dynamics(workshop: Workshop, step: Step, shape: Shape, tracks: Tracks, seconds: float) -> None:
    dynamics = step.dynamics
    with torch.no_grad():
        dynamics.response.copy_(torch.from_numpy(robot_response(tracks)))
        dynamics.walls.copy_(torch.from_numpy(likely_walls(tracks, shape)))
    device = workshop.crew.device  # Apple's GPU has long lacked the gradient of `grid_sample`
    lesson = MotionLesson(dynamics.to(device if device.type == "cuda" else "cpu"), tracks)
    workshop.teach("Dynamics", Course(dynamics, lesson, 0.003, seconds))
    dynamics.cpu()
