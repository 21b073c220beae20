"""From play to a particle model of any kind."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch

from worldsim.recorders import Spec, WorldsimError
from worldsim.sim.particles.model import ParticleModel
from worldsim.sim.training.particles.calibration import calibrate
from worldsim.sim.training.particles.examination import examine
from worldsim.sim.training.particles.stages import Samples, as_samples
from worldsim.sim.training.particles.tracks import Tracks
from worldsim.sim.training.play import Play
from worldsim.sim.training.workshop import Trained, Workshop

TRIAL_PICTURES = 150


class Taught(NamedTuple):
    model: ParticleModel[Any]
    seen: Tracks  # the play that it learned from
    held_out: Tracks


class Kind(NamedTuple):
    reason: str  # what the pictures show, when it is chosen
    require_shape: Callable[[Spec], None]
    explains: Callable[[Samples, np.random.Generator], bool]  # or raises WorldsimError
    train: Callable[[Workshop, Play], Taught]


def suits(kind: Kind, play: Play) -> bool:
    """Whether the actions are places for the robot, and the kind explains a sample of the pictures."""
    rng = np.random.default_rng(0)
    try:
        kind.require_shape(play.spec)
        columns = [play.columns(episode) for episode in play.seen[:20]]
        state, action = (np.concatenate([column[part] for column in columns]) for part in (0, 1))
        if (np.abs(action - state).mean(axis=0) > 0.7 * state.std(axis=0)).any():
            return False
        return kind.explains(as_samples(islice(play.random_moments(play.seen, rng), TRIAL_PICTURES)), rng)
    except WorldsimError:
        return False


def train_particles(kind: Kind, workshop: Workshop, play: Play) -> Trained:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the matrices are small, and a second thread only waits on a busy machine
    try:
        model, seen, held_out = kind.train(workshop, play)
        report = workshop.reporter("Scorecard")
        report(0)
        scorecard, limits = examine(model, play, held_out), calibrate(model, play, seen, held_out)
        report(1)
    finally:
        torch.set_num_threads(threads)
    preview, episodes = model.decode(model.weights["starts"][0])[0], len(np.unique(seen.episode))
    return Trained(
        model.description, model.design, model.weights, limits, preview, episodes, len(seen.step), scorecard
    )
