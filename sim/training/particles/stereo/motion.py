"""Teaching the dynamics, by rollouts from noisy context."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from worldsim.sim.accelerator import has_bf16
from worldsim.sim.arrays import Array
from worldsim.sim.particles.stereo.dynamics import CONSISTENCY, Dynamics
from worldsim.sim.particles.stereo.poses import moved
from worldsim.sim.particles.stereo.solid import Solid
from worldsim.sim.training.particles.flat import robot_response
from worldsim.sim.training.particles.rollouts import Curriculum, Horizon, soft_length
from worldsim.sim.training.particles.tracks import Tracks

HORIZONS = Horizon(0.5, 1, 1024), Horizon(1.0, 4, 384)
CONTEXT_NOISE = 0.07  # pixels
PLAIN_ODDS = 0.25  # of rest and of carrying, which are soon learned, beside 1 for any other step
FRESH = 0.03  # the share of the rollouts that know nothing of the step before, as in a start from a picture
LEAST_STEPS = 50  # for a fit by least squares
UPSET = 0.25  # the share of the rollouts from rest
LEAST_UPSET, DEEPEST_UPSET, HIGHEST_UPSET = 0.8, 5.0, 30.0  # pixels


@torch.no_grad()
def prepare(dynamics: Dynamics, tracks: Tracks, solid: Solid, to_space: Array) -> None:
    """Set what needs no descent."""
    dynamics.touch.take_shape(solid.field()[0, 0])
    spread = tracks.state.std(axis=0).clip(min=1e-6) / 8
    spread[:3] = 1 / np.linalg.norm(to_space[:3], axis=1)
    line = torch.linspace(-1, 1, solid.field().shape[-1])
    inside = torch.cartesian_prod(line, line, line).flip(1)[solid.field().flatten() < 0, :2]
    lopsided = (inside * inside.norm(dim=1, keepdim=True) ** 8).sum(dim=0)
    up = torch.from_numpy(np.median(tracks.poses[:, 0, 9:], axis=0))
    arrows = functional.normalize(torch.stack([up, functional.pad(lopsided, (0, 1))], dim=1), dim=0)
    values = robot_response(untouched(tracks)), to_space, tracks.state.mean(axis=0), spread, arrows
    for name, value in zip(("response", "to_space", "middle", "spread", "arrows"), values, strict=True):
        dynamics.get_buffer(name).copy_(torch.as_tensor(value))


def untouched(tracks: Tracks) -> Tracks:
    """With only the rows sound on which the object lies by itself. On the others a gripper may stall."""
    free = replace(tracks, fit=tracks.fit * _resting(tracks).numpy())
    return free if len(free.runs(3)) >= LEAST_STEPS else tracks


def _moves(poses: Tensor) -> Tensor:
    return (poses != poses.roll(-1, 0)).any(dim=1)


def grip(tracks: Tracks, guess: Array) -> Array:
    """From the hand's place to that of what it holds, by the steps on which they move together."""
    rows = tracks.runs(2)
    hand, place = tracks.state[:, :3], tracks.poses[:, 0, :3]
    reach, shift = hand[rows + 1] - hand[rows], place[rows + 1] - place[rows]
    stride, scale = np.linalg.norm(shift, axis=1), guess[:3]
    for slack in (0.15, 0.05, 0.03):
        together = (stride > 1) & (np.linalg.norm(reach @ scale - shift, axis=1) < slack * stride)
        lifted = together & (shift[:, 2] > stride / 2)
        if lifted.sum() < LEAST_STEPS:
            return guess
        scale = np.linalg.lstsq(reach[together], shift[together])[0]
    return np.vstack([scale, np.median((place - hand @ scale)[rows[lifted]], axis=0)])


class MotionLesson:
    """A loss for `optimise`."""

    def __init__(self, dynamics: Dynamics, tracks: Tracks) -> None:
        self._dynamics, self._quick = dynamics, has_bf16(torch.device("cpu"))
        self._latents = latents = torch.from_numpy(tracks.latents())
        poses, states, _ = dynamics.parts(latents)
        self._moves = _moves(poses)[:, None]
        with torch.no_grad():
            move = dynamics.arcs(poses, poses.roll(-1, 0))
            carried = functional.pad((states.roll(-1, 0) - states)[:, :3] @ dynamics.to_space[:3], (0, 3))
            novelty = torch.minimum(move.norm(dim=1), (move - carried).norm(dim=1)).clamp(max=1)

        def odds(rows: Tensor, horizon: Horizon) -> Tensor:
            return PLAIN_ODDS + torch.stack([novelty[rows + row] for row in range(horizon.rows)]).mean(dim=0)

        self._curriculum = Curriculum(HORIZONS, tracks, odds)
        self._resting = _resting(tracks)
        outermost = np.quantile(tracks.poses[:, 0, :2], [0.005, 0.995], axis=0)
        self._border = torch.from_numpy(outermost + np.array([[0.3], [-0.3]]))

    def __call__(self, done: float) -> Tensor:
        dynamics = self._dynamics
        steps, rows = self._curriculum.draw(done)
        upset = self._resting[rows + 1, None] & (torch.rand(len(rows), 1) < UPSET)
        window = self._context(rows, upset)
        losses = []
        for step in range(steps):
            target, state, action = dynamics.parts(self._latents[rows + step + 2])
            moves = self._moves[rows + step + 1] | (upset & (step == 0))
            proposal = dynamics.propose(window[0], window[1], action, self._quick)
            pose = dynamics.parts(window[1])[0]
            played = proposal.move + CONSISTENCY.sample(proposal.denoiser, torch.randn_like(proposal.move))
            following = moved(pose, moves * played / dynamics.to_arcs())
            miss = _length(dynamics.arcs(following, target))
            gate = functional.binary_cross_entropy_with_logits(proposal.moves, moves.float())
            losses.append(
                miss.log1p().mean()
                + _length((proposal.state - state) / dynamics.spread).log1p().mean()
                + 0.3 * gate
            )
            if step == 0:
                rest = (dynamics.arcs(pose, target) - proposal.move).detach().clamp(-1, 1)
                denoising = (moves * _length(CONSISTENCY.miss(proposal.denoiser, rest)).log1p()).mean()
                first_step = 0.05 * denoising + 0.01 * (proposal.doubt - miss.detach().log()).abs().mean()
            window = [window[1], torch.cat([following, proposal.state, action], dim=1)]
        return torch.stack(losses).mean() + first_step

    def _context(self, rows: Tensor, upset: Tensor) -> list[Tensor]:
        """With slight noise. An upset object is also put out of its place, and must go back."""
        dynamics, count = self._dynamics, len(rows)
        shift = CONTEXT_NOISE * torch.randn(count, 6) * torch.randn(count, 1)
        shift += upset * self._upsets(rows + 1)
        window = []
        for step in range(2):
            pose, *robot = dynamics.parts(self._latents[rows + step])
            jitter = CONTEXT_NOISE / 3 * torch.randn(count, 6) * self._moves[rows]
            window.append(torch.cat([moved(pose, (shift + jitter) / dynamics.to_arcs()), *robot], dim=1))
        pose, state, _ = dynamics.parts(window[1])
        fresh = torch.rand(count, 1) < FRESH
        return [torch.where(fresh, torch.cat([pose, state, state], dim=1), latent) for latent in window]

    def _upsets(self, rows: Tensor) -> Tensor:
        """Up or down, and tilted. Where the object is as far out as it goes, often farther out instead."""
        count, places = len(rows), self._latents[rows, :2]
        sizes, choice = torch.rand(count, 1), torch.rand(count, 1)
        large, small = (
            LEAST_UPSET * (most / LEAST_UPSET) ** sizes for most in (HIGHEST_UPSET, DEEPEST_UPSET)
        )
        outward = (places > self._border[1]).float() - (places < self._border[0]).float()
        outward *= small * (choice > 0.4)
        height = torch.where(choice < 0.2, -small, large) * ~outward.any(dim=1, keepdim=True)
        return torch.cat([outward, height, torch.randn(count, 2) * torch.rand(count, 1), 0 * height], dim=1)


def _resting(tracks: Tracks) -> Tensor:
    """The rows at which the hand cannot be holding the object: it has moved without it, and will again."""
    moves, hand = _moves(torch.from_numpy(tracks.poses[:, 0])), torch.from_numpy(tracks.state[:, :3])
    strides = (hand.roll(-1, 0) - hand).norm(dim=1)
    spells = (moves | moves.roll(1)).cumsum(dim=0)
    so_far: Tensor = strides.double().cumsum(dim=0) / strides.mean()
    first, last = torch.searchsorted(spells, spells), torch.searchsorted(spells, spells, right=True) - 1
    return ~moves & ((so_far - so_far[first]) > 1) & ((so_far[last] - so_far) > 1)


def _length(errors: Tensor) -> Tensor:
    return soft_length(errors, 0.03)
