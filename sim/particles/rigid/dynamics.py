"""The next latent, from a window of latents and an action.

A latent is each particle's (x, y, arc), then the robot's state, then the action that led to it. The
arc is the angle times the shape's lever, so that all three are in pixels.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from math import pi
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.controls import Effector
from worldsim.sim.learned.consistency import Consistency, Network
from worldsim.sim.particles.rigid.design import RigidDesign
from worldsim.sim.particles.rigid.fields import FIXED, LEARNED, Fields
from worldsim.sim.particles.rigid.shape import Shape

CONSISTENCY = Consistency(sigma_data=0.1, sigma_min=0.01, sigma_max=20.0)
CHANNELS = FIXED + LEARNED
FASTEST = 4.0  # pixels a round: hearing of faster moves would feed back without limit


class Proposal(NamedTuple):
    """What the window and the action say about the next step. Rows are (batch × particle)."""

    poses: Tensor  # (row, 3): the best guess, on which the denoiser is centred
    denoiser: Network
    moves: Tensor  # (row, 1): the logit that the particle moves at all
    gaps: Tensor  # (row, edge): pixels to each effector, wall and neighbour, negative in an overlap
    state: Tensor  # (batch, state)


class Dynamics(nn.Module):
    """Weight-shared rounds of messages to each particle, in its own frame, as the effectors advance."""

    response: Tensor
    to_picture: Tensor
    origin: Tensor
    lowest: Tensor
    highest: Tensor
    to_phase: Tensor
    phase: Tensor

    def __init__(self, design: RigidDesign, shape: Shape, effectors: Sequence[Effector]) -> None:
        super().__init__()
        self.design, self.lever, self.size = design, shape.lever, 2 * len(effectors)
        self.fields = Fields(shape, design.effector_radii, design.neighbours > 0)
        self.edges, width = design.edges, design.width
        # The robot's next state, as weights on its last two states and actions. Least squares finds them.
        self.register_buffer("response", torch.zeros(4, self.size))
        self.bends = nn.Parameter(torch.zeros(design.rounds - 1, 3))  # of its path within a step
        self.walls = nn.Parameter(torch.zeros(2, 2))  # low and high, by x and y
        # An effector touches things a little away from where it is drawn. This is affine in its place.
        self.aim = nn.Parameter(torch.zeros(len(effectors), 3, 2))
        self.sense = _layers(2 * CHANNELS, width, width)
        self.gather = _layers(width + 3, width)
        self.own, self.shared = nn.Linear(width, width, bias=False), nn.Linear(width, width)
        self.strength, self.drift = _silent(width, 1), _silent(width, 3)
        self.gate = nn.Sequential(_layers(width, width // 2), nn.Linear(width // 2, 1))
        self.hear_summary, self.hear_noise = (
            nn.Linear(width, width // 2),
            nn.Linear(3, width // 2, bias=False),
        )
        self.hear_levels, self.correct = nn.Linear(2, width // 2, bias=False), _silent(width // 2, 3)
        for name, value in self._constants(effectors).items():
            self.register_buffer(name, value, persistent=False)

    def _constants(self, effectors: Sequence[Effector]) -> dict[str, Tensor]:
        to_picture, origin = torch.zeros(len(effectors), self.size, 3), torch.zeros(len(effectors), 1, 3)
        for index, effector in enumerate(effectors):
            matrix = torch.tensor(effector.to_picture)
            to_picture[index, list(effector.axes), :2], origin[index, 0, :2] = matrix[:, :2].T, matrix[:, 2]
        reach, walls = self.fields.reach, len(effectors)
        spans = (
            [(reach, reach)] * walls + [(reach, 0), (0, reach)] + [(reach, reach)] * self.design.neighbours
        )
        tiles = [*range(walls), walls, walls, *[walls + 1] * self.design.neighbours]
        # Clamping an offset also zeroes it along a wall, and puts its tile's address in the third place.
        highest = torch.tensor(
            [(*span, self.fields.address(t)) for span, t in zip(spans, tiles, strict=True)]
        )
        to_phase = torch.zeros(3, 9)
        to_phase[2, [0, 1, 3, 4]] = 1 / self.lever
        return {
            "to_picture": to_picture,
            "origin": origin,
            "lowest": (highest * torch.tensor([-1, -1, 1])).repeat_interleave(2, dim=0),
            "highest": highest.repeat_interleave(2, dim=0),
            "to_phase": to_phase,
            "phase": torch.tensor([1, 2, 0, 0, 1, 0, 0, 0, 1]) * pi / 2,  # sines of these make a rotation
        }

    def parts(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The poses as (batch × particle, 3), and the state with the action."""
        poses, robot = torch.split(latent, [3 * self.design.particles, 2 * self.size], dim=-1)
        return poses.reshape(-1, 3), robot

    def propose(self, older: Tensor, newer: Tensor, action: Tensor) -> Proposal:
        (before, earlier_robot), (poses, robot) = self.parts(older), self.parts(newer)
        history = torch.cat([earlier_robot[:, : self.size], robot, action], dim=1)
        path = (history @ self._path_weights()).reshape(-1, self.design.rounds + 1, self.size)
        anchors, lowest, highest = self._surroundings(path, poses)
        neighbours = self._neighbours(poses) if self.design.neighbours else None
        turn = self._turn(poses)
        move = (poses - before)[:, None] @ turn / self.design.rounds
        before, heard = poses, []
        for anchor in anchors:
            if neighbours is not None:
                others = torch.stack([before[neighbours], poses[neighbours]], dim=2)
                anchor = torch.cat([anchor, others.flatten(1, 2)], dim=1)
            offsets = torch.minimum(torch.maximum(anchor - poses[:, None], lowest), highest)
            sensed = self.fields(offsets @ turn).reshape(-1, self.edges, 2 * CHANNELS)
            move, node = self._round(sensed, move)
            before, poses = poses, poses + (move @ turn.mT)[:, 0]
            turn = self._turn(poses)
            heard.append(node)
        summary = torch.cat(heard, dim=1).mean(dim=1)
        denoiser = partial(self._denoise, self.hear_summary(summary), turn)
        return Proposal(poses, denoiser, self.gate(summary), sensed[..., 0], path[:, -1])

    def _round(self, sensed: Tensor, last_move: Tensor) -> tuple[Tensor, Tensor]:
        """From (row, edge, channels before and after the effectors' advance) to a move as (row, 1, 3)."""
        edge = self.sense(sensed)
        node = self.gather(
            torch.cat([edge.sum(dim=1, keepdim=True), last_move.clamp(-FASTEST, FASTEST)], dim=2)
        )
        strength = self.strength((self.own(edge) + self.shared(node)).relu())
        directions = sensed[..., CHANNELS + 1 : CHANNELS + 4]
        return strength.reshape(-1, 1, self.edges) @ directions + self.drift(node), node

    def _denoise(self, summary: Tensor, turn: Tensor, noisy: Tensor, levels: Tensor) -> Tensor:
        hidden = summary + self.hear_noise((noisy[:, None] @ turn)[:, 0]) + self.hear_levels(levels)
        correction: Tensor = (turn @ self.correct(hidden.relu())[..., None])[..., 0]
        return correction

    def _turn(self, poses: Tensor) -> Tensor:
        """(row, 3, 3): a row vector times this is in the particle's frame."""
        return torch.addmm(self.phase, poses, self.to_phase).sin().reshape(-1, 3, 3)

    def _path_weights(self) -> Tensor:
        """From (earlier state, state, last action, action) to the state at the edge of each round."""
        here = self.response.new_tensor([0, 1, 0, 0])
        from_here = here.new_tensor([[1, -1, 0, 0], [0, -1, 1, 0], [0, -1, 0, 1]]) / 4
        share = torch.linspace(0, 1, self.design.rounds + 1, device=here.device)[:, None, None]
        bends = functional.pad(self.bends, (0, 0, 1, 1)) @ from_here
        weights = here[:, None] + share * (self.response - here[:, None]) + bends[..., None]
        same = torch.eye(self.size, device=here.device)
        return (weights.permute(1, 2, 0)[..., None] * same[:, None]).reshape(4 * self.size, -1)

    def _to_contact(self) -> tuple[Tensor, Tensor]:
        """The weights and bias from a state to each effector's (x, y, 0), with `aim` folded in."""
        # Slopes are scaled so that a step of descent moves the edges about as far as it moves the middle.
        slopes, shifts = torch.split(functional.pad(self.aim / 2, (0, 1)), [2, 1], dim=1)
        slopes, middle = slopes / 50, self.walls.detach().mean(dim=0)
        weights = self.to_picture + self.to_picture[..., :2] @ slopes
        bias = self.origin + (self.origin[..., :2] - middle) @ slopes + shifts
        return weights.transpose(0, 1).flatten(1), bias.flatten()

    def _surroundings(self, path: Tensor, poses: Tensor) -> tuple[Sequence[Tensor], Tensor, Tensor]:
        """For each round (row, 2 × edge, 3): the effectors and the nearer walls, before and after it."""
        rounds, count = self.design.rounds, self.design.particles
        weights, bias = self._to_contact()
        places = torch.unflatten(path @ weights + bias, 2, (-1, 1, 3))
        effectors = torch.cat([places[:, :-1], places[:, 1:]], dim=3).flatten(2, 3)
        if count > 1:
            effectors = effectors.repeat_interleave(count, dim=0)
        low, high = functional.pad(self.walls, (0, 1))
        upper = (poses > (low + high) / 2)[:, None]
        walls = torch.where(upper, high, low)[:, None].expand(-1, rounds, 4, 3)
        # A particle that has been forced past a wall still sees it on the outer side.
        across = (self.highest[:, :2] > 0) & (self.highest[:, :2].flip(1) == 0)
        across = torch.cat([across, torch.zeros_like(across[:, :1])], dim=1)
        lowest = torch.where(upper, torch.where(across, 0.5, self.lowest), self.lowest)
        highest = torch.where(upper, self.highest, torch.where(across, -0.5, self.highest))
        return torch.cat([effectors, walls], dim=2).flatten(1, 2).chunk(rounds, dim=1), lowest, highest

    def _neighbours(self, poses: Tensor) -> Tensor:
        """(row, neighbour): the rows of the nearest other particles."""
        count = self.design.particles
        centres = poses.detach().reshape(-1, count, 3)[..., :2]
        apart = (centres[:, :, None] - centres[:, None]).square().sum(dim=3)
        apart = apart + 1e9 * torch.eye(count, device=poses.device)
        nearest = apart.topk(self.design.neighbours, dim=2, largest=False).indices
        first_rows = torch.arange(0, poses.shape[0], count, device=poses.device)
        return (nearest + first_rows[:, None, None]).flatten(0, 1)


def _layers(*sizes: int) -> nn.Sequential:
    return nn.Sequential(
        *(part for size, out in pairwise(sizes) for part in (nn.Linear(size, out), nn.ReLU()))
    )


def _silent(size: int, out: int) -> nn.Linear:
    """A layer that starts by saying nothing."""
    layer = nn.Linear(size, out, bias=False)
    nn.init.zeros_(layer.weight)
    return layer
