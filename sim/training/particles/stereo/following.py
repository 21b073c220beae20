"""Following the object through clips of play, all of them a step at a time."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from worldsim.sim.arrays import Array
from worldsim.sim.particles.model import Track
from worldsim.sim.particles.stereo.palette import Glimpse
from worldsim.sim.particles.stereo.poses import move_between, moved, squared_up
from worldsim.sim.particles.stereo.tracker import Sights, Tracker
from worldsim.sim.training.particles.stereo.reconstruction import DOUBT

SURPRISE = 0.012  # a fall in the fit that calls for a search
RETRY = 8  # steps between searches while the fit stays poor
STILL = 0.12  # pixels: a smaller move is the tracker's own noise


def follow(tracker: Tracker, glimpses: list[Glimpse], hands: list[Array]) -> list[Track]:
    """`hands` are each clip's places of the hand, in space."""
    lengths = torch.tensor([len(hand) for hand in hands])
    sights = Sights.of(Glimpse(*map(np.concatenate, zip(*glimpses, strict=True))), tracker.matrices)
    hand, firsts = torch.from_numpy(np.concatenate(hands)), lengths.cumsum(dim=0) - lengths
    doubt = float(tracker.locate(sights.at(firsts), 0).fit.median()) - DOUBT
    matches, before = [tracker.locate(sights.at(firsts), doubt)], firsts
    for step in range(1, int(lengths.max())):
        rows, last = firsts + (lengths - 1).clamp(max=step), matches[-1]
        now = sights.at(rows)
        # The object stayed, or went with the hand, or went as its pixels did, or is where they are.
        shifts = [0 * hand[rows], hand[rows] - hand[before], now.places - sights.places[before]]
        shifts.append(now.places - last.poses[:, :3])
        guesses = torch.stack([last.poses + functional.pad(shift, (0, 9)) for shift in shifts])
        best = torch.stack([tracker.error(now, guess) for guess in guesses]).argmin(dim=0)
        match = tracker.align(now, squared_up(guesses[best, torch.arange(len(rows))]), 5, 1)
        poor = (match.fit < doubt + DOUBT / 2) & (step % RETRY == 0)
        if len(unsure := (poor | (match.fit < last.fit - SURPRISE)).nonzero()[:, 0]):
            rival = tracker.locate(now.at(unsure), doubt - DOUBT, match.poses[unsure])
            match.improve(unsure, rival, margin=0.003)
        matches.append(match)
        before = rows
    poses, fit, visible, certainty = map(torch.stack, zip(*matches, strict=True))
    columns = _steadied(poses, certainty)[:, :, None], fit, visible
    return [Track(*(column[:n, clip].numpy() for column in columns)) for clip, n in enumerate(lengths)]


def _steadied(poses: Tensor, certainty: Tensor) -> Tensor:
    """(time, clip, 12), in which each stretch of rest has one pose: the mean of its own, by certainty."""
    certainty = certainty + 1e-3 * torch.eye(6)
    scale = certainty[..., :3, :3].diagonal(dim1=2, dim2=3).mean(dim=2)
    mean, total, means, rests = poses[0], certainty[0], [poses[0]], []
    for pose, weight, usual in zip(poses[1:], certainty[1:], scale[1:], strict=True):
        move = move_between(mean, pose)[..., None]
        pull = torch.linalg.solve(total + weight, weight @ move)
        rest = (move.mT @ total @ pull)[:, 0] < STILL**2 * usual[:, None]
        mean = torch.where(rest, moved(mean, pull[..., 0]), pose)
        total = weight + rest[..., None] * total
        means.append(mean)
        rests.append(rest)
    for step in reversed(range(len(rests))):
        means[step] = torch.where(rests[step], means[step + 1], means[step])
    return squared_up(torch.stack(means))
