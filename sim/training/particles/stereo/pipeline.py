"""From play to a stereo model."""

from itertools import islice

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor

from worldsim.recorders import Spec, WorldsimError
from worldsim.sim.description import Description
from worldsim.sim.learned.folder import write_arrays
from worldsim.sim.particles.model import weights_of
from worldsim.sim.particles.stereo import rig
from worldsim.sim.particles.stereo.design import StereoDesign, misfit
from worldsim.sim.particles.stereo.model import StereoModel
from worldsim.sim.particles.stereo.painter import Painter
from worldsim.sim.particles.stereo.palette import glimpse
from worldsim.sim.particles.stereo.step import Step
from worldsim.sim.particles.stereo.tracker import Tracker
from worldsim.sim.training.optimise import Course
from worldsim.sim.training.particles import stages
from worldsim.sim.training.particles.flat import require_positions
from worldsim.sim.training.particles.pipeline import Taught
from worldsim.sim.training.particles.stages import Samples, as_samples
from worldsim.sim.training.particles.stereo.discovery import Findings, discover
from worldsim.sim.training.particles.stereo.following import follow
from worldsim.sim.training.particles.stereo.motion import HORIZONS, MotionLesson, grip, prepare, untouched
from worldsim.sim.training.particles.stereo.painting import Pictures, RobotLesson, robot_reach
from worldsim.sim.training.particles.stereo.reconstruction import DOUBT, Reconstruction, with_tumbled_stressed
from worldsim.sim.training.particles.stereo.scoring import ScoreLesson
from worldsim.sim.training.particles.stereo.shaping import ShapeLesson
from worldsim.sim.training.particles.tracks import Tracks
from worldsim.sim.training.play import Play
from worldsim.sim.training.workshop import Workshop

SAMPLES_A_SECOND, MOST_SAMPLES, DISCOVERY_SAMPLES = 4, 6000, 2000
LEAST_MINUTES = 6  # the shape alone takes two
MOST_SAMPLED_PIXELS = 200_000_000
TRACKED_TOGETHER = 12_000  # steps
ROOM_TO_SPARE = 0.3  # pixels beyond where the object was ever seen


def require_shape(spec: Spec) -> None:
    if fault := misfit(spec):
        raise WorldsimError(
            f"The stereo preset needs {fault}. This dataset has {', '.join(map(str, spec.cameras))}."
        )


def explains(samples: Samples, rng: np.random.Generator) -> bool:
    discover(samples, rng)
    return True


def train(workshop: Workshop, play: Play) -> Taught:
    if workshop.seconds < 60 * LEAST_MINUTES:
        raise WorldsimError(f"The stereo preset needs --minutes {LEAST_MINUTES} or more.")
    torch.manual_seed(workshop.plan.seed)
    rng = np.random.default_rng(workshop.plan.seed)
    pixels = sum(c.height * c.width for c in play.spec.cameras)
    count = int(min(SAMPLES_A_SECOND * workshop.seconds, MOST_SAMPLES, MOST_SAMPLED_PIXELS / pixels))
    found, shape = _train_encoder(workshop, play, count, rng)
    tracks = _track_play(workshop, play, found, shape)
    seen, held_out = stages.split(tracks, play, HORIZONS[-1].rows)
    require_positions(play.spec, untouched(seen))
    description = Description(spec=play.bounded(tracks.action), task=play.task, effectors=())
    found = found._replace(to_space=grip(seen, found.to_space))
    design, painter = _train_decoder(workshop, play, found, shape, seen, count)
    step = Step(design, len(play.spec.state))
    prepare(step.dynamics, seen, painter.solid, found.to_space)
    _train_step(workshop, step, seen)
    weights = weights_of("step", step) | weights_of("painter", painter)
    weights |= {"encoder.palette": found.palette, "encoder.to_glow": found.to_glow}
    weights["encoder.doubt"] = np.array(np.median(seen.fit) - DOUBT / 2)
    weights["starts"] = stages.starts(step, tracks)
    return Taught(StereoModel(description, design, weights), seen, held_out)


def _train_encoder(
    workshop: Workshop, play: Play, count: int, rng: np.random.Generator
) -> tuple[Findings, ShapeLesson]:
    found_at, shape_at = (workshop.folder / f"{name}.safetensors" for name in ("findings", "shape"))
    if not shape_at.exists():
        report = workshop.reporter("Cameras and colours")
        report(0)
        samples = as_samples(islice(play.random_moments(play.seen, rng), count))
        if not found_at.exists():
            few = Samples(
                [frames[:DISCOVERY_SAMPLES] for frames in samples.frames], samples.states[:DISCOVERY_SAMPLES]
            )
            write_arrays(found_at, discover(few, rng)._asdict())
        report(1)
        reconstruction = Reconstruction(workshop, Findings(**load_file(found_at)), samples)
        reconstruction.run()
        write_arrays(
            shape_at, {name: value.numpy() for name, value in reconstruction.lesson.state_dict().items()}
        )
    shape = ShapeLesson(found := Findings(**load_file(found_at)))
    shape.load_state_dict({name: torch.from_numpy(value) for name, value in load_file(shape_at).items()})
    return found, shape


def _track_play(workshop: Workshop, play: Play, found: Findings, shape: ShapeLesson) -> Tracks:
    tracker = Tracker(shape.solid, shape.matrices().detach(), torch.from_numpy(found.to_glow))
    return stages.track_play(
        workshop,
        play,
        lambda clip: glimpse(found.palette, clip.frames, float(found.radius)),
        lambda glimpses, states: follow(
            tracker, glimpses, [state[:, :3] @ found.to_space[:3] for state in states]
        ),
        TRACKED_TOGETHER,
    )


def _train_decoder(
    workshop: Workshop, play: Play, found: Findings, shape: ShapeLesson, tracks: Tracks, count: int
) -> tuple[StereoDesign, Painter]:
    poses = torch.from_numpy(tracks.poses[:, 0])
    rows = with_tumbled_stressed(poses, torch.from_numpy(tracks.sound)).numpy()
    rows = np.sort(np.random.default_rng(workshop.plan.seed).choice(rows, count))
    samples = as_samples(map(play.moment, tracks.episode[rows], tracks.step[rows]))
    poses = poses[rows]
    shape.show(samples, torch.arange(count), poses)
    workshop.teach("Object", Course(shape, shape, 0.03, min(0.02 * workshop.seconds, 60)))
    reach = robot_reach(found, samples)
    design = StereoDesign(radius=float(found.radius), robot_pixels=reach.shape[1])
    painter = _new_painter(design, play.spec, found, shape, reach, tracks)
    pictures = Pictures(painter, found.palette, samples, poses)
    workshop.teach(
        "Shadows", Course(painter.shadows, pictures.shadow_loss, 0.05, min(0.01 * workshop.seconds, 30))
    )
    workshop.teach("Robot", Course(painter.figures, RobotLesson(pictures), 0.006, 0.07 * workshop.seconds))
    return design, painter


@torch.no_grad()
def _new_painter(
    design: StereoDesign, spec: Spec, found: Findings, shape: ShapeLesson, reach: Tensor, tracks: Tracks
) -> Painter:
    painter = Painter(design, spec)
    painter.solid.load_state_dict(shape.solid.state_dict())
    painter.solid.requires_grad_(False)
    known = {
        "backgrounds": found.backgrounds.reshape(len(spec.cameras), -1, 3) / 255,
        "matrices": shape.matrices(),
        "eyes": rig.inverted(shape.matrices())[0],
        "hand_matrices": found.hand_matrices,
        "to_space": found.to_space,
        "middle": tracks.state.mean(axis=0),
        "spread": tracks.state.std(axis=0).clip(min=1e-6),
        "reach": reach,
    }
    for name, value in known.items():
        painter.get_buffer(name).copy_(torch.as_tensor(value))
    # The floor starts under the object's foot, where it stands lowest.
    heights = torch.linspace(-design.radius, design.radius, len(layers := painter.solid.field()[0, 0]))
    foot = heights[(layers < 0).flatten(1).any(dim=1).float().argmax()]
    painter.shadows.floor.fill_(np.quantile(tracks.poses[:, 0, 2], 0.1) + foot)
    return painter


def _train_step(workshop: Workshop, step: Step, tracks: Tracks) -> None:
    places = torch.from_numpy(tracks.poses[tracks.sound, 0, :3])
    step.room[:] = torch.tensor([[-2.0], [2.0]])
    step.room[:, :3] = torch.stack([places.amin(dim=0) - ROOM_TO_SPARE, places.amax(dim=0) + ROOM_TO_SPARE])
    for_score, for_scorecard = min(0.015 * workshop.seconds, 40), min(0.25 * workshop.seconds, 35)
    lesson = MotionLesson(step.dynamics, tracks)
    workshop.teach(
        "Dynamics", Course(step.dynamics, lesson, 0.004, workshop.left - for_score - for_scorecard)
    )
    workshop.teach("Score", Course(step.scorer, ScoreLesson(step.eval(), tracks), 0.005, for_score))
