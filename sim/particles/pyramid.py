"""A learned picture that converges in a few hundred steps."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Pyramid(nn.Module):
    """The sum of tables from coarse to fine, so that a sample also teaches the texels round it."""

    def __init__(self, channels: int, height: int, width: int, levels: int = 4) -> None:
        super().__init__()
        sizes = [(max(1, height >> level), max(1, width >> level)) for level in reversed(range(levels))]
        self.levels = nn.ParameterList(torch.zeros(1, channels, *size) for size in sizes)

    def forward(self) -> Tensor:
        """(1, channel, height, width)"""
        table: Tensor = self.levels[0]
        for level in self.levels[1:]:
            table = level + functional.interpolate(table, level.shape[2:], mode="bilinear")
        return table
