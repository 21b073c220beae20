"""The next pose and state, from a window of latents and an action."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.learned.consistency import Consistency, Network
from worldsim.sim.particles.stereo.design import StereoDesign
from worldsim.sim.particles.stereo.poses import move_between, split
from worldsim.sim.particles.stereo.touch import FEATURES, Touch

CONSISTENCY = Consistency(sigma_data=0.1, sigma_min=0.01, sigma_max=20.0)
NEAR, STRIDE = 10.0, 3.0  # pixels: the usual gap between the hand and the object, and the usual step
TERRAIN_VECTORS, TERRAIN_SCALARS = 4, 8
PLACE_NOISE = 0.7, 0.7, 0.07
# For each vector that the network sees: the size at which it levels off, and how large it then is.
_OFFSETS = (3 * NEAR, 6), (2, 1), (3 * NEAR, 6)
_ARROWS = (2, 2), (0.1, 1), (2, 2)
_MOVES = (3 * STRIDE, 3), (STRIDE, 1), (STRIDE, 1), (0.5, 0.5), *[(6 * STRIDE, 6)] * 4


class Proposal(NamedTuple):
    """What the window and the action say about the next step."""

    move: Tensor  # (batch, 6): the best guess, on which the denoiser is centred. Turns are arcs, in pixels
    denoiser: Network
    moves: Tensor  # (batch, 1): the logit that the object moves at all
    doubt: Tensor  # (batch, 1): the logarithm of the pixels by which the guess may miss
    state: Tensor  # (batch, state)


class Dynamics(nn.Module):
    """A residual network that sees the scene mirrored, with the object to the hand's right and beyond it.

    What it learns on one side of the hand then serves on all four. The terrain, a learned function of the
    object's place, is mirrored too, and tells it where the walls and the steps are.
    """

    response: Tensor
    to_space: Tensor
    middle: Tensor
    spread: Tensor
    arrows: Tensor
    ranges: Tensor
    gains: Tensor

    def __init__(self, design: StereoDesign, size: int) -> None:
        super().__init__()
        self.size, self.lever, width = size, design.radius / 2, design.width
        # The free robot's next state, as weights on its last two states and actions, by least squares.
        self.register_buffer("response", torch.zeros(4, size))
        # From the hand's place, and a 1, to what it holds.
        self.register_buffer("to_space", torch.zeros(4, 3))
        self.register_buffer("middle", torch.zeros(size))  # of the states
        self.register_buffer("spread", torch.ones(size))  # of a state, for each pixel
        # In the object's frame: up, and to its lopsided part.
        self.register_buffer("arrows", torch.zeros(3, 2))
        for name, column in zip(
            ("ranges", "gains"), torch.tensor([*_OFFSETS, *_ARROWS, *_MOVES]).T, strict=True
        ):
            self.register_buffer(name, column[:, None].clone(), persistent=False)
        self.centre, self.grip = nn.Parameter(torch.zeros(3)), nn.Parameter(torch.zeros(3))
        self.terrain = perceptron(3, 64, 64, 3 * TERRAIN_VECTORS + TERRAIN_SCALARS)
        self.touch = Touch(design.radius, size - 3)
        self.enter = nn.Linear(
            3 * (14 + TERRAIN_VECTORS) + TERRAIN_SCALARS + 7 * (size - 3) + 4 + FEATURES, width
        )
        self.blocks = nn.ModuleList(perceptron(width, width, width) for _ in range(design.blocks))
        self.leave = nn.Linear(width, 11 + size)
        self.hear_summary = nn.Linear(width, 32)
        self.hear_noise, self.hear_levels = nn.Linear(6, 32, bias=False), nn.Linear(2, 32, bias=False)
        self.correct = nn.Linear(32, 6, bias=False)
        for weight in (self.leave.weight, self.leave.bias, self.correct.weight):
            nn.init.zeros_(weight)

    def parts(self, latent: Tensor) -> tuple[Tensor, ...]:
        """The pose, the state, and the action that led to them."""
        return torch.split(latent, [12, self.size, self.size], dim=-1)

    def arcs(self, before: Tensor, after: Tensor) -> Tensor:
        """The move between poses, all in pixels."""
        return move_between(before, after) * self.to_arcs()

    def to_arcs(self) -> Tensor:
        return self.grip.new_tensor([1, 1, 1, *[self.lever] * 3])

    def propose(self, older: Tensor, newer: Tensor, action: Tensor, quick: bool = False) -> Proposal:
        """If `quick`, the blocks work in bf16."""
        (before, earlier, _), (pose, state, last_action) = self.parts(older), self.parts(newer)
        history = torch.stack([earlier, state, last_action, action], dim=1)
        free = (history * self.response).sum(dim=1)
        leads = (torch.stack([earlier, last_action, action, free], dim=1) - state[:, None]) / self.spread
        features, mirror = self._features(pose, self.arcs(before, pose), state, leads)
        hidden = self.enter(features)
        with torch.autocast(hidden.device.type, torch.bfloat16, enabled=quick):
            for block in self.blocks:
                hidden = hidden + block(hidden)
        move, drag, held_back, moves, doubt = torch.split(self.leave(hidden), [6, 3, self.size, 1, 1], dim=1)
        held_back = held_back * functional.pad(mirror, (0, self.size - 3), value=1.0)
        following = free + held_back * self.spread
        # A turn mirrors the other way.
        both = torch.cat([mirror, mirror * mirror[:, :1] * mirror[:, 1:2]], dim=1)
        carried = drag * ((following - state)[:, :3] @ self.to_space[:3])
        denoiser = partial(self._denoise, self.hear_summary(hidden.detach()))
        return Proposal(move * both + functional.pad(carried, (0, 3)), denoiser, 4 * moves, doubt, following)

    def relation(self, pose: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The object's middle, its offset from the hand, and its (batch, 2, 3) arrows."""
        place, rotation = split(pose)
        place = place + rotation @ self.centre
        offset = place - state[:, :3] @ self.to_space[:3] - self.to_space[3] - self.grip
        return place, offset, (rotation @ self.arrows).mT

    def joints(self, state: Tensor) -> Tensor:
        """The dimensions after the hand's place, in about pixels from their middles."""
        return ((state - self.middle) / self.spread)[:, 3:]

    def _features(
        self, pose: Tensor, last_move: Tensor, state: Tensor, leads: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`leads` are the earlier state, both actions and the free next state, less the state."""
        (origin, rotation), (place, offset, arrows) = split(pose), self.relation(pose, state)
        mirror = functional.pad(torch.where(offset[:, :2] < 0, -1.0, 1.0), (0, 1), value=1.0)
        handed, up, joints = mirror[:, :1] * mirror[:, 1:2], arrows[:, 0], self.joints(state)
        hand, free = place - offset - origin, leads[:, 3]
        felt = self.touch(
            torch.stack([hand, hand + free[:, :3]], dim=1) * mirror[:, None],
            torch.stack([joints, joints + free[:, 3:]], dim=1),
            rotation * mirror[..., None],
            handed,
        )
        if self.training:  # or the exact place would tell which moment of the play this is
            place = place + torch.randn_like(place) * place.new_tensor(PLACE_NOISE)
        pulls, traits = torch.split(self.terrain(place / NEAR), [3 * TERRAIN_VECTORS, TERRAIN_SCALARS], dim=1)
        shift, turn = torch.split(last_move, [3, 3], dim=1)
        vectors = [offset, offset, offset - free[:, :3], up, up, arrows[:, 1], shift, turn * handed]
        vectors += [shift + leads[:, 0, :3], leads[:, 2, :3]]
        seen = torch.cat([torch.stack(vectors, dim=1), leads[..., :3]], dim=1)
        seen = torch.tanh(seen / self.ranges) * self.gains
        directed = torch.cat([seen, torch.unflatten(pulls, 1, (-1, 3))], dim=1) * mirror[:, None]
        along, apart = (arrows * seen[:, :1]).sum(dim=2) / 2, seen[:, 0, :2].norm(dim=1, keepdim=True)
        squeezes = torch.tanh(leads[:, 1:3, 3:]), 6 * torch.tanh(leads[..., 3:] / (6 * STRIDE))
        scalars = [
            *(part.flatten(1) for part in squeezes),
            2 * joints / NEAR,
            along,
            apart,
            place[:, 2:] / NEAR,
        ]
        return torch.cat([directed.flatten(1), *scalars, traits, felt], dim=1), mirror

    def _denoise(self, summary: Tensor, noisy: Tensor, levels: Tensor) -> Tensor:
        correction: Tensor = self.correct(
            (summary + self.hear_noise(noisy) + self.hear_levels(levels)).relu()
        )
        return correction


def perceptron(*sizes: int) -> nn.Sequential:
    layers = [part for size, out in pairwise(sizes) for part in (nn.Linear(size, out), nn.SiLU())]
    return nn.Sequential(*layers[:-1])
