"""What pictures are made of: the object, the robot and their shadows, over each camera's background.

Each layer is a function of rays or pixels, so training reads it at a few, and play round the thing it shows.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.recorders import Spec
from worldsim.sim.particles.stereo.design import StereoDesign
from worldsim.sim.particles.stereo.dynamics import perceptron
from worldsim.sim.particles.stereo.poses import split
from worldsim.sim.particles.stereo.solid import Solid

NEAREST = 1.2  # how much larger than usual the object may look
OUTLINE_TEXELS, OUTLINE_RADII = 96, 1.8  # across the robot's shadow, and to its edge in radii of the object


class Layer(NamedTuple):
    """Each is (channel, ...)."""

    colour: Tensor  # times the cover
    cover: Tensor
    depth: Tensor  # from the camera

    @classmethod
    def of(cls, channels: Tensor) -> Self:
        return cls(*torch.split(channels, [3, 1, 1]))


def composed(behind: Tensor, thing: Layer, robot: Layer) -> Tensor:
    in_front = torch.sigmoid(robot.depth - thing.depth)
    return (
        thing.colour * (1 - robot.cover * (1 - in_front))
        + robot.colour * (1 - thing.cover * in_front)
        + behind * ((1 - thing.cover) * (1 - robot.cover))
    )


class Figure(nn.Module):
    """The robot in one camera, pixel by pixel."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.waves = nn.Parameter(
            torch.randn(2 + size, width // 2) * torch.tensor([3.0, 3.0, *[0.3] * size])[:, None]
        )
        self.phases = nn.Parameter(2 * torch.pi * torch.rand(width // 2))
        self.enter = nn.Linear(2 + size + width // 2, width)
        self.rest = perceptron(width, width, width, width)
        self.leave = nn.Linear(width, 5)

    def forward(self, offsets: Tensor, state: Tensor, quick: bool = False) -> Layer:
        """From (pixel, 2) offsets from the hand, at the usual scale, and standardised (pixel, state)."""
        inputs = torch.cat([offsets / 12, state], dim=1)
        hidden = self.enter(torch.cat([inputs, torch.addmm(self.phases, inputs, self.waves).sin()], dim=1))
        with torch.autocast(hidden.device.type, torch.bfloat16, enabled=quick):
            hidden = self.rest(hidden.relu()).relu()
        colour, cover, depth = torch.split(self.leave(hidden.float()).T, [3, 1, 1])
        cover = torch.sigmoid(3 * cover)
        return Layer(cover * torch.sigmoid(colour), cover, 8 * depth)


class Shadows(nn.Module):
    """One far light throws them on a floor of learned height."""

    def __init__(self, cameras: int, pixels: int) -> None:
        super().__init__()
        self.slant = nn.Parameter(torch.zeros(2))
        self.floor, self.relief = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(cameras, pixels, 1))
        self.darkness = nn.Parameter(torch.full((3,), 0.5))
        self.outline = nn.Parameter(torch.zeros(1, 1, OUTLINE_TEXELS, OUTLINE_TEXELS))  # the robot's

    def light(self) -> Tensor:
        return functional.pad(self.slant / 10, (0, 1), value=1.0)

    def along_light(self, points: Tensor) -> Tensor:
        """(..., 3) to (..., 2), by sliding them to no height."""
        return points[..., :2] - points[..., 2:] * self.light()[:2]

    def floor_points(self, eyes: Tensor, rays: Tensor, relief: Tensor) -> Tensor:
        return eyes + rays * ((self.floor + relief - eyes[..., 2:]) / rays[..., 2:].clamp(max=-0.01))

    def fall(self, background: Tensor, thing: Tensor, robot: Tensor) -> Tensor:
        """On (3, pixel), from two (pixel,) shadows."""
        return background * (1 - self.darkness[:, None] / 5 * (thing + robot - thing * robot))


class Painter(nn.Module):
    backgrounds: Tensor
    matrices: Tensor
    eyes: Tensor
    hand_matrices: Tensor
    to_space: Tensor
    middle: Tensor
    spread: Tensor
    reach: Tensor

    def __init__(self, design: StereoDesign, spec: Spec) -> None:
        super().__init__()
        cameras, size = len(spec.cameras), len(spec.state)
        self.height, self.width, self._radius = spec.cameras[0].height, spec.cameras[0].width, design.radius
        self.solid, self.shadows = Solid(cameras, design.radius), Shadows(cameras, self.height * self.width)
        self.figures = nn.ModuleList(Figure(size, design.painter_width) for _ in range(cameras))
        shapes = {
            "backgrounds": (cameras, self.height * self.width, 3),
            "matrices": (cameras, 3, 4),
            "eyes": (cameras, 3),
            "hand_matrices": (cameras, 3, 4),
            "to_space": (4, 3),
            "middle": (size,),
            "spread": (size,),
            # From the hand's pixel, to those that may show the robot.
            "reach": (cameras, design.robot_pixels, 2),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    def hand(self, state: Tensor) -> Tensor:
        return state[..., :3] @ self.to_space[:3] + self.to_space[3]

    def thing(self, field: Tensor, rays: Tensor, pose: Tensor) -> Tensor:
        """A layer's five channels, last, along (moment, camera, ray, 3) for each moment's pose."""
        place, rotation = split(pose)
        eyes, turned = (self.eyes - place[:, None])[:, :, None], rotation[:, None]
        surface = self.solid.meet(field, eyes @ turned, rays @ turned)
        colour = surface.albedo * self.solid.shade(surface.normal, turned)
        return torch.cat([colour, surface.cover, surface.depth + eyes.norm(dim=3, keepdim=True)], dim=3)

    def thing_shadow(self, field: Tensor, offsets: Tensor, rotation: Tensor) -> Tensor:
        """At (moment, point, 2) from the object, as `along_light` gives them."""
        ray = functional.normalize(self.shadows.light(), dim=0)[None] @ rotation
        return torch.sigmoid(
            -3 * self.solid.gap(field, functional.pad(offsets, (0, 1)) @ rotation, ray)[..., 0].clamp(max=4.0)
        )

    def robot_shadow(self, offsets: Tensor) -> Tensor:
        """At (..., 2) from the hand."""
        return sampled(torch.sigmoid(4 * self.shadows.outline - 2), offsets / (OUTLINE_RADII * self._radius))

    def robot(self, camera: int, pixels: Tensor, state: Tensor, quick: bool = False) -> Layer:
        """At (pixel, 2), with a state for each or for all."""
        matrix = self.hand_matrices[camera]
        seen = state[:, :3] @ matrix[:, :3].T + matrix[:, 3]
        offsets = pixels * seen[:, 2:] - seen[:, :2]
        layer: Layer = self.figures[camera](
            offsets, ((state - self.middle) / self.spread).expand(len(pixels), -1), quick
        )
        return layer._replace(depth=layer.depth + (self.hand(state) - self.eyes[camera]).norm(dim=1))


def sampled(texture: Tensor, places: Tensor) -> Tensor:
    """At (..., 2) from -1 to 1."""
    values = functional.grid_sample(texture, places.reshape(1, 1, -1, 2), align_corners=False)
    return values.reshape(places.shape[:-1])
