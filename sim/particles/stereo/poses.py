"""Rigid poses, as (..., 12). A turn is a vector along its axis, twice the tangent of half its angle long."""

import torch
from torch import Tensor


def split(poses: Tensor) -> tuple[Tensor, Tensor]:
    """The places, and the (..., 3, 3) rotations."""
    places, rotations = torch.split(poses, [3, 9], dim=-1)
    return places, torch.unflatten(rotations, -1, (3, 3))


def joined(places: Tensor, rotations: Tensor) -> Tensor:
    return torch.cat([places, rotations.flatten(-2)], dim=-1)


def upright(places: Tensor) -> Tensor:
    """The poses in which the object's axes are those of space."""
    return joined(places, torch.eye(3).expand(*places.shape, 3))


def rotation(turns: Tensor) -> Tensor:
    """Cayley's formula, which has no special case at rest."""
    half = torch.unflatten(turns @ _GENERATORS.to(turns) / 2, -1, (3, 3))
    scale: Tensor = 2 / (1 + turns.square().sum(dim=-1)[..., None, None] / 4)
    return torch.eye(3, device=turns.device) + scale * (half + half @ half)


def moved(poses: Tensor, moves: Tensor) -> Tensor:
    """By (..., 6): a shift, and a turn about the object's origin, both along the axes of space."""
    places, rotations = split(poses)
    shifts, turns = torch.split(moves, [3, 3], dim=-1)
    return joined(places + shifts, rotation(turns) @ rotations)


def move_between(before: Tensor, after: Tensor) -> Tensor:
    """The inverse of `moved`. Turns of over 120° come out shorter than they are."""
    (start, first), (end, second) = split(before), split(after)
    between = (second @ first.mT).flatten(-2)
    trace = (second * first).sum(dim=(-2, -1))[..., None]
    return torch.cat([end - start, 2 * between @ _GENERATORS.to(before).T / (1 + trace).clamp(min=1)], dim=-1)


def squared_up(poses: Tensor) -> Tensor:
    """With rotations that are nearly true made true."""
    places, rotations = split(poses)
    return joined(places, 1.5 * rotations - 0.5 * rotations @ rotations.mT @ rotations)


def spun(angles: Tensor) -> Tensor:
    """(..., 3, 3): rotations about the third axis."""
    return torch.matrix_exp(angles[..., None, None] * _GENERATORS[2].reshape(3, 3))


def levelled(poses: Tensor) -> Tensor:
    """The nearest poses in which the object's third axis points up."""
    places, turned = split(poses)
    sine, cosine = turned[..., 1, 0] - turned[..., 0, 1], turned[..., 0, 0] + turned[..., 1, 1]
    return joined(places, spun(torch.atan2(sine, cosine)))


def facing(count: int) -> Tensor:
    """(count, 3, 3): rotations whose last rows are spread evenly over the sphere."""
    index = torch.arange(count) + 0.5
    heights, angles = 1 - 2 * index / count, index * torch.pi * (3 - 5**0.5)
    level = torch.stack([angles.cos(), angles.sin(), torch.zeros(count)], dim=1)
    last = level * (1 - heights[:, None] ** 2).sqrt() + heights[:, None] * torch.eye(3)[2]
    first = level @ _GENERATORS[2].reshape(3, 3)
    return torch.stack([first, torch.linalg.cross(last, first), last], dim=1)


# Row i is the matrix of the cross product with axis i.
_GENERATORS = torch.tensor(
    [[0.0, 0, 0, 0, 0, -1, 0, 1, 0], [0, 0, 1, 0, 0, 0, -1, 0, 0], [0, -1, 0, 1, 0, 0, 0, 0, 0]]
)
