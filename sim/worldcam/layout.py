"""The shape of the place, which every episode shares: a learned grid of signed distances to its surfaces."""

from typing import Self

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from worldsim.recorders.spec import Lens
from worldsim.sim.worldcam.rays import pixel_rays

MOST_STRIDES, LEAST_STRIDE = 48, 0.35  # along a ray; the second is in cells
LAP = 4  # strides between the sortings-out of finished rays, which cost more than a stride
BEYOND = 4  # the depth of what lies outside the grid, in its diagonals
LEAST_PIECE = 100  # cells. A smaller solid that floats in the air is noise.
COARSE = 4  # pixels a side, between the rays that are always traced
FLAT = 0.03  # the most that 1 / depth bends between those, as a share, where the rest are interpolated


class Layout(nn.Module):
    """Distances are in cells, and positive in the open."""

    box: Tensor  # the first cell's centre, and the side of a cell

    def __init__(self, cells: tuple[int, int, int]) -> None:
        super().__init__()
        self.distances = nn.Parameter(torch.ones(cells))
        self.register_buffer("box", torch.tensor([0.0, 0, 0, 1]))

    @classmethod
    def of(cls, signed: Tensor, corner: Tensor, cell: float) -> Self:
        """The surfaces stay where `signed` crosses zero. Away from them it is made a true distance."""
        pieces, _ = ndimage.label((signed < 0).cpu().numpy())
        solid = (np.bincount(pieces.ravel()) >= LEAST_PIECE)[pieces] & (pieces > 0)
        signed = signed.where(torch.from_numpy(solid).to(signed.device), signed.abs())
        away = ndimage.distance_transform_edt(~solid) - ndimage.distance_transform_edt(solid)
        distances = torch.from_numpy(away).to(signed)
        x, y, z = signed.shape
        layout = cls((x, y, z)).to(signed.device)
        near = distances.abs() < 2  # every corner of a cell that a surface crosses
        layout.distances.data = torch.where(near, signed.clamp(-2, 2), distances - 0.5 * distances.sign())
        layout.box.copy_(torch.cat([corner, corner.new_tensor([cell])]))
        return layout

    @property
    def cell(self) -> float:
        return float(self.box[3])

    @property
    def sides(self) -> Tensor:
        """(3, 1), between the first and last cells' centres."""
        return self.box[3] * (self.box.new_tensor(self.distances.shape)[:, None] - 1)

    def within(self, points: Tensor) -> Tensor:
        """Points (3, point) as `look_up` takes them."""
        return 2 * (points - self.box[:3, None]) / self.sides - 1

    def forward(self, points: Tensor) -> Tensor:
        return look_up(self.distances[None], self.within(points))[0]

    @torch.no_grad()
    def trace(self, origins: Tensor, rays: Tensor, first: Tensor | None = None, skin: float = 0) -> Tensor:
        """How many times its length each ray (3, ray) goes, from `first`, to within `skin` of a surface."""
        places, ways = self.within(origins), 2 * rays / self.sides
        per_cell = self.box[3] / rays.square().sum(0).sqrt()
        exits = ((ways.sign() - places) / ways).abs().amin(0)
        start = torch.zeros_like(exits) if first is None else first
        flight = torch.cat([places.expand_as(ways).flip(0), ways.flip(0), torch.stack([per_cell, exits])])
        depths, strides, before, after = _march(self.distances, flight, start, skin)
        back = strides * after.clamp(max=0) / (before - after).clamp(min=1e-6)
        found = torch.where((depths > exits) & (after > 0), BEYOND * float(self.sides.norm()), depths + back)
        return found.clamp(min=0.1 * self.cell)

    def nearness(self, camera: Tensor, lens: Lens, height: int, width: int) -> Tensor:
        """1 / depth at each pixel. That is linear across a plane, so most pixels need no ray of their own."""
        rows, columns = -(-height // COARSE) + 2, -(-width // COARSE) + 2
        wider = lens.cropped(
            -COARSE / width, -COARSE / height, columns * COARSE / width, rows * COARSE / height
        )
        origin, turn = camera[:3, 3:], camera[:3, :3]
        rays = pixel_rays(wider, rows, columns).to(camera).flatten(1)
        coarse = 1 / self.trace(origin, turn @ rays).view(1, 1, rows, columns)
        padded = functional.pad(coarse, (1, 1, 1, 1), "replicate")[0, 0]
        across = padded[1:-1, 2:] + padded[1:-1, :-2] - 2 * coarse
        down = padded[2:, 1:-1] + padded[:-2, 1:-1] - 2 * coarse
        bend = (torch.maximum(across.abs(), down.abs()) / coarse)[..., 1:-1, 1:-1]
        maps = [
            coarse,
            functional.pad(bend, (1, 1, 1, 1), "replicate"),
            functional.max_pool2d(coarse, 3, 1, 1),
        ]
        fine = functional.interpolate(torch.cat(maps, 1), scale_factor=COARSE, mode="bilinear")
        near, bend, nearest = fine[0, :, COARSE : COARSE + height, COARSE : COARSE + width].flatten(1)
        rough = (bend > FLAT).nonzero()[:, 0]
        rays = pixel_rays(lens, height, width).to(camera).flatten(1).index_select(1, rough)
        traced = self.trace(origin, turn @ rays, 0.9 / nearest[rough]).reciprocal()
        return torch.index_copy(near, 0, rough, traced).view(height, width)


def look_up(volume: Tensor, places: Tensor) -> Tensor:
    """(channel, point) of a (channel, x, y, z) volume, at places (3, point) that run from -1 to 1."""
    return _read(volume[None], places.flip(0))[0, :, 0, 0]


def _read(volumes: Tensor, zyx: Tensor) -> Tensor:
    return functional.grid_sample(volumes, zyx.T.view(1, 1, 1, -1, 3), "bilinear", "border", True)


def _march(distances: Tensor, flight: Tensor, depths: Tensor, skin: float) -> Tensor:
    """Each ray's last stride: where it ended, its length, and the distances before and after it.

    A ray's flight is its origin and its way, each as z, y and x, its length of a cell, and its exit.
    """
    volumes, ends = distances[None, None], flight.new_empty(4, len(depths))
    live = torch.arange(len(depths), device=depths.device)
    origins, ways, (per_cell, exits) = flight[:3], flight[3:6], flight[6:]
    now = _read(volumes, origins.addcmul(ways, depths)).view(-1).sub_(skin).clamp_(min=1e-3)
    for lap in range(0, MOST_STRIDES, LAP):
        trail = []
        for number in range(lap, lap + LAP):
            stride = now.clamp(min=LEAST_STRIDE + number / MOST_STRIDES).mul_(per_cell)  # grazing rays hurry
            before, depths = now, depths + stride
            now = _read(volumes, origins.addcmul(ways, depths)).view(-1).sub_(skin)
            trail += [depths, stride, before, now]
        strides = torch.stack(trail).view(LAP, 4, -1)
        ended, when = ((strides[:, 3] <= 0) | (strides[:, 0] > exits)).max(0)
        ends.index_copy_(1, live, strides.gather(0, when.where(ended, LAP - 1).expand(1, 4, -1))[0])
        going = (~ended).nonzero().view(-1)
        if not len(going):
            break
        live, flight = live.index_select(0, going), flight.index_select(1, going)
        depths, now = depths.index_select(0, going), now.index_select(0, going)
        origins, ways, (per_cell, exits) = flight[:3], flight[3:6], flight[6:]
    return ends
