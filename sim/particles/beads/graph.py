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
    shares: Tensor  # (edge, 3), were each segment touched at its start
    maps: Tensor  # (border edge,) complex: where its map of room begins
    closest: Tensor  # (border edge,) the share of the way along its segment at which room is least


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
    half_spans: Tensor
    maps: Tensor
    corners: Tensor

    def __init__(self, design: BeadDesign, height: int, width: int) -> None:
        super().__init__()
        effectors = len(design.effector_radii)
        self.size = design.particles + effectors
        between, bordered = _groups(design)
        groups = between + bordered
        self.kind_count, self.pairs = len(groups), sum(map(len, between))
        nodes = torch.tensor([edge for group in groups for edge in group])
        kinds = torch.tensor([kind for kind, group in enumerate(groups) for _ in group])
        is_pair, all_high = (kinds < len(between))[:, None], (1 + effectors) * height
        constants = {
            "nodes": nodes,
            "kinds": kinds,
            "half_spans": (nodes[:, 1:2] != nodes[:, 2:]) * design.link / 2,
            "shares": torch.where(is_pair, torch.tensor([1, -1, 0j]), torch.tensor([0, 1, 0j])),
            "handover": torch.tensor([0, -1, 1 + 0j]),
            "maps": (kinds - len(between)) * height * 1j,
            "corners": torch.tensor([[0.5, 0.5], [width - 0.5, height - 0.5], [2 / width, 2 / all_high]]),
        }
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)
        # For the beads and then each effector: the distance to its border, and the x and y away from it.
        self.register_buffer("room", torch.zeros(1, 3, TEXELS * all_high, TEXELS * width))
        self._linked, self._radius = bool(design.link), design.radius

    def at_least(self, places: Tensor) -> Tensor:
        """(edge, batch): a quick bound on every length, from (batch, node) places."""
        point, start, end = places.T[self.nodes].unbind(dim=1)
        middle, pairs = (start + end) / 2, self.pairs
        room = self._room_at(middle[pairs:], self.maps[pairs:, None])[0]
        return torch.cat([(point - middle)[:pairs].abs(), room]) - self.half_spans

    def edges(self, places: Tensor, chosen: Tensor) -> Edges:
        """Those in an (edge, batch) mask."""
        number, item = chosen.nonzero().unbind(dim=1)
        nodes, borders = self.nodes[number] + self.size * item[:, None], number >= self.pairs
        maps = self.maps[number[borders]]
        closest = torch.zeros(len(maps))
        if self._linked and len(maps):  # where the room's slope along the segment passes through zero
            ends = places.detach().flatten()[nodes[borders, 1:]].T
            first, last = (self._room_at(ends, maps)[1] * (ends[1] - ends[0]).conj()).real
            closest = torch.where(first >= 0, 0, first / (first - last.clamp(min=0)))
        return Edges(number, item, nodes, self.shares[number], maps, closest)

    def read(self, places: Tensor, edges: Edges) -> Reading:
        point, start, end = places.flatten()[edges.nodes].unbind(dim=1)
        pairs, shares = len(point) - len(edges.maps), edges.shares
        if self._linked:
            span = end - start
            over_span = (span + 1e-6).detach().reciprocal() * (edges.nodes[:, 1] != edges.nodes[:, 2])
            along = torch.cat(
                [((point - start).detach() * over_span).real[:pairs].clamp(0, 1), edges.closest]
            )
            start = start + along * span
        offset = point[:pairs] - start[:pairs]
        length = offset.abs() + 1e-6
        direction = offset / length
        if len(edges.maps):
            room, (away,) = self._room_at(start[None, pairs:], edges.maps)
            if self._linked:  # between its ends, the way out is square to a segment
                away = away - span[pairs:] * ((away * over_span[pairs:]).real * (edges.closest % 1 > 0))
            length, direction = torch.cat([length, room[0]]), torch.cat([direction, away])
        if self._linked:  # a segment is touched at its surface, which its turning moves too
            along = along + self._radius * direction.detach() * over_span
            shares = shares + shares[:, 1:2] * along[:, None] * self.handover
        return Reading(length, direction, shares)

    def _room_at(self, places: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        """For a table of places: the room, and the way to more."""
        inside = torch.view_as_real(places).clamp(self.corners[0], self.corners[1])
        grid = (inside + torch.view_as_real(maps)) * self.corners[2] - 1
        room, x, y = functional.grid_sample(self.room, grid[None], align_corners=False)[0]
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
