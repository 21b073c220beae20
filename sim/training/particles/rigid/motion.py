"""Teaching the dynamics: least squares for the robot, and rollouts with noisy context for the particles."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from worldsim.sim.arrays import Array
from worldsim.sim.particles.rigid.dynamics import CONSISTENCY, Dynamics
from worldsim.sim.particles.rigid.shape import Shape
from worldsim.sim.training.particles.rollouts import Curriculum, Horizon, soft_length
from worldsim.sim.training.particles.tracks import Tracks

HORIZONS = Horizon(0.5, 1, 768), Horizon(1.0, 3, 768)  # the batches are of particles
CONTEXT_NOISE = 0.08  # pixels
STILL_ODDS, LONG_STRIDE = 0.5, 2.0  # a step is drawn by the first plus its pixels moved, up to the second
MOVED = 0.08  # pixels in a step: less is the encoder's own noise


def likely_walls(tracks: Tracks, shape: Shape) -> Array:
    """(low and high, x and y): where the particles' outermost points most often come to a stop."""
    poses = tracks.poses[tracks.sound]
    poses = poses[:: max(1, poses.size // 60_000)]
    corners = shape.outline[:: max(1, len(shape.outline) // 100)] * np.exp(1j * poses[..., 2:] / shape.lever)
    walls = np.empty((2, 2), np.float32)
    for axis, offsets in enumerate((corners.real, corners.imag)):
        for side, sign in enumerate((-1, 1)):
            outermost = np.sort((sign * (poses[..., axis, None] + offsets)).max(axis=(1, 2)))
            far = outermost[int(0.85 * len(outermost)) :]
            crowd = np.searchsorted(far, far + 0.2) - np.searchsorted(far, far - 0.2)
            walls[side, axis] = sign * far[crowd.argmax()]
    return walls


class MotionLesson:
    """A loss for `optimise`."""

    def __init__(self, dynamics: Dynamics, tracks: Tracks) -> None:
        device = dynamics.walls.device
        self._dynamics = dynamics
        self._latents = torch.from_numpy(tracks.latents()).to(device)
        strides = np.linalg.norm(np.diff(tracks.poses, axis=0), axis=2).max(axis=1)
        odds = torch.from_numpy(STILL_ODDS + np.minimum(strides, LONG_STRIDE))  # rest is soon learned
        horizons = [h._replace(batch=max(8, h.batch // dynamics.design.particles)) for h in HORIZONS]
        self._curriculum = Curriculum(horizons, tracks, lambda rows, _: odds[rows + 1])

    def __call__(self, done: float) -> Tensor:
        dynamics = self._dynamics
        steps, rows = self._curriculum.draw(done)
        rows, batch = rows.to(self._latents.device), len(rows)
        truth = [self._latents[rows + step] for step in range(steps + 2)]
        poses = [dynamics.parts(latent)[0] for latent in truth]
        robots = [dynamics.parts(latent)[1] for latent in truth]
        shift = CONTEXT_NOISE * torch.randn_like(poses[0]) * torch.randn_like(poses[0][:, :1])
        window = [pose + shift + CONTEXT_NOISE / 4 * torch.randn_like(pose) for pose in poses[:2]]
        losses = []
        for step in range(steps):
            older, newer = (
                torch.cat([pose.reshape(batch, -1), robot], dim=1)
                for pose, robot in zip(window, robots[step:], strict=False)
            )
            proposal = dynamics.propose(older, newer, robots[step + 2][:, dynamics.size :])
            target = poses[step + 2]
            played = proposal.poses + CONSISTENCY.sample(proposal.denoiser, torch.randn_like(target))
            losses.append(_robust(played - target))
            if step == 0:
                miss = CONSISTENCY.miss(proposal.denoiser, (target - proposal.poses).detach())
                moved = ((target - poses[1]).norm(dim=1, keepdim=True) > MOVED).float()
                gate = functional.binary_cross_entropy_with_logits(proposal.moves, moved)
                first_step = 0.1 * _robust(miss) + 0.05 * gate
            window = [window[1], played]
        return torch.stack(losses).mean() + first_step


def _robust(error: Tensor) -> Tensor:
    """It grows ever more slowly, because a push on a corner can go either way."""
    return soft_length(error, 0.05).log1p().mean()
