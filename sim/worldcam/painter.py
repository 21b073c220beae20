"""From a latent and the warped memory to the picture. The latent settles colour, and the memory detail."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.worldcam.design import PosedDesign

CUES = 4  # known, blur, creases and steps in depth


class Painter(nn.Module):
    def __init__(self, design: PosedDesign) -> None:
        super().__init__()
        width = design.painter_width
        self.first = nn.Conv2d(4 * (3 + CUES), width, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=1) for _ in range(design.painter_blocks)
        )
        self.last = nn.Conv2d(width, 4 * 3, 3, padding=1)
        for weight in self.last.parameters():
            nn.init.zeros_(weight)

    def forward(self, draft: Tensor, cues: Tensor) -> Tensor:
        """What to add to a draft (batch, 3, height, width). It sees contrasts alone, not colours."""
        smooth = functional.interpolate(functional.avg_pool2d(draft, 8), scale_factor=8, mode="bilinear")
        seen = functional.pixel_unshuffle(torch.cat([8 * (draft - smooth), cues], dim=1), 2)
        features = self.first(seen.contiguous(memory_format=torch.channels_last))
        for block in self.blocks:
            features = features + block(functional.relu(features))
        return functional.pixel_shuffle(self.last(functional.relu(features)).float().contiguous(), 2) / 8
