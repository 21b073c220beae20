"""The object's learned shape and colours: grids of signed distance and albedo, under learned lights."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

VOXELS, PAINT_VOXELS, STOPS = 49, 40, 40  # across the grids, and along a ray
SHARPNESS = 5.0  # of a surface's edge, for each pixel of distance
SHADED_STOPS = 3
LIGHT_UNIT = 0.05  # small, so that the shape learns to explain the shading before the lights do
_PROBES = 0.4 * torch.tensor([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])


class Surface(NamedTuple):
    """What rays meet, in the object's frame. Each is (..., ray, channel)."""

    cover: Tensor
    albedo: Tensor  # times the cover
    normal: Tensor
    depth: Tensor  # beyond the ray's nearest point to the origin
    gap: Tensor  # the least distance along it


class Solid(nn.Module):
    radius: Tensor

    def __init__(self, cameras: int, radius: float = 1.0) -> None:
        super().__init__()
        self.register_buffer("radius", torch.tensor(radius))  # of the ball that holds it
        # Coarse grids move whole faces, and fine ones add the detail.
        sides = (VOXELS // 4 + 1, VOXELS // 2 + 1, VOXELS)
        self.distances = nn.ParameterList(torch.zeros(1, 1, side, side, side) for side in sides)
        line = torch.linspace(-1, 1, sides[0])
        ball = torch.cartesian_prod(line, line, line).norm(dim=1).reshape(self.distances[0].shape) - 0.55
        self.distances[0].data = ball * radius
        self.paint = nn.Parameter(torch.zeros(1, 3, *[PAINT_VOXELS] * 3))
        self.tint = nn.Parameter(torch.full((3,), 0.5))
        self.lights = nn.Parameter(torch.zeros(cameras, 3, 2))  # (camera, 3, light)
        self.ambient = nn.Parameter(torch.zeros(cameras, 1, 1))

    def field(self) -> Tensor:
        """The signed distances, in pixels."""
        total: Tensor = self.distances[0]
        for finer, share in zip(list(self.distances)[1:], (0.5, 0.25), strict=True):
            total = functional.interpolate(total, finer.shape[2:], mode="trilinear", align_corners=True)
            total = total + share * finer
        return total

    def meet(self, field: Tensor, eyes: Tensor, rays: Tensor, stagger: Tensor | float = 0.0) -> Surface:
        """Along (..., ray, 3) from the eyes. `stagger` shifts the stops, by a share of their spacing."""
        nearest = _nearest(eyes, rays)
        shift = stagger * 2 / STOPS * self.radius
        distances = self._along(field, nearest + shift * rays, rays, STOPS)
        outside = torch.sigmoid(SHARPNESS * distances.clamp(min=-3))
        through = (outside[..., 1:] / outside[..., :-1]).clamp(max=1).log()
        left = through.cumsum(dim=-1)
        stopped, cover = (left - through).exp() - left.exp(), 1 - left[..., -1:].exp()
        # A ray that misses gets the place at which it came closest.
        shares, stops = (stopped + 1e-4 / (1 + distances[..., 1:].square())).topk(SHADED_STOPS, dim=-1)
        shares = (shares / shares.sum(dim=-1, keepdim=True))[..., None]
        before, after = distances.gather(-1, stops).detach(), distances.gather(-1, stops + 1).detach()
        crossing = (before / (before - after).clamp(min=1e-3)).clamp(0, 1)
        depth = (shift + ((stops + crossing) * 2 / (STOPS - 1) - 1) * self.radius)[..., None]
        points = nearest[..., None, :] + depth * rays[..., None, :]
        normals = functional.normalize(self.slope(field, points), dim=-1, eps=1e-3)
        albedo = self.tint * (1 + self._read(self.paint, points).reshape(points.shape))
        albedo, normal, depth = torch.split(
            (shares.mT @ torch.cat([albedo, normals, depth], dim=-1))[..., 0, :], 3, dim=-1
        )
        return Surface(cover, cover * albedo, normal, depth, distances.amin(dim=-1, keepdim=True))

    def gap(self, field: Tensor, eyes: Tensor, rays: Tensor) -> Tensor:
        """Only the least distance along each ray, and less finely."""
        nearest = _nearest(eyes, rays)
        return self._along(field, nearest, rays.expand_as(nearest), STOPS // 2).amin(dim=-1, keepdim=True)

    def slope(self, field: Tensor, points: Tensor) -> Tensor:
        return self._read(field, points[..., None, :] + _PROBES) @ _PROBES / _PROBES[:, 0].square().sum()

    def shade(self, normals: Tensor, rotations: Tensor) -> Tensor:
        """The light on (..., camera, point, 3) normals of an object that is turned by (..., 1, 3, 3)."""
        direct = (normals @ (rotations.mT @ self.lights)).relu() @ torch.ones(2, 1)
        return 0.5 + LIGHT_UNIT * (self.ambient + direct)

    def _along(self, field: Tensor, middles: Tensor, rays: Tensor, stops: int) -> Tensor:
        """(..., stop) across the ball. One product makes the points, much faster than broadcasting does."""
        steps = torch.stack([torch.ones(stops), torch.linspace(-1, 1, stops) * self.radius])
        spread = (steps[:, None, :, None] * torch.eye(3)[:, None]).reshape(6, 3 * stops)
        return self._read(field, torch.unflatten(torch.cat([middles, rays], dim=-1) @ spread, -1, (stops, 3)))

    def _read(self, grid: Tensor, points: Tensor) -> Tensor:
        """From (..., point, 3) to (..., point × channel)."""
        places = (points / self.radius).reshape(1, 1, 1, -1, 3)
        values = functional.grid_sample(grid, places, padding_mode="border", align_corners=True)
        return values.reshape(grid.shape[1], -1).T.reshape(*points.shape[:-2], -1)


def _nearest(eyes: Tensor, rays: Tensor) -> Tensor:
    """Where each ray comes nearest to the origin."""
    return eyes - rays * (eyes * rays).sum(dim=-1, keepdim=True)
