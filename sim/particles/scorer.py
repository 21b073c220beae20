"""The task's score, from the particles."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn


class Scorer(nn.Module, ABC):
    span: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("span", torch.zeros(2))  # the lowest and highest scores in the play

    @abstractmethod
    def share(self, poses: Tensor) -> Tensor:
        """From (batch × particle, channel) to (batch, 1), with 0 and 1 at the ends of the span."""

    def forward(self, poses: Tensor) -> Tensor:
        return within(self.span, self.share(poses).clamp(0, 1))


def within(span: Tensor, share: Tensor) -> Tensor:
    """The score at that share of the way from the lowest to the highest."""
    return span[0] + (span[1] - span[0]) * share
