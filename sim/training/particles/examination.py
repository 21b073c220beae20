"""Measuring a new model on play that it never saw, for its scorecard."""

from typing import Any, NamedTuple

import numpy as np
import torch

from worldsim.sim.arrays import Array
from worldsim.sim.evaluation.pixels import overlap, psnr
from worldsim.sim.evaluation.results import SCORED_STEP
from worldsim.sim.particles.model import ParticleModel
from worldsim.sim.training.particles.tracks import Tracks
from worldsim.sim.training.play import Play

MOST_RUNS = 100


class Rollouts(NamedTuple):
    rows: Array  # (run,) at which each began
    latents: Array  # (step, run, latent)
    scores: Array  # (step, run)


def roll_out(model: ParticleModel[Any], tracks: Tracks, steps: int) -> Rollouts:
    """Open loop from the first sound run of each episode. Where none is that long, the longest will do."""
    while not len(runs := tracks.runs(steps + 1)):
        steps //= 2
    rows = runs[np.unique(tracks.episode[runs], return_index=True)[1]][:MOST_RUNS]
    latents, network = torch.from_numpy(tracks.latents()), model.network()
    window = torch.stack([latents[np.where(tracks.follows[rows], rows - 1, rows)], latents[rows]], dim=1)
    noise, history = torch.Generator().manual_seed(0), []
    noise_shape = len(rows) * model.design.particles, model.design.channels
    for step in range(steps):
        action = torch.from_numpy(tracks.action[rows + step])
        window, readings = network(window, action, torch.randn(noise_shape, generator=noise))
        history.append((window[:, 1].numpy(), readings[:, 0].numpy()))
    return Rollouts(rows, *map(np.stack, zip(*history, strict=True)))


def examine(model: ParticleModel[Any], play: Play, held_out: Tracks) -> dict[str, float]:
    rollouts = roll_out(model, held_out, SCORED_STEP)
    steps = len(rollouts.latents)
    ious, frozen, psnrs = [], [], list[float]()
    for row, latent in zip(rollouts.rows, rollouts.latents[-1], strict=True):
        (first, first_state), (truth, state) = (
            play.moment(held_out.episode[row], held_out.step[row] + n) for n in (0, steps)
        )
        frames, true_mask = model.decode(latent), model.objects(truth, state)
        ious.append(overlap(model.objects(frames, latent[model.state_at]), true_mask))
        frozen.append(overlap(model.objects(first, first_state), true_mask))
        psnrs.extend(map(psnr, frames, truth))
    true_scores = held_out.score[rollouts.rows + np.arange(steps)[:, None]]
    scorecard = {
        f"iou_{steps}": np.mean(ious),
        f"frozen_iou_{steps}": np.mean(frozen),
        f"psnr_{steps}": np.mean(psnrs),
        "score_error": np.abs(rollouts.scores - true_scores).mean(),
        "episodes": len(ious),
    }
    return {name: round(float(value), 3) for name, value in scorecard.items()}
