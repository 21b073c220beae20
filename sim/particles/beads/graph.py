"""Which things can act on each other, and how far apart they are. It says nothing of how they move.

The nodes are the beads and then the effectors, as complex places. An edge runs to one node from the nearest
point of a segment between two others, or to a segment from the border of where its nodes were ever seen.
"""

from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.particles.beads.design import BeadDesign

TEXELS = 2  # to a pixel, in the maps of room
LINK = 0  # the kind of edge that joins a strand's beads


class Edges(NamedTuple):
    """Some edges of a batch. Those from borders come last."""

    number: Tensor  # (edge,) in the graph
    item: Tensor  # (edge,) in the batch
    nodes: Tensor  # (edge, 3) among all the batch's nodes
    pairs: int  # how many are not from borders


class Reading(NamedTuple):
    length: Tensor  # (edge,) in pixels
    direction: Tensor  # (edge,) complex, in which it grows
    shares: Tensor  # (edge, 3) complex: how much of each node's move it feels


class Graph(nn.Module):
    room: Tensor
    nodes: Tensor
    kinds: Tensor
    shares: Tensor
    handover: Tensor

    def __init__(self, design: BeadDesign, height: int, width: int) -> None:
        super().__init__()
        self.beads, effectors = design.particles, len(design.effector_radii)
        self.size = self.beads + effectors
        between, bordered = _groups(design)
        groups = between + bordered
        self.kind_count, self.pairs, self.pair_kinds = len(groups), sum(map(len, between)), len(between)
        nodes = torch.tensor([edge for group in groups for edge in group])
        kinds = torch.tensor([kind for kind, group in enumerate(groups) for _ in group])
        self.register_buffer("nodes", nodes, persistent=False)
        self.register_buffer("kinds", kinds, persistent=False)
        is_pair = torch.arange(len(kinds))[:, None] < self.pairs
        shares = torch.where(is_pair, torch.tensor([1, -1, 0j]), torch.tensor([0, 1, 0j]))
        self.register_buffer("shares", shares, persistent=False)
        self.register_buffer("handover", torch.tensor([0, -1, 1 + 0j]), persistent=False)
        # For the beads and then each effector: the distance to its border, and the x and y away from it.
        self.register_buffer("room", torch.zeros(1, 3, (1 + effectors) * TEXELS * height, TEXELS * width))
        self._height, self._width, self._linked, self._radius = (
            height,
            width,
            bool(design.link),
            design.radius,
        )

    def edges(self, chosen: Tensor) -> Edges:
        """From an (edge, batch) mask."""
        number, item = chosen.nonzero().unbind(dim=1)
        return Edges(
            number, item, self.nodes[number] + self.size * item[:, None], int((number < self.pairs).sum())
        )

    def read(self, places: Tensor, edges: Edges) -> Reading:
        """`places` are (batch, node)."""
        point, start, end = places.flatten()[edges.nodes].unbind(dim=1)
        span, pairs = end - start, edges.pairs
        offset, tile = (point - start)[:pairs], self.kinds[edges.number[pairs:]] - self.pair_kinds
        start, end, over_span = start[pairs:], end[pairs:], (span.conj() / (span.abs() ** 2 + 1e-6)).detach()
        if self._linked:
            with torch.no_grad():  # the room along a segment is least where its slope passes through zero
                first, last = (self._room_at(torch.stack([start, end]), tile)[1] * over_span[pairs:]).real
                closest = torch.where(first >= 0, 0, first / (first - last.clamp(min=0)))
                along = (offset * over_span[:pairs]).real.clamp(0, 1)
            offset, start = offset - along * span[:pairs], start + closest * span[pairs:]
        length, (room, away) = offset.abs() + 1e-6, self._room_at(start[None], tile)
        if self._linked:  # between its ends, the way out is square to a segment
            away = away - span[pairs:] * ((away * over_span[pairs:]).real * (closest % 1 > 0))
        direction, shares = torch.cat([offset / length, away[0]]), self.shares[edges.number]
        if self._linked:  # a segment is touched at its surface, which its turning moves too
            second = torch.cat([along, closest]) + self._radius * direction.detach() * over_span
            shares = shares + shares[:, 1:2] * second[:, None] * self.handover
        return Reading(torch.cat([length, room[0]]), direction, shares)

    def _room_at(self, places: Tensor, tile: Tensor) -> tuple[Tensor, Tensor]:
        down = places.imag.clamp(0.5, self._height - 0.5) + tile * self._height
        grid = torch.stack([places.real / self._width, down * (TEXELS / self.room.shape[2])], dim=2)
        room, x, y = functional.grid_sample(self.room, 2 * grid[None] - 1, "bilinear", "border", False)[0]
        return room, torch.complex(x, y)


def _groups(design: BeadDesign) -> tuple[list[list[tuple[int, int, int]]], ...]:
    """The edges of each kind: those between nodes, and those from borders."""
    beads = range(design.particles)
    effectors = range(design.particles, design.particles + len(design.effector_radii))
    if design.link:
        segments = [(bead, bead + 1) for bead in beads[:-1]]
        links, bends = ([(bead + far, bead, bead) for bead in beads[:-far]] for far in (1, 2))
        others = [(bead, a, b) for bead in beads for a, b in segments if not a - 1 <= bead <= b + 1]
    else:
        segments, links, bends = [(bead, bead) for bead in beads], [], []
        others = [(first, second, second) for first, second in combinations(beads, 2)]
    pushes = [[(effector, *segment) for segment in segments] for effector in effectors]
    meetings = [[(first, second, second)] for first, second in combinations(effectors, 2)]
    resting = sorted({*segments, *((bead, bead) for bead in beads)})
    bordered = [[(a, a, b) for a, b in resting], *([(effector,) * 3] for effector in effectors)]
    return [links, bends, others, *pushes, *meetings], bordered
