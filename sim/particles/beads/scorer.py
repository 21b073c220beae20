"""The task's score, from how many of the beads lie on each of some learned maps, and whether any does."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.recorders import Camera
from worldsim.sim.particles.beads.spine import Spine
from worldsim.sim.particles.pyramid import Pyramid
from worldsim.sim.particles.scorer import Scorer

MAPS = 8


class BeadScorer(Scorer):
    to_places: Tensor
    size: Tensor
    almost: Tensor

    def __init__(self, camera: Camera, spine: Spine) -> None:
        super().__init__()
        self.maps = Pyramid(MAPS, camera.height, camera.width, levels=5)
        nn.init.normal_(self.maps.levels[0], -0.3, 0.2)
        self.curve = nn.Sequential(nn.Linear(2 * MAPS, 32), nn.SiLU(), nn.Linear(32, 1))
        self.register_buffer("almost", torch.ones(()))  # the share from which a score counts as the highest
        self.register_buffer("to_places", torch.from_numpy(spine.weights), persistent=False)
        self.register_buffer("size", torch.tensor([camera.width, camera.height]), persistent=False)
        self._table: Tensor | None = None

    def share(self, poses: Tensor) -> Tensor:
        if self._table is None or self.training:
            self._table = self.maps()
        grid = self.to_places @ poses.reshape(-1, self.to_places.shape[1], 2) * 2 / self.size - 1
        on = (6 * functional.grid_sample(self._table, grid[None], "bilinear", "border", False)[0]).sigmoid()
        how_much, whether = on.mean(dim=2).T, on.amax(dim=2).T
        share: Tensor = how_much[:, :1] + self.curve(torch.cat([how_much, whether], dim=1))
        return share if self.training else share.masked_fill(share >= self.almost, 1)
