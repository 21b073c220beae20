"""The stages that every particle model's training has. Each keeps its work, and skips what is done."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import nn

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.learned.folder import write_arrays
from worldsim.sim.particles.model import Track, pack
from worldsim.sim.training.particles.tracks import Tracks
from worldsim.sim.training.play import Clip, Play
from worldsim.sim.training.workshop import Workshop

LEAST_SAMPLES, MOST_SAMPLES = 150, 2000
MOST_STARTS = 2000

Sight = TypeVar("Sight")


class Samples(NamedTuple):
    frames: list[Frame]  # (moment, height, width, 3) for each camera
    states: Array


def as_samples(moments: Iterable[tuple[list[Frame], Array]]) -> Samples:
    frames, states = zip(*moments, strict=True)
    return Samples([np.stack(camera) for camera in zip(*frames, strict=True)], np.stack(states))


def take_samples(workshop: Workshop, moments: Iterator[tuple[list[Frame], Array]]) -> Samples:
    report, seconds, start = workshop.reporter("Sampling pictures"), 0.03 * workshop.left, time.monotonic()
    taken = []
    for moment in islice(moments, MOST_SAMPLES):
        taken.append(moment)
        report(len(taken) / MOST_SAMPLES)
        if len(taken) >= LEAST_SAMPLES and time.monotonic() - start > seconds:
            break
    report(1)
    return as_samples(taken)


def track_play(
    workshop: Workshop,
    play: Play,
    look: Callable[[Clip], Sight],
    track: Callable[[list[Sight], list[Array]], list[Track]],
    together: float,
) -> Tracks:
    """As many episodes as fit in the first third of the time.

    `look` keeps what is needed of a clip. `track` gets about `together` steps of those, with their states.
    """
    report, order = workshop.reporter("Encoding the play"), play.order
    parts = [Tracks(**load_file(path)) for path in sorted(workshop.folder.glob("tracks-*.safetensors"))]
    done = sum(len(np.unique(part.episode)) for part in parts)
    closed = workshop.folder / "tracks-closed"  # later stages have seen them, so no more may be added
    most_steps = min(together, 100 * workshop.seconds)
    while done < len(order) and not closed.exists() and (not parts or workshop.spent < workshop.seconds / 3):
        sights: list[Sight] = []
        clips: list[tuple[list[Array], int, int]] = []
        while done < len(order) and (
            done < 2 or sum(len(columns[0]) for columns, _, _ in clips) < most_steps
        ):
            for clip in play.clips(order[done]):
                sights.append(look(clip))
                clips.append((clip.columns, clip.episode, clip.first_step))
            done += 1
        tracks = track(sights, [columns[0] for columns, _, _ in clips])
        parts.append(Tracks.joined([Tracks.of_clip(t, *clip) for t, clip in zip(tracks, clips, strict=True)]))
        write_arrays(workshop.folder / f"tracks-{len(parts):06}.safetensors", vars(parts[-1]))
        report(done / len(order))
    closed.touch()
    report(1)
    return Tracks.joined(parts)


def split(tracks: Tracks, play: Play, needed: int) -> tuple[Tracks, Tracks]:
    """The play to learn from, and the play that is held out. Each must have a run of `needed` steps."""
    is_unseen = np.isin(tracks.episode, play.unseen)
    seen, held_out = tracks.where(~is_unseen), tracks.where(is_unseen)
    if not len(seen.runs(needed)) or not len(held_out.runs(needed)):
        raise WorldsimError(f"Too few episodes keep their objects in plain view for {needed} steps on end.")
    return seen, held_out


@torch.no_grad()
def starts(step: nn.Module, tracks: Tracks) -> Array:
    """The first latents of the episodes. Where enough are, only those that the model leaves at rest."""
    firsts = np.flatnonzero(tracks.sound & (tracks.step == 0))
    rows = (firsts if len(firsts) else tracks.runs(2))[:MOST_STARTS]
    poses, state = tracks.poses[rows], tracks.state[rows]
    latents = pack(poses, state, state)
    window = torch.from_numpy(latents)[:, None].expand(-1, 2, -1)
    following, readings = step(window, torch.from_numpy(state), torch.zeros(poses.shape).flatten(0, 1))
    still = (following[:, 1] - following[:, 0])[:, : poses[0].size].abs().amax(dim=1) < 0.01
    calm = (still & (readings[:, 1] < 0.3)).numpy()
    return np.asarray(latents[calm] if calm.mean() > 0.5 else latents)
