"""The dynamics' layers. None looks ahead in time, so what each has seen of earlier frames can be kept.

Features are (batch, time, camera, row, column, channel).
"""

from typing import TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.grid.design import HEAD
from worldsim.sim.grid.layers import ConvBlock, norm, silent

Memory: TypeAlias = dict[str, Tensor]  # the last few frames, for each layer that needs them; empty at a start
FEW_TOKENS = 512


def recall(memory: Memory, name: str, frames: Tensor, earlier: int) -> list[Tensor]:
    """`frames` as they were `earlier` steps before, and so on up to now. Before the start all is zero."""
    if not earlier:
        return [frames]
    batch, count, *rest = frames.shape
    known = memory[name] if name in memory else frames.new_zeros(batch, earlier, *rest)
    joined = torch.cat([known, frames], dim=1)
    memory[name] = joined[:, count:]
    return [joined[:, start : start + count] for start in range(earlier + 1)]


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    # There the library's gradient is four times as slow, but its memory does not grow with the square.
    if query.is_cpu and query.dtype == torch.bfloat16 and key.shape[-2] <= FEW_TOKENS:
        return torch.softmax(query * HEAD**-0.5 @ key.mT, dim=-1) @ value
    return functional.scaled_dot_product_attention(query, key, value)


class SpaceBlock(nn.Module):
    """A convolution over space and two frames, or one, then attention over every camera's positions."""

    def __init__(self, width: int, frames: int) -> None:
        super().__init__()
        self._earlier = frames - 1
        self.conv = ConvBlock(width, width, frames)
        self.project, self.out = nn.Linear(width, 3 * width), silent(width, width)

    def forward(self, features: Tensor, condition: Tensor, memory: Memory, name: str) -> Tensor:
        seen = torch.cat(recall(memory, name, norm(features), self._earlier), dim=-1)
        features = self.conv(features, condition, seen)
        tokens = self.project(norm(features)).flatten(0, 1).flatten(1, 3).unflatten(-1, (3, -1, HEAD))
        query, key, value = tokens.permute(2, 0, 3, 1, 4).unbind()
        attended = _attend(query, key, value).transpose(1, 2)
        return torch.add(features, self.out(attended.reshape(features.shape)))


class TimeBlock(nn.Module):
    """A convolution over space, then attention from each position to its own past."""

    def __init__(self, width: int, span: int) -> None:
        super().__init__()
        self._span = span
        self.conv = ConvBlock(width, width)
        self.query, self.past = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.ages = nn.Parameter(torch.zeros(span + 1, 1, 1, 1, 1, 1, width // HEAD, 1))
        self.out = silent(width, width)

    def forward(self, features: Tensor, condition: Tensor, memory: Memory, name: str) -> Tensor:
        features = self.conv(features, condition)
        normed = norm(features)
        past = torch.stack(recall(memory, name, self.past(normed), self._span))
        key, value = torch.unflatten(past, -1, (2, -1, HEAD)).unbind(-3)
        query = self.query(normed).unflatten(-1, (-1, HEAD)) * HEAD**-0.5
        odds = ((query * key).sum(dim=-1, keepdim=True, dtype=key.dtype) + 4 * self.ages).softmax(dim=0)
        attended = (odds.to(value.dtype) * value).sum(dim=0, dtype=value.dtype)
        return torch.add(features, self.out(attended.flatten(-2)))


class Stack(nn.Module):
    """Space and time by turns. With a span of 0, each frame is on its own."""

    def __init__(self, width: int, blocks: int, span: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            TimeBlock(width, span) if span and index % 2 else SpaceBlock(width, 2 if span else 1)
            for index in range(blocks)
        )

    def forward(self, features: Tensor, condition: Tensor, memory: Memory) -> Tensor:
        for index, block in enumerate(self.blocks):
            features = block(features, condition, memory, f"block {index}")
        return features
