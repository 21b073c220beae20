"""From a dataset to a world's folder."""

import hashlib
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from worldsim.recorders import Dataset, Spec, WorldsimError
from worldsim.recorders.console import Progress, no_progress
from worldsim.recorders.files import write_record
from worldsim.recorders.framing import Framing
from worldsim.recorders.home import typed_path
from worldsim.sim.description import Description
from worldsim.sim.learned.folder import CONFIG, PREVIEW, WEIGHTS, Recipe, WorldConfig, write_arrays
from worldsim.sim.particles.design import Design
from worldsim.sim.particles.model import ParticleModel, pack
from worldsim.sim.particles.sight import Array
from worldsim.sim.particles.step import Step
from worldsim.sim.training import stages
from worldsim.sim.training.calibration import calibrate
from worldsim.sim.training.examination import examine
from worldsim.sim.training.motion import HORIZONS, robot_response
from worldsim.sim.training.play import Play
from worldsim.sim.training.tracks import Tracks
from worldsim.sim.training.workshop import Plan, Workshop, open_workshop

PRESETS = ("particles",)
LEAST_MINUTES, MOST_MINUTES = 0.25, 100_000
HELD_OUT = 10  # one episode in this many, up to MOST_HELD_OUT
MOST_HELD_OUT = 200
MOST_STARTS = 2000
LEAST_PULL = 0.02


def train_world(
    dataset: str | Path,
    output: str | Path,
    preset: str = "particles",
    minutes: float = 10,
    seed: int = 0,
    framing: Framing | None = None,
    progress: Progress = no_progress,
    began: float | None = None,
) -> WorldConfig:
    """Train within `minutes` of the monotonic time `began`, or carry on the training in `output`."""
    began, output = began or time.monotonic(), typed_path(output).absolute()
    if preset not in PRESETS:
        raise WorldsimError(f"There is no preset called {preset!r}. Use {', '.join(PRESETS)}.")
    if not LEAST_MINUTES <= minutes <= MOST_MINUTES:
        raise WorldsimError(f"--minutes must be from {LEAST_MINUTES} to {MOST_MINUTES}, not {minutes:g}.")
    source, framing = Dataset(dataset), framing or Framing()
    play = Play(source, framing)
    episodes = hashlib.sha256(repr([(e.id, e.rows) for e in play.episodes]).encode()).hexdigest()
    plan = Plan(episodes=episodes, framing=framing, preset=preset, seed=seed)
    torch.set_num_threads(1)  # the matrices are small, and a second thread only waits on a busy machine
    with open_workshop(output, plan, 60 * minutes, began, progress) as workshop:
        model, seen, held_out = _train(workshop, play, seed)
        report = workshop.reporter("Scorecard")
        report(0)
        scorecard, limits = examine(model, play, held_out), calibrate(model, play, seen, held_out)
        used = len(np.unique(seen.episode))
        config = WorldConfig(
            description=model.description,
            model=model.design,
            limits=limits,
            recipe=Recipe(
                dataset=source.path.name, episodes=used, steps=len(seen.step), minutes=minutes, seed=seed
            ),
            scorecard=scorecard,
            weights_sha256=write_arrays(output / WEIGHTS, model.weights),
        )
        preview = model.decode(model.weights["starts"][0])
        (output / PREVIEW).write_bytes(cv2.imencode(".png", preview[..., ::-1])[1].tobytes())
        report(1)
        write_record(output / CONFIG, config)  # last, since it makes the folder a world
    return config


def _train(workshop: Workshop, play: Play, seed: int) -> tuple[ParticleModel, Tracks, Tracks]:
    """The model, the play that it learned from, and the play that was held out."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(play.episodes))
    unseen = order[1::HELD_OUT][:MOST_HELD_OUT]
    samples = stages.take_samples(workshop, play.random_moments(np.setdiff1d(order, unseen), rng))
    encoder = stages.train_encoder(workshop, samples, rng)
    tracks = stages.track_play(workshop, play, encoder, order)
    is_unseen = np.isin(tracks.episode, unseen)
    seen, held_out = tracks.where(~is_unseen), tracks.where(is_unseen)
    needed = HORIZONS[-1][1] + 2
    if not len(seen.runs(needed)) or not len(held_out.runs(needed)):
        raise WorldsimError(f"Too few episodes keep their objects in plain view for {needed} steps on end.")
    _require_positions(play.spec, seen)
    weights = stages.train_decoder(workshop, encoder, samples, rng)
    description = Description(
        spec=_bounded(play.spec, tracks), task=play.task, effectors=tuple(encoder.effectors)
    )
    count = encoder.count
    design = Design(
        particles=count, effector_radii=tuple(encoder.effector_radii), neighbours=min(count - 1, 6)
    )
    torch.manual_seed(seed)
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


def _bounded(spec: Spec, tracks: Tracks) -> Spec:
    """Actions stay within what was played."""
    spans = zip(
        spec.action, tracks.action.min(axis=0).tolist(), tracks.action.max(axis=0).tolist(), strict=True
    )
    action = tuple(d.model_copy(update={"low": low, "high": high}) for d, low, high in spans)
    return spec.model_copy(update={"action": action})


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
