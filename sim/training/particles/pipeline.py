"""From play to a particle model."""

from itertools import islice

import numpy as np
import torch

from worldsim.recorders import Spec, WorldsimError
from worldsim.sim.description import Description
from worldsim.sim.particles.design import LARGEST_PICTURE, MOST_EFFECTORS, Design
from worldsim.sim.particles.discovery import learn_encoder
from worldsim.sim.particles.model import ParticleModel, pack
from worldsim.sim.particles.sight import Array
from worldsim.sim.particles.step import Step
from worldsim.sim.training.particles import stages
from worldsim.sim.training.particles.calibration import calibrate
from worldsim.sim.training.particles.examination import examine
from worldsim.sim.training.particles.motion import HORIZONS, robot_response
from worldsim.sim.training.particles.tracks import Tracks
from worldsim.sim.training.play import Play
from worldsim.sim.training.workshop import Trained, Workshop

MOST_STARTS = 2000
LEAST_PULL = 0.02
TRIAL_PICTURES, LEAST_TRIAL_FIT = 150, 0.85


def require_shape(spec: Spec) -> None:
    camera, size = spec.cameras[0], len(spec.action)
    if len(spec.cameras) > 1:
        names = ", ".join(spec.camera_names)
        raise WorldsimError(f"Particles need one fixed camera. Choose one of {names} with --cameras.")
    if max(camera.height, camera.width) > LARGEST_PICTURE:
        raise WorldsimError(f"Camera {camera} is over {LARGEST_PICTURE} pixels a side. Lower --size.")
    if size != len(spec.state) or size % 2 or size > 2 * MOST_EFFECTORS:
        raise WorldsimError(
            f"Particles need a state and an action that both hold x and y for 1 to {MOST_EFFECTORS} "
            f"effectors. This dataset's have {len(spec.state)} and {size} dimensions."
        )


def suits(play: Play) -> bool:
    """Whether the actions are places for the effectors, and particles explain a sample of the pictures."""
    rng = np.random.default_rng(0)
    try:
        require_shape(play.spec)
        columns = [play.columns(episode) for episode in play.seen[:20]]
        state, action = (np.concatenate([column[part] for column in columns]) for part in (0, 1))
        if (np.abs(action - state).mean(axis=0) > 0.7 * state.std(axis=0)).any():
            return False
        moments = list(islice(play.random_moments(play.seen, rng), TRIAL_PICTURES))
        frames, states = np.stack([frames[0] for frames, _ in moments]), np.stack([s for _, s in moments])
        return bool(
            np.median(learn_encoder(frames, states, rng).encode(frames, states).fit) > LEAST_TRIAL_FIT
        )
    except WorldsimError:
        return False


def train_particles(workshop: Workshop, play: Play) -> Trained:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the matrices are small, and a second thread only waits on a busy machine
    try:
        model, seen, held_out = _train(workshop, play)
        report = workshop.reporter("Scorecard")
        report(0)
        scorecard, limits = examine(model, play, held_out), calibrate(model, play, seen, held_out)
        report(1)
    finally:
        torch.set_num_threads(threads)
    preview, episodes = model.decode(model.weights["starts"][0]), len(np.unique(seen.episode))
    return Trained(
        model.description, model.design, model.weights, limits, preview, episodes, len(seen.step), scorecard
    )


def _train(workshop: Workshop, play: Play) -> tuple[ParticleModel, Tracks, Tracks]:
    """The model, the play that it learned from, and the play that was held out."""
    rng = np.random.default_rng(workshop.plan.seed)
    samples = stages.take_samples(workshop, play.random_moments(play.seen, rng))
    encoder = stages.train_encoder(workshop, samples, rng)
    tracks = stages.track_play(workshop, play, encoder, play.order)
    is_unseen = np.isin(tracks.episode, play.unseen)
    seen, held_out = tracks.where(~is_unseen), tracks.where(is_unseen)
    needed = HORIZONS[-1][1] + 2
    if not len(seen.runs(needed)) or not len(held_out.runs(needed)):
        raise WorldsimError(f"Too few episodes keep their objects in plain view for {needed} steps on end.")
    _require_positions(play.spec, seen)
    weights = stages.train_decoder(workshop, encoder, samples, rng)
    description = Description(
        spec=play.bounded(tracks.action), task=play.task, effectors=tuple(encoder.effectors)
    )
    count = encoder.count
    design = Design(
        particles=count, effector_radii=tuple(encoder.effector_radii), neighbours=min(count - 1, 6)
    )
    torch.manual_seed(workshop.plan.seed)
    step = Step(description, design, encoder.shape)
    stages.train_scorer(workshop, step, seen)
    for_scorecard = min(0.25 * workshop.seconds, 8 + count)
    stages.train_dynamics(workshop, step, encoder.shape, seen, workshop.left - for_scorecard)
    weights |= {f"step.{name}": value.numpy() for name, value in step.state_dict().items()}
    weights |= {"encoder.background": encoder.background, "encoder.shape": encoder.shape.distances}
    weights["starts"] = _starts(step, tracks)
    return ParticleModel(description, design, weights), seen, held_out


def _require_positions(spec: Spec, tracks: Tracks) -> None:
    pulls = robot_response(tracks)[2:].sum(axis=0)  # the share of the way to its action that a step goes
    for dimension, pull in zip(spec.action, pulls, strict=True):
        if pull < LEAST_PULL:
            raise WorldsimError(
                f"The robot's state does not go to where action {dimension.name!r} says. This model needs "
                "actions that are positions, in the state's order and units, and not speeds or changes."
            )


@torch.no_grad()
def _starts(step: Step, tracks: Tracks) -> Array:
    """The first latents of the episodes. Where enough are, only those that the model leaves at rest."""
    firsts = np.flatnonzero(tracks.sound & (tracks.step == 0))
    rows = (firsts if len(firsts) else tracks.runs(2))[:MOST_STARTS]
    starts = pack(tracks.poses[rows], tracks.state[rows], tracks.state[rows], step.dynamics.lever)
    window = torch.from_numpy(starts)[:, None].expand(-1, 2, -1)
    noise = torch.zeros(tracks.poses[rows, :, 0].size, 3)
    following, readings = step(window, torch.from_numpy(tracks.state[rows]), noise)
    still = (following[:, 1] - following[:, 0]).abs().amax(dim=1) < 0.01
    calm = (still & (readings[:, 1] < 0.3)).numpy()
    return np.asarray(starts[calm] if calm.mean() > 0.5 else starts)
