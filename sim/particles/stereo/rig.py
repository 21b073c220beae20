"""Pinhole cameras. Each is a 3×4 matrix from space to pixels, whose centres are at halves."""

import torch
from torch import Tensor
from torch.nn import functional


def project(matrices: Tensor, points: Tensor) -> Tensor:
    """(..., 3, 4) and (..., point, 3) to (..., point, 2)."""
    seen = points @ matrices[..., :3].mT + matrices[..., None, :, 3]
    return seen[..., :2] / seen[..., 2:]


def inverted(matrices: Tensor) -> tuple[Tensor, Tensor]:
    """Each camera's place, and the matrix from a pixel's (x, y, 1) to its ray."""
    to_rays = torch.linalg.inv(matrices[..., :3])
    return -(to_rays @ matrices[..., 3:])[..., 0], to_rays


def rays(to_rays: Tensor, pixels: Tensor) -> Tensor:
    """(..., 3, 3) and (..., pixel, 2) to unit directions."""
    return functional.normalize(pixels @ to_rays[..., :2].mT + to_rays[..., None, :, 2], dim=-1)


def triangulate(matrices: Tensor, pixels: Tensor, weights: Tensor) -> Tensor:
    """The points nearest to the rays through (moment, camera, 2). Unseen ones are drawn to the origin."""
    eyes, to_rays = inverted(matrices)
    along = rays(to_rays, pixels[..., None, :])
    across = weights[..., None, None] * (torch.eye(3) - along.mT @ along)
    stiffness = across.sum(dim=1) + 1e-5 * torch.eye(3)
    points: Tensor = torch.linalg.solve(stiffness, (across @ eyes[..., None]).sum(dim=1))
    return points[..., 0]


def pixel_grid(height: int, width: int) -> Tensor:
    """(height × width, 2): the centres, as x and y."""
    return torch.cartesian_prod(torch.arange(height), torch.arange(width)).flip(1) + 0.5
