"""The task's score: what each bead is worth where it lies, plus what some places are worth once reached."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.recorders import Camera
from worldsim.sim.particles.beads.spine import Spine
from worldsim.sim.particles.pyramid import Pyramid
from worldsim.sim.particles.scorer import Scorer

MARKS = 96


class BeadScorer(Scorer):
    to_places: Tensor
    size: Tensor
    almost: Tensor
    first_marks: Tensor

    def __init__(self, camera: Camera, spine: Spine) -> None:
        super().__init__()
        self.map = Pyramid(1, camera.height, camera.width, levels=5)
        self.marks, self.worths = nn.Parameter(torch.zeros(MARKS, 2)), nn.Parameter(torch.zeros(MARKS))
        self.reach, self.sharpness, self.map_worth, self.base = (
            nn.Parameter(torch.zeros(())) for _ in range(4)
        )
        self.register_buffer("first_marks", torch.zeros(MARKS, 2))  # where beads lay at high scores
        self.register_buffer("almost", torch.ones(()))  # the share from which a score counts as the highest
        self.register_buffer("to_places", torch.from_numpy(spine.weights), persistent=False)
        self.register_buffer("size", torch.tensor([camera.width, camera.height]), persistent=False)

    def share(self, poses: Tensor) -> Tensor:
        places = self.to_places @ poses.reshape(-1, self.to_places.shape[1], 2)
        lying = functional.grid_sample(
            self.map(), (2 * places / self.size - 1)[None], "bilinear", "border", False
        )
        marks = self.first_marks + 10 * self.marks
        nearest = torch.cdist(marks.detach()[None], places).argmin(dim=2)
        apart = (places.take_along_dim(nearest[..., None], dim=1) - marks).norm(dim=2)
        reached = ((4 * self.reach.exp() - apart) * self.sharpness.exp()).sigmoid()
        share: Tensor = (
            self.map_worth * (6 * lying[0, 0]).sigmoid().mean(dim=1)
            + reached @ (4 * self.worths - 1).exp() / MARKS
        )
        share = (share + self.base / 10)[:, None]
        return share if self.training else share.masked_fill(share >= self.almost, 1)
