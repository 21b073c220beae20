"""Long-term memory: finished latents, found again by where the camera was."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

import torch
from torch import Tensor


class Posed(Protocol):
    @property
    def cameras(self) -> Tensor:
        """(frame, 4, 4) of the frames behind a latent."""


Entry = TypeVar("Entry", bound=Posed)


@dataclass(frozen=True)
class Memory(Generic[Entry]):
    """It never changes, so snapshots share it."""

    entries: tuple[Entry, ...]
    cameras: Tensor  # (entry, 4, 4), the first of each
    capacity: int
    unit: float  # a move this long changes the view as much as a turn of a radian

    @classmethod
    def of(cls, entries: Sequence[Entry], capacity: int, unit: float) -> Self:
        return cls(tuple(entries), torch.stack([entry.cameras[0] for entry in entries]), capacity, unit)

    def adding(self, entry: Entry, spared: int = 1) -> Self:
        """When it is full, the later of the two most alike in pose goes, but none of the first `spared`."""
        entries = [*self.entries, entry]
        if len(entries) > self.capacity:
            views = viewpoints(torch.cat([self.cameras, entry.cameras[:1]]), self.unit)
            earlier = torch.ones(len(views), len(views), dtype=torch.bool, device=views.device).tril(-1)
            apart = torch.cdist(views, views).where(earlier, torch.inf).amin(1)
            del entries[spared + int(apart[spared:].argmin())]
        return self.of(entries, self.capacity, self.unit)

    def novelty(self, camera: Tensor) -> float:
        """How far a pose is from any that is remembered, in radians."""
        return float((viewpoints(self.cameras, self.unit) - viewpoints(camera, self.unit)).norm(dim=1).min())

    def retrieve(self, camera: Tensor, nearest: int, count: int) -> list[Entry]:
        """Of the `nearest` by position, those most alike in rotation."""
        order = (self.cameras[:, :3, 3] - camera[:3, 3]).norm(dim=1).argsort(stable=True)[:nearest]
        traces = (self.cameras[order, :3, :3] * camera[:3, :3]).sum((1, 2))
        return [
            self.entries[index]
            for index in order[traces.argsort(stable=True, descending=True)[:count]].tolist()
        ]


def viewpoints(cameras: Tensor, unit: float) -> Tensor:
    """Places in a space whose distances count both moves and turns."""
    return torch.cat([cameras[..., :3, 3] / unit, cameras[..., :3, :3].flatten(-2) / 2**0.5], dim=-1)
