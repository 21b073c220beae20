"""The stages of a particle model's training. Each keeps its work, and skips what is done."""

import time
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import load_file

from worldsim.recorders.spec import Frame
from worldsim.sim.controls import Effector
from worldsim.sim.learned.folder import write_arrays
from worldsim.sim.particles.discovery import learn_encoder
from worldsim.sim.particles.encoder import Encoder
from worldsim.sim.particles.shape import Shape
from worldsim.sim.particles.sight import Array, Sight
from worldsim.sim.particles.step import Step
from worldsim.sim.training.optimise import Course
from worldsim.sim.training.particles.motion import MotionLesson, likely_walls, robot_response
from worldsim.sim.training.particles.scoring import ScoreLesson
from worldsim.sim.training.particles.textures import TextureLesson
from worldsim.sim.training.particles.tracks import Tracks
from worldsim.sim.training.play import Play
from worldsim.sim.training.workshop import Workshop

LEAST_SAMPLES, MOST_SAMPLES = 150, 2000
TRACKED_TOGETHER = 8000  # steps of one particle


class Samples(NamedTuple):
    frames: Frame
    states: Array


def take_samples(workshop: Workshop, moments: Iterator[tuple[list[Frame], Array]]) -> Samples:
    report, seconds, start = workshop.reporter("Sampling pictures"), 0.03 * workshop.left, time.monotonic()
    taken = []
    for frames, state in islice(moments, MOST_SAMPLES):
        taken.append((frames[0], state))
        report(len(taken) / MOST_SAMPLES)
        if len(taken) >= LEAST_SAMPLES and time.monotonic() - start > seconds:
            break
    report(1)
    return Samples(*map(np.stack, zip(*taken, strict=True)))


def train_encoder(workshop: Workshop, samples: Samples, rng: np.random.Generator) -> Encoder:
    report, path = workshop.reporter("Encoder"), workshop.folder / "encoder.safetensors"
    report(0)
    if not path.exists():
        new = learn_encoder(samples.frames[:600], samples.states[:600], rng)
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


def track_play(workshop: Workshop, play: Play, encoder: Encoder, order: Array) -> Tracks:
    """As many episodes as fit in the first third of the time, in the given order."""
    report = workshop.reporter("Encoding the play")
    parts = [Tracks(**load_file(path)) for path in sorted(workshop.folder.glob("tracks-*.safetensors"))]
    done = sum(len(np.unique(part.episode)) for part in parts)
    closed = workshop.folder / "tracks-closed"  # later stages have seen them, so no more may be added
    most_steps = min(TRACKED_TOGETHER / encoder.count**0.5, 100 * workshop.seconds)
    while done < len(order) and not closed.exists() and (not parts or workshop.spent < workshop.seconds / 3):
        sights: list[Sight] = []
        clips: list[tuple[list[Array], int, int]] = []
        while done < len(order) and (done < 2 or sum(len(sight.body.at) for sight in sights) < most_steps):
            for clip in play.clips(order[done]):
                sights.append(encoder.look(clip.frames[0], clip.columns[0]))
                clips.append((clip.columns, clip.episode, clip.first_step))
            done += 1
        tracks = encoder.track(sights, [columns[0] for columns, _, _ in clips])
        parts.append(Tracks.joined([Tracks.of_clip(t, *clip) for t, clip in zip(tracks, clips, strict=True)]))
        write_arrays(workshop.folder / f"tracks-{len(parts):06}.safetensors", vars(parts[-1]))
        report(done / len(order))
    closed.touch()
    report(1)
    return Tracks.joined(parts)


def train_decoder(
    workshop: Workshop, encoder: Encoder, samples: Samples, rng: np.random.Generator
) -> dict[str, Array]:
    lesson, seconds = TextureLesson(encoder, *samples, rng), min(0.06 * workshop.left, 40)
    workshop.teach("Decoder", Course(lesson, lesson, 0.05, seconds))
    layers = [range(encoder.count), range(encoder.count, encoder.count + len(encoder.effectors))]
    order = np.array([*chain(*(layers if lesson.effectors_on_top > 0 else layers[::-1]))])
    return {f"decoder.{index}": texture for index, texture in enumerate(lesson.baked())} | {
        "decoder.order": order
    }


def train_scorer(workshop: Workshop, step: Step, tracks: Tracks) -> None:
    lesson, seconds = ScoreLesson(step.scorer, tracks, step.dynamics.lever), min(0.05 * workshop.left, 40)
    workshop.teach("Score", Course(step.scorer, lesson, 0.01, seconds))


def train_dynamics(workshop: Workshop, step: Step, shape: Shape, tracks: Tracks, seconds: float) -> None:
    dynamics = step.dynamics
    with torch.no_grad():
        dynamics.response.copy_(torch.from_numpy(robot_response(tracks)))
        dynamics.walls.copy_(torch.from_numpy(likely_walls(tracks, shape)))
    lesson = MotionLesson(dynamics.to(workshop.crew.device), tracks)
    workshop.teach("Dynamics", Course(dynamics, lesson, 0.003, seconds))
    dynamics.cpu()
