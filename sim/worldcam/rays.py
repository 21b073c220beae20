"""Between pixels and the world. A camera is a (4, 4) matrix from its own axes to the world's."""

from functools import lru_cache

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from worldsim.recorders.poses import matrices
from worldsim.recorders.spec import Lens

NEAREST = 1e-6  # what lies behind a camera is put this far before it, and so outside its picture


def cameras_at(poses: ArrayLike) -> Tensor:
    return torch.from_numpy(matrices(poses)).float()


def inverse(cameras: Tensor) -> Tensor:
    back = cameras.clone()
    back[..., :3, :3] = cameras[..., :3, :3].mT
    back[..., :3, 3:] = -cameras[..., :3, :3].mT @ cameras[..., :3, 3:]
    return back


@lru_cache
@torch.inference_mode(False)
def pixel_rays(lens: Lens, height: int, width: int) -> Tensor:
    """(3, height, width) in the camera's axes, through each pixel's centre to a depth of 1."""
    right = ((torch.arange(width) + 0.5) / width - lens.cx) / lens.fx
    down = ((torch.arange(height) + 0.5) / height - lens.cy) / lens.fy
    return torch.stack([part.expand(height, width) for part in (right, down[:, None], torch.ones(()))])


def world_points(camera: Tensor, rays: Tensor, depths: Tensor) -> Tensor:
    """(3, ...) from rays (3, ...) and their depths (...)."""
    return (camera[:3, :3] @ (rays * depths).flatten(1) + camera[:3, 3:]).view(3, *depths.shape)


def rays_through(cameras: Tensor, rays: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor]:
    """Origins and directions (3, camera × pixel) in the world, of `pixels` (camera, pixel) of flat `rays`."""
    directions = (cameras[:, :3, :3] @ rays[:, pixels].transpose(0, 1)).transpose(0, 1).flatten(1)
    return cameras[:, :3, 3].T.repeat_interleave(pixels.shape[1], dim=1), directions


def project(points: Tensor, cameras: Tensor, lens: Lens) -> tuple[Tensor, Tensor]:
    """Where cameras (..., 4, 4) see points (..., 3, point): (..., 2, point) from -1 to 1, and how deep."""
    pinhole = cameras.new_tensor(
        [[2 * lens.fx, 0, 2 * lens.cx - 1], [0, 2 * lens.fy, 2 * lens.cy - 1], [0, 0, 1]]
    )
    view = pinhole @ inverse(cameras)[..., :3, :]
    seen = (view[..., :3] @ points).add_(view[..., 3:])
    depths = seen[..., 2, :].clamp(min=NEAREST)
    return (seen[..., :2, :] / depths[..., None, :]).clamp(-2, 2), depths


def sample(pictures: Tensor, places: Tensor, mode: str = "bilinear") -> Tensor:
    """(view, channel, point) of pictures (view, channel, height, width), at places that `project` gave."""
    return torch.nn.functional.grid_sample(pictures, places.mT[:, None], mode, "border", False)[:, :, 0]


def inside(places: Tensor) -> Tensor:
    """How far each place is within its picture, in half sides. Outside it is negative."""
    return 1 - torch.maximum(*places.abs().unbind(-2))


def plucker(cameras: Tensor, rays: Tensor, unit: Tensor | float = 1.0) -> Tensor:
    """Each ray's direction and moment, in the axes of the first camera of the window.

    Cameras are (batch, slot, frame, 4, 4), and the result (batch, slot, height, width, frame × 6).
    """
    rebased = inverse(cameras[:, :1, :1]) @ cameras
    directions = torch.einsum("bsfij,jhw->bshwfi", rebased[..., :3, :3], rays / rays.norm(dim=0))
    origins = rebased[:, :, None, None, :, :3, 3] / unit
    return torch.cat([directions, torch.linalg.cross(origins, directions)], dim=-1).flatten(-2)
