"""One step of play as one network."""

import torch
from torch import Tensor, nn

from worldsim.sim.description import Description
from worldsim.sim.particles.beads.design import BeadDesign
from worldsim.sim.particles.beads.dynamics import Dynamics
from worldsim.sim.particles.beads.scorer import BeadScorer
from worldsim.sim.particles.beads.spine import Spine

STILL = 0.004  # pixels: the encoder cannot see a smaller move, so none can have been learned


class Step(nn.Module):
    to_picture: Tensor
    to_state: Tensor
    origin: Tensor

    def __init__(self, description: Description, design: BeadDesign) -> None:
        super().__init__()
        camera, self._beads = description.spec.cameras[0], design.particles
        self.dynamics = Dynamics(design, camera.height, camera.width)
        self.scorer = BeadScorer(camera, Spine(design.particles, bool(design.link)))
        maps = torch.tensor([effector.to_picture for effector in description.effectors])
        order = torch.tensor([effector.axes for effector in description.effectors]).flatten().argsort()
        to_picture = torch.block_diag(*maps[..., :2].mT)[order]  # type: ignore[no-untyped-call]
        self.register_buffer("to_picture", to_picture, persistent=False)
        self.register_buffer("to_state", to_picture.inverse(), persistent=False)
        self.register_buffer("origin", maps[..., 2].flatten(), persistent=False)

    def forward(self, window: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """It is deterministic, so the noise goes unused."""
        now = window[:, 1]
        poses, state, _ = torch.split(now, [2 * self._beads, action.shape[1], action.shape[1]], dim=1)
        before = _complex(torch.cat([poses, state @ self.to_picture + self.origin], dim=1))
        after, overlaps = self.dynamics(before, _complex(action @ self.to_picture + self.origin))
        moves, reached = torch.split(after - before, [self._beads, action.shape[1] // 2], dim=1)
        poses = poses + torch.view_as_real(moves * (moves.abs() > STILL)).flatten(1)
        state = state + torch.view_as_real(reached).flatten(1) @ self.to_state
        latent = torch.cat([poses, state, action], dim=1)
        return torch.stack([now, latent], dim=1), torch.cat([self.scorer(poses), overlaps], dim=1)


def _complex(pairs: Tensor) -> Tensor:
    return torch.view_as_complex(torch.unflatten(pairs, 1, (-1, 2)))
