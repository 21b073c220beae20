"""From play to a model of beads."""

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor

from worldsim.recorders.files import Record, read_record, write_record
from worldsim.sim.arrays import as_pairs
from worldsim.sim.controls import Effector
from worldsim.sim.description import Description
from worldsim.sim.learned.folder import write_arrays
from worldsim.sim.particles.beads.design import BeadDesign
from worldsim.sim.particles.beads.discovery import learn_encoder
from worldsim.sim.particles.beads.encoder import Encoder
from worldsim.sim.particles.beads.model import BeadModel, build_encoder, encoder_weights
from worldsim.sim.particles.beads.scorer import MARKS, BeadScorer
from worldsim.sim.particles.beads.step import Step
from worldsim.sim.particles.model import Track, weights_of
from worldsim.sim.training.optimise import Course
from worldsim.sim.training.particles import stages
from worldsim.sim.training.particles.beads.motion import MotionLesson
from worldsim.sim.training.particles.flat import require_positions
from worldsim.sim.training.particles.pipeline import Taught
from worldsim.sim.training.particles.scoring import ScoreLesson
from worldsim.sim.training.particles.stages import Samples
from worldsim.sim.training.particles.tracks import Tracks
from worldsim.sim.training.play import Clip, Play
from worldsim.sim.training.workshop import Workshop

LEAST_LOOSE = 8  # fewer are better left to the rigid model, which has momentum
TRACKED_TOGETHER = 2000  # steps


class Found(Record):
    design: BeadDesign
    effectors: tuple[Effector, ...]


def explains(samples: Samples, rng: np.random.Generator) -> bool:
    spine = learn_encoder(samples.frames[0], samples.states, rng).decoder.spine
    return spine.linked or spine.count >= LEAST_LOOSE


def train(workshop: Workshop, play: Play) -> Taught:
    found, encoder = _train_encoder(workshop, play)
    tracks = stages.track_play(
        workshop, play, lambda clip: _track(encoder, clip), lambda tracks, _: tracks, TRACKED_TOGETHER
    )
    seen, held_out = stages.split(tracks, play, 3)
    require_positions(play.spec, seen)
    description = Description(spec=play.bounded(tracks.action), task=play.task, effectors=found.effectors)
    torch.manual_seed(workshop.plan.seed)
    step = Step(description, found.design)
    _train_scorer(workshop, step.scorer, seen)
    lesson, for_scorecard = MotionLesson(step.dynamics, seen, description), min(0.25 * workshop.seconds, 45)
    workshop.teach("Dynamics", Course(step.dynamics, lesson, 0.02, workshop.left - for_scorecard))
    weights = encoder_weights(encoder) | weights_of("step", step)
    weights["starts"] = stages.starts(step.eval(), tracks)
    return Taught(BeadModel(description, found.design, weights), seen, held_out)


def _train_encoder(workshop: Workshop, play: Play) -> tuple[Found, Encoder]:
    report, path = workshop.reporter("Encoder"), workshop.folder / "encoder.json"
    if not path.exists():
        rng = np.random.default_rng(workshop.plan.seed)
        (frames,), states = stages.take_samples(workshop, play.random_moments(play.seen, rng))
        report(0)
        new = learn_encoder(frames, states, rng)
        stage, count = new.decoder.stage, new.decoder.spine.count
        design = BeadDesign(
            particles=count, effector_radii=tuple(stage.effector_radii), radius=new.radius, link=new.link
        )
        write_arrays(path.with_suffix(".safetensors"), encoder_weights(new))
        write_record(path, Found(design=design, effectors=tuple(stage.effectors)))
    found = read_record(path, Found)
    report(1)
    return found, build_encoder(found.design, found.effectors, load_file(path.with_suffix(".safetensors")))


def _track(encoder: Encoder, clip: Clip) -> Track:
    beads, fits = map(np.array, zip(*map(encoder.encode, clip.frames[0], clip.columns[0]), strict=True))
    return Track(as_pairs(beads), fits, np.ones_like(fits))


def _train_scorer(workshop: Workshop, scorer: BeadScorer, tracks: Tracks) -> None:
    rows = tracks.runs(2)
    rows = rows[np.argsort(tracks.score[rows])[-len(rows) // 10 :]]
    poses = torch.from_numpy(tracks.poses[rows + 1])
    scorer.first_marks[:] = _crowded(scorer.to_places @ poses[len(poses) // 2 :])
    workshop.teach("Score", Course(scorer, ScoreLesson(scorer, tracks), 0.02, min(0.2 * workshop.left, 60)))
    # The highest score is often a success, which must be met exactly. So the nearest shares are rounded up.
    with torch.no_grad():
        shares, order = (
            torch.cat([*map(scorer.share, torch.split(poses, 500))])[:, 0].clamp(0.9, 1).sort(descending=True)
        )
    is_highest = torch.from_numpy(tracks.score[rows] == tracks.score.max())[order]
    last = int((2 * is_highest - 1).cumsum(dim=0).argmax())
    scorer.almost.fill_(shares[last : last + 2].mean())


def _crowded(places: Tensor) -> Tensor:
    """(mark, 2), from (moment, place, 2): more of them where beads lie more often."""
    places = places.flatten(0, 1)
    places = places[torch.randint(len(places), [3000])]
    crowds = (torch.cdist(places, places) < 2).sum(dim=1)
    return places[torch.multinomial(crowds.float(), MARKS)]
