"""The task's score, from where the particles lie on a learned map of the picture."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.recorders import Camera
from worldsim.sim.particles.pyramid import Pyramid
from worldsim.sim.particles.rigid.shape import Shape
from worldsim.sim.particles.scorer import Scorer

TEXELS = 2  # to a pixel
CHANNELS = 2
MOST_POINTS = 300  # at which the map is read, over all particles


class RigidScorer(Scorer):
    to_grid: Tensor

    def __init__(self, camera: Camera, shape: Shape, particles: int) -> None:
        super().__init__()
        self._particles, self._lever = particles, shape.lever
        self.map = Pyramid(CHANNELS, TEXELS * camera.height, TEXELS * camera.width, levels=6)
        self.curve = nn.Sequential(nn.Linear(CHANNELS, 16), nn.SiLU(), nn.Linear(16, 1))
        count = min(len(shape.interior), max(4, MOST_POINTS // particles))
        points = shape.interior[np.linspace(0, len(shape.interior) - 1, count).astype(int)]
        effects = np.array([np.ones(count), np.full(count, 1j), points, 1j * points], np.complex64)
        to_grid = (
            torch.view_as_real(torch.from_numpy(effects)) * 2 / torch.tensor([camera.width, camera.height])
        )
        self.register_buffer("to_grid", to_grid.flatten(1), persistent=False)

    def share(self, poses: Tensor) -> Tensor:
        place, arc = torch.split(poses, [2, 1], dim=1)
        angle = arc / self._lever
        grid = torch.cat([place, angle.cos(), angle.sin()], dim=1) @ self.to_grid - 1
        grid = grid.reshape(1, len(poses) // self._particles, -1, 2)
        covered = functional.grid_sample(self.map(), grid, align_corners=False).mean(dim=3)[0].T
        share: Tensor = covered[:, :1] + self.curve(covered)
        return share
