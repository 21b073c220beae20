"""The limits of a new world's alarm, from real play that it never saw."""

from typing import Any

import numpy as np
import torch

from worldsim.sim.arrays import Array
from worldsim.sim.learned.folder import Limits
from worldsim.sim.particles.model import ParticleModel
from worldsim.sim.training.particles.tracks import Tracks
from worldsim.sim.training.play import Play

TAKE = 200  # steps
USUAL_TAKES = 0.85  # the rest may hold accidents, such as an object forced through a wall
MARGIN = 2.0  # pixels beyond the usual takes' deepest overlap
USUAL_PICTURES = 0.99
MOST_PICTURES, MOST_ROWS = 200, 40_000
ROWS_TOGETHER = 2000  # particles


def calibrate(model: ParticleModel[Any], play: Play, seen: Tracks, held_out: Tracks) -> Limits:
    rows, count = held_out.runs(2), model.design.particles
    shown = rows[:: 1 + len(rows) * min(count, 4) // MOST_PICTURES]
    moments = (play.moment(held_out.episode[row], held_out.step[row]) for row in shown)
    fits = [model.encode(frames, state)[1] for frames, state in moments]
    rows = rows[: MOST_ROWS // count]
    overlaps = _overlaps(model, held_out, rows)
    deepest = np.maximum.reduceat(overlaps, np.arange(0, len(rows), TAKE))
    return Limits(
        lead=np.abs(seen.action - seen.state).max(),
        strains=(np.quantile(deepest, USUAL_TAKES, axis=0) + MARGIN).tolist(),
        fit=np.quantile(fits, 1 - USUAL_PICTURES) - 0.02,
    )


def _overlaps(model: ParticleModel[Any], tracks: Tracks, rows: Array) -> Array:
    """(row, edge), one step on from the truth. Long rollouts would stray from the pushes, and touch less."""
    latents, network = torch.from_numpy(tracks.latents()), model.network()
    count, readings = model.design.particles, []
    for part in np.array_split(rows, 1 + len(rows) * count // ROWS_TOGETHER):
        window = torch.stack([latents[part], latents[part + 1]], dim=1)
        action = torch.from_numpy(tracks.action[part + 1])
        readings.append(network(window, action, torch.zeros(len(part) * count, model.design.channels))[1])
    return torch.cat(readings)[:, 1:].numpy()
