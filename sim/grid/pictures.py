"""The encoder and the decoder. Every camera shares them, and has a background of its own."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from worldsim.sim.grid.design import PictureDesign
from worldsim.sim.grid.guess import Guess, spread_from
from worldsim.sim.grid.layers import ConvBlock, fold, mlp, silent, unfold, unit
from worldsim.sim.learned.consistency import Consistency

CONSISTENCY = Consistency(sigma_data=1.0, sigma_min=0.1, sigma_max=30.0)
LEVEL_WIDTH = 64  # of the noise levels' embedding


def _levels(widths: tuple[int, ...], blocks: int) -> nn.ModuleList:
    return nn.ModuleList(nn.Sequential(*(ConvBlock(width) for _ in range(blocks))) for width in widths)


def _downs(widths: tuple[int, ...]) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(4 * fine, coarse) for fine, coarse in pairwise(widths))


def _ups(widths: tuple[int, ...]) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(coarse, 4 * fine) for fine, coarse in pairwise(widths))


class Encoder(nn.Module):
    def __init__(self, design: PictureDesign) -> None:
        super().__init__()
        self._patch, widths = design.patch, design.widths
        self.stem = nn.Linear(6 * design.patch**2, widths[0])
        self.levels, self.downs = _levels(widths, design.encoder_blocks), _downs(widths)
        self.out = nn.Linear(widths[-1], design.channels)

    def forward(self, picture: Tensor, background: Tensor) -> Tensor:
        both = torch.cat([picture, 2 * (picture - background)], dim=-1)
        features = self.levels[0](self.stem(fold(both, self._patch)))
        for index, down in enumerate(self.downs):
            features = self.levels[index + 1](down(fold(features, 2)))
        return unit(self.out(features))


class Denoiser(nn.Module):
    """A U-Net, from a noisy picture and the painter's features."""

    def __init__(self, design: PictureDesign) -> None:
        super().__init__()
        self._patch, widths = design.patch, design.denoiser_widths

        def levels(widths: tuple[int, ...]) -> nn.ModuleList:
            count = range(design.denoiser_blocks)
            return nn.ModuleList(nn.ModuleList(ConvBlock(w, LEVEL_WIDTH) for _ in count) for w in widths)

        self.level = mlp(2, LEVEL_WIDTH)
        self.stem = nn.Linear(3 * design.patch**2 + design.widths[0], widths[0])
        self.falling, self.downs = levels(widths[:-1]), _downs(widths)
        self.rising, self.ups = levels(widths), _ups(widths)
        self.out = silent(widths[0], 3 * design.patch**2)

    def forward(self, noisy: Tensor, levels: Tensor, painted: Tensor) -> Tensor:
        level = self.level(levels)[:, None, None]
        features = self.stem(torch.cat([fold(noisy, self._patch).to(painted.dtype), painted], dim=-1))
        skips = []
        for blocks, down in zip(self.falling, self.downs, strict=True):
            for block in blocks.children():
                features = block(features, level)
            skips.append(features)
            features = down(fold(features, 2))
        for index in reversed(range(len(self.rising))):
            if index < len(skips):
                features = skips[index] + unfold(self.ups[index](features), 2)
            for block in self.rising[index].children():
                features = block(features, level)
        return unfold(self.out(features), self._patch)


class Decoder(nn.Module):
    """The painter runs once, and lays colour over the background. The denoiser runs at each jump."""

    def __init__(self, design: PictureDesign) -> None:
        super().__init__()
        self._patch, widths = design.patch, design.widths
        self.stem = nn.Linear(design.channels, widths[-1])
        self.levels, self.ups = _levels(widths, design.painter_blocks), _ups(widths)
        self.out = nn.Linear(widths[0], 5 * design.patch**2)
        self.denoiser = Denoiser(design)

    def forward(self, latent: Tensor, background: Tensor) -> Guess:
        """For (batch, row, column, channel)."""
        features = self.levels[-1](self.stem(latent))
        for index in reversed(range(len(self.ups))):
            features = self.levels[index](unfold(self.ups[index](features), 2))
        colour, opacity, spread = (
            unfold(self.out(features), self._patch).float().split_with_sizes([3, 1, 1], dim=-1)
        )
        return Guess(
            torch.lerp(background, colour, (2 * opacity).sigmoid()),
            spread_from(2 * spread),
            lambda noisy, levels: self.denoiser(noisy, levels, features),
            CONSISTENCY,
        )
