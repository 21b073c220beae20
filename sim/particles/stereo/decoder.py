"""Whole pictures from a painter, in two networks. The first need not run while the object lies still."""

import torch
from torch import Tensor, nn

from worldsim.sim.particles.stereo import rig
from worldsim.sim.particles.stereo.painter import NEAREST, Layer, Painter, composed, sampled
from worldsim.sim.particles.stereo.poses import split

SHADOW_TEXELS = 36


class _Canvas(nn.Module):
    """Pixels are in one row, camera after camera."""

    floor: Tensor

    @torch.no_grad()
    def __init__(self, painter: Painter) -> None:
        super().__init__()
        self.painter, shadows = painter, painter.shadows
        rays = rig.rays(rig.inverted(painter.matrices)[1], rig.pixel_grid(painter.height, painter.width))
        floor = shadows.along_light(shadows.floor_points(painter.eyes[:, None], rays, shadows.relief))
        self.register_buffer("floor", floor.flatten(0, 1).T.contiguous())

    def from_below(self, place: Tensor) -> Tensor:
        """(pixel, 2): how far the floor there is from the shadow of that place."""
        return (self.floor - self.painter.shadows.along_light(place)[:, None]).T

    def laid(self, values: Tensor, pixels: Tensor) -> Tensor:
        """From (camera, point, 5) at their pixels to (5, pixel). What falls outside goes to a spare row."""
        height, width, total = self.painter.height, self.painter.width, self.floor.shape[1]
        x, y = pixels.long().unbind(dim=2)
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        rows = torch.where(inside, (torch.arange(len(pixels))[:, None] * height + y) * width + x, total)
        return values.new_zeros(total + 1, 5).index_put([rows.flatten()], values.flatten(0, 1))[:-1].T


class ThingDecoder(_Canvas):
    field: Tensor
    to_rays: Tensor
    disc: Tensor
    texels: Tensor

    @torch.no_grad()
    def __init__(self, painter: Painter) -> None:
        super().__init__(painter)
        radius = float(painter.solid.radius)
        half = int(NEAREST * radius)
        square = rig.pixel_grid(2 * half + 1, 2 * half + 1).floor() - half
        self.register_buffer("field", painter.solid.field())
        self.register_buffer("to_rays", rig.inverted(painter.matrices)[1].contiguous())
        self.register_buffer("disc", square[square.norm(dim=1) <= half])
        self.register_buffer(
            "texels", (rig.pixel_grid(SHADOW_TEXELS, SHADOW_TEXELS) * 2 / SHADOW_TEXELS - 1) * radius
        )

    def forward(self, pose: Tensor) -> tuple[Tensor, Tensor]:
        """The object's layer, and its shadow."""
        painter, (place, rotation) = self.painter, split(pose)
        near = rig.project(painter.matrices, place[None]).floor() + self.disc
        layer = painter.thing(self.field, rig.rays(self.to_rays, near + 0.5)[None], pose[None])[0]
        outline = painter.thing_shadow(self.field, self.texels[None], rotation[None])
        outline = outline.reshape(1, 1, SHADOW_TEXELS, SHADOW_TEXELS)
        return self.laid(layer, near), sampled(outline, self.from_below(place) / painter.solid.radius)


class PictureDecoder(_Canvas):
    def forward(self, thing: Tensor, shadow: Tensor, state: Tensor) -> tuple[Tensor]:
        """(camera, height, width, 3), as bytes."""
        painter = self.painter
        robot_shadow = painter.robot_shadow(self.from_below(painter.hand(state)))
        behind = painter.shadows.fall(painter.backgrounds.flatten(0, 1).T, shadow, robot_shadow)
        reached = rig.project(painter.hand_matrices, state[None, :3]).floor() + painter.reach
        robot = [
            torch.cat(painter.robot(camera, at + 0.5, state[None])).T for camera, at in enumerate(reached)
        ]
        colours = composed(behind, Layer.of(thing), Layer.of(self.laid(torch.stack(robot), reached)))
        levels = (colours.clamp(0.0, 1.0) * 255 + 0.5).to(torch.uint8)
        return (levels.T.reshape(-1, painter.height, painter.width, 3),)
