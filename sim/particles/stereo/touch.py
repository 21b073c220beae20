"""What the hand feels: learned points on it read the object's distances."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.particles.stereo.solid import VOXELS

PROBES, POOLS = 24, 4
MOMENTS = 2  # now, and where the robot would be next if nothing were in its way
FEATURES = MOMENTS * (PROBES + 6 * POOLS)


class Touch(nn.Module):
    field: Tensor

    def __init__(self, radius: float, joints: int) -> None:
        super().__init__()
        self._radius = radius
        self.register_buffer("field", torch.zeros(VOXELS**3, 4))  # the distance, and the way out
        self.probes = nn.Parameter(0.6 * torch.randn(3 * PROBES))  # in half radii
        self.slides = nn.Parameter(0.1 * torch.randn(joints, 3 * PROBES))  # with the state's other dimensions
        self.pools = nn.Parameter(0.3 * torch.randn(POOLS, PROBES))

    def take_shape(self, distances: Tensor) -> None:
        normals = functional.normalize(torch.stack(torch.gradient(distances)[::-1], dim=3), dim=3)
        self.field.copy_(torch.cat([distances[..., None], normals], dim=3).flatten(0, 2))

    def forward(self, hands: Tensor, joints: Tensor, to_object: Tensor, handed: Tensor) -> Tensor:
        """(batch, feature): how near each probe is, then sums of their forces and torques.

        `hands` are (batch, moment, 3) from the object's origin. Row vectors times `to_object` are in its
        frame, and `handed` is -1 where that mirrors them.
        """
        probes = torch.unflatten(self.probes * self._radius / 2 + 3 * joints @ self.slides, 2, (PROBES, 3))
        points = (probes + hands[:, :, None]).flatten(1, 2) @ to_object
        half = VOXELS // 2
        cells = (points.detach() * (half / self._radius)).round().clamp(-half, half)
        index = (cells + half) @ points.new_tensor([1, VOXELS, VOXELS**2])
        distance, normal = torch.split(functional.embedding(index.long(), self.field), [1, 3], dim=2)
        distance = distance[..., 0] + ((points - cells * (self._radius / half)) * normal).sum(dim=2)
        nearness = 2 * torch.tanh(functional.softplus(1 - distance) / 4)
        torque = torch.linalg.cross(points.detach(), normal) * (handed[..., None] * 4 / self._radius)
        wrenches = torch.cat([normal, torque], dim=2).reshape(-1, MOMENTS, PROBES, 6)
        pooled = (self.pools * nearness.reshape(-1, MOMENTS, 1, PROBES)) @ wrenches
        return torch.cat([nearness, (pooled.reshape(len(hands), -1, 3) @ to_object.mT).flatten(1)], dim=1)
