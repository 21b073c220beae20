"""One step of play as one network, which every back end runs."""

import torch
from torch import Tensor, nn

from worldsim.sim.particles.scorer import within
from worldsim.sim.particles.stereo.design import StereoDesign
from worldsim.sim.particles.stereo.dynamics import CONSISTENCY, NEAR, Dynamics, perceptron
from worldsim.sim.particles.stereo.poses import moved, squared_up

STILL_BELOW = 0.0  # the gate's logit


class Step(nn.Module):
    span: Tensor
    room: Tensor

    def __init__(self, design: StereoDesign, size: int) -> None:
        super().__init__()
        self.dynamics, self.scorer = Dynamics(design, size), perceptron(10 + 3 * size - 3, 96, 96, 96, 2)
        self.register_buffer("span", torch.zeros(2))  # the lowest and highest scores in the play
        self.register_buffer("room", torch.zeros(2, 12))  # the least and the most that a pose's numbers were

    def forward(self, window: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Slide the (batch, 2, latent) window on by one. The first six of the (batch, 12) noise are used.

        Also gives (batch, 2): the score, and the pixels by which the object's move may be wrong.
        """
        dynamics, (older, newer) = self.dynamics, window.unbind(dim=1)
        proposal, pose = dynamics.propose(older, newer, action), dynamics.parts(newer)[0]
        move = proposal.move + CONSISTENCY.sample(proposal.denoiser, noise[:, :6])
        following = squared_up(moved(pose, move / dynamics.to_arcs()))
        moves = proposal.moves > STILL_BELOW
        pose = torch.where(moves, torch.minimum(torch.maximum(following, self.room[0]), self.room[1]), pose)
        latent = torch.cat([pose, proposal.state, action], dim=1)
        share, is_top = self.scorer(self.situation(newer, latent)).chunk(2, dim=1)
        score = torch.where(is_top > 0, self.span[1], within(self.span, share.clamp(0.0, 0.99)))
        return torch.stack([newer, latent], dim=1), torch.cat([score, moves * proposal.doubt.exp()], dim=1)

    def situation(self, older: Tensor, newer: Tensor) -> Tensor:
        """What the scorer sees. It gives a share of the span, and the logit that the score is at the top."""
        dynamics = self.dynamics
        (before, earlier, _), (pose, state, action) = dynamics.parts(older), dynamics.parts(newer)
        place, offset, arrows = dynamics.relation(pose, state)
        stride = dynamics.arcs(before, pose).norm(dim=1, keepdim=True)
        leads = torch.cat([(other - state) / dynamics.spread for other in (earlier, action)], dim=1)
        bounded = [3 * torch.tanh(offset / NEAR), torch.tanh(stride), torch.tanh(leads / 3)]
        return torch.cat([2 * place / NEAR, arrows[:, 0], dynamics.joints(state) / 4, *bounded], dim=1)
