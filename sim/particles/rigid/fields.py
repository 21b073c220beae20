"""What a particle senses of things round it, read from tables in its own frame.

The tables follow from the learned shape. They say where things are, never how they move.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.arrays import Array
from worldsim.sim.particles.rigid.shape import Shape, table_points

TEXELS = 3  # to a pixel
RANGE = 3.0  # pixels: wider gaps all look alike
FIXED, LEARNED = 5, 3  # channels: gap, direction (2), leverage and kind, then the free ones


class Fields(nn.Module):
    """One tile for each effector, then one for walls, then one for other particles."""

    fixed: Tensor
    to_grid: Tensor

    def __init__(self, shape: Shape, effector_radii: Sequence[float], crowded: bool) -> None:
        super().__init__()
        radii = [*effector_radii, None, *[np.sqrt(len(shape.interior) / np.pi)] * crowded]
        self.reach = float(shape.radius + max(radius or 0 for radius in radii) + RANGE)
        half = int(self.reach * 2**0.5) + 2  # a square of that reach fits at any turn
        points = table_points(2 * half * TEXELS, TEXELS)
        tiles = [
            _tile(*(_from_wall(shape, points) if radius is None else _from_disc(shape, points, radius)), kind)
            for radius, kind in zip(radii, np.linspace(1, -1, len(radii)), strict=True)
        ]
        self.tiles = len(tiles)
        self.register_buffer("fixed", torch.from_numpy(np.concatenate(tiles, axis=1))[None], persistent=False)
        to_grid = torch.tensor([[1 / half, 0], [0, 1 / half / self.tiles], [0, 1]])
        self.register_buffer("to_grid", to_grid, persistent=False)
        self.learned = nn.Parameter(torch.zeros(1, LEARNED, self.tiles * half, half))

    def address(self, tile: int) -> float:
        return (2 * tile + 1) / self.tiles - 1

    def forward(self, probes: Tensor) -> Tensor:
        """(particle, probe, 3) as x, y and a tile's address, to (particle, probe, channel)."""
        grid = (probes @ self.to_grid)[None]
        read = [
            functional.grid_sample(table, grid, align_corners=False) for table in (self.fixed, self.learned)
        ]
        return torch.cat(read, dim=1)[0].permute(1, 2, 0)


def _from_disc(shape: Shape, points: Array, radius: float) -> tuple[Array, Array, Array]:
    """For a disc centred at each point: its gap, the direction from it to the shape, and the leverage."""
    distance, slope = shape.distance(points)
    towards = -ndimage.gaussian_filter(slope, 0.35 * TEXELS)
    return distance - radius, towards, (points.conj() * towards).imag / shape.lever


def _from_wall(shape: Shape, points: Array) -> tuple[Array, Array, Array]:
    """The same for a straight wall whose nearest point is each point."""
    angles = np.linspace(-np.pi, np.pi, 721)
    turned = shape.outline * np.exp(-1j * angles)[:, None]
    extent = turned.real.max(axis=1)
    closeness = np.exp((turned.real - extent[:, None]) / 0.2)
    leverage = (closeness * turned.imag).sum(axis=1) / closeness.sum(axis=1) / shape.lever
    angle = np.angle(points)
    gap = np.abs(points) - np.interp(angle, angles, extent)
    return gap, -np.exp(1j * angle), np.interp(angle, angles, leverage)


def _tile(gap: Array, towards: Array, leverage: Array, kind: float) -> Array:
    near = np.clip((RANGE - gap) / (RANGE / 2), 0, 1)
    channels = [
        np.minimum(gap, RANGE),
        near * towards.real,
        near * towards.imag,
        near * leverage,
        near * kind,
    ]
    return np.array(channels, np.float32)
