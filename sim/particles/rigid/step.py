"""One step of play as one network, which every back end runs."""

from math import tau

import torch
from torch import Tensor, nn

from worldsim.sim.description import Description
from worldsim.sim.particles.rigid.design import RigidDesign
from worldsim.sim.particles.rigid.dynamics import CONSISTENCY, Dynamics
from worldsim.sim.particles.rigid.scorer import RigidScorer
from worldsim.sim.particles.rigid.shape import Shape

STILL_BELOW = -1.0  # the gate's logit: a missed push costs more than a needless one


class Step(nn.Module):
    arcs: Tensor

    def __init__(self, description: Description, design: RigidDesign, shape: Shape) -> None:
        super().__init__()
        self.dynamics = Dynamics(design, shape, description.effectors)
        self.scorer = RigidScorer(description.spec.cameras[0], shape, design.particles)
        arcs = torch.tensor([0, 0, 1] * design.particles + [0] * 2 * self.dynamics.size)
        self.register_buffer("arcs", arcs.float(), persistent=False)

    def forward(self, window: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Slide the (batch, 2, latent) window on by one. Noise is (batch × particle, 3).

        Also gives (batch, 1 + edge): the score, then how many pixels the particles overlap each
        effector, the walls and their neighbours.
        """
        batch, (older, newer) = len(window), window.unbind(dim=1)
        proposal = self.dynamics.propose(older, newer, action)
        moved = proposal.poses + CONSISTENCY.sample(proposal.denoiser, noise)
        poses = torch.where(proposal.moves > STILL_BELOW, moved, self.dynamics.parts(newer)[0])
        latent = torch.cat([poses.reshape(batch, -1), proposal.state, action], dim=1)
        # Whole turns are taken off, so that angles keep their precision in a run of any length.
        turn = tau * self.dynamics.lever
        turns = (latent * (self.arcs / turn)).round() * turn
        overlaps = -proposal.gaps.reshape(batch, -1, self.dynamics.edges).amin(dim=1)
        window = torch.stack([newer, latent], dim=1) - turns[:, None]
        return window, torch.cat([self.scorer(poses), overlaps], dim=1)
