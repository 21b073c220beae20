"""From play to a particle model of any kind."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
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

TRIAL_EPISODES, TRIAL_PICTURES = 20, 150


class Taught(NamedTuple):
    model: ParticleModel[Any]
    seen: Tracks  # the play that it learned from
    held_out: Tracks


class Kind(NamedTuple):
    reason: str  # what the pictures show, when it is chosen
    require_shape: Callable[[Spec], None]
    explains: Callable[[Samples, np.random.Generator], bool]  # or raises WorldsimError
    train: Callable[[Workshop, Play], Taught]


def first_that_suits(kinds: Mapping[str, Kind], play: Play) -> str | None:
    """The first kind that explains a sample of the pictures, if the actions are places for the robot."""
    fitting = [name for name, kind in kinds.items() if _takes(kind, play.spec)]
    if not fitting:
        return None
    play.check()  # the trials take sound numbers for granted
    state, action, _ = map(np.concatenate, zip(*map(play.columns, play.seen[:TRIAL_EPISODES]), strict=True))
    if (np.abs(action - state).mean(axis=0) > 0.7 * state.std(axis=0)).any():
        return None
    rng = np.random.default_rng(0)
    samples = as_samples(islice(play.random_moments(play.seen, rng), TRIAL_PICTURES))
    for name in fitting:
        with suppress(WorldsimError):
            if kinds[name].explains(samples, copy.deepcopy(rng)):  # no trial sways the next
                return name
    return None


def _takes(kind: Kind, spec: Spec) -> bool:
    try:
        kind.require_shape(spec)
    except WorldsimError:
        return False
    return True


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
