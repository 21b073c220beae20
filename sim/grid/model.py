"""A grid model's parts, put together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from worldsim.recorders.spec import Frame, Spec
from worldsim.sim.arrays import Array
from worldsim.sim.grid.blocks import Memory
from worldsim.sim.grid.design import GridDesign
from worldsim.sim.grid.dynamics import Context, Dynamics, Forecast
from worldsim.sim.grid.guess import size
from worldsim.sim.grid.layers import unit
from worldsim.sim.grid.pictures import Decoder, Encoder
from worldsim.sim.grid.robot import Robot, Sketch
from worldsim.sim.learned.loading import loaded

CLEAR, COVERED = 0.15, 0.3  # distances from the empty scene to the sketch


class Moment(NamedTuple):
    """Each is (batch, ...), or (batch, time, ...)."""

    latent: Tensor
    state: Tensor
    earlier: Tensor  # the state a step before
    backdrop: Tensor  # the latent as each position was when the robot last left it in view


class Scale(nn.Module):
    centre: Tensor
    unit: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("unit", torch.ones(size))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.centre) / self.unit

    def undo(self, values: Tensor) -> Tensor:
        return values * self.unit + self.centre


def signed(pixels: Tensor) -> Tensor:
    return pixels / 127.5 - 1


class GridModel(nn.Module):
    background: Tensor  # (camera, height, width, 3) uint8: each camera's median picture
    empty: Tensor  # its latent

    def __init__(self, spec: Spec, design: GridDesign) -> None:
        super().__init__()
        self.spec, self.design = spec, design
        (height, width), states, actions = design.canvas(spec), len(spec.state), len(spec.action)
        self.canvas = len(spec.cameras), height, width, 3
        self.latent = (
            len(spec.cameras),
            height // design.stride,
            width // design.stride,
            design.pictures.channels,
        )
        self.register_buffer("background", torch.zeros(self.canvas, dtype=torch.uint8))
        self.register_buffer("empty", torch.zeros(self.latent))
        self.states, self.actions, self.scores = Scale(states), Scale(actions), Scale(1)
        self.encoder, self.decoder = Encoder(design.pictures), Decoder(design.pictures)
        self.robot = Robot(states, actions)
        sketch_width = design.motion.sketch_width
        self.sketch = Sketch(states, sketch_width, self.latent) if sketch_width else None
        self.dynamics = Dynamics(design.motion, self.latent, states, actions)

    @classmethod
    def load(cls, spec: Spec, design: GridDesign, weights: Mapping[str, Array]) -> Self:
        return loaded(lambda: cls(spec, design), weights)

    def on_canvas(self, frames: Sequence[Frame]) -> Frame:
        """One array from each camera's (..., height, width, 3)."""
        canvas = np.zeros((*frames[0].shape[:-3], *self.canvas), np.uint8)
        for index, frame in enumerate(frames):
            canvas[..., index, : frame.shape[-3], : frame.shape[-2], :] = frame
        return canvas

    def off_canvas(self, canvas: Frame) -> list[Frame]:
        return [canvas[index, : c.height, : c.width].copy() for index, c in enumerate(self.spec.cameras)]

    def encode(self, canvas: Tensor) -> Tensor:
        """From (batch, camera, height, width, 3) uint8."""
        latent: Tensor = self.encoder(signed(canvas), signed(self.background))
        return latent

    def decode(self, latent: Tensor, grain: Tensor) -> Tensor:
        """To (batch, camera, height, width, 3) uint8. `grain` is noise shaped like one canvas."""
        background, noise = (part.repeat(len(latent), 1, 1, 1) for part in (signed(self.background), grain))
        picture: Tensor = self.decoder(latent.flatten(0, 1), background).sample(
            noise, self.design.pictures.steps
        )
        return (picture * 127.5 + 128).clamp(0, 255).to(torch.uint8).reshape(-1, *self.canvas)

    def sketched(self, state: Tensor) -> Tensor:
        return self.sketch(state) if self.sketch else self.empty.expand(*state.shape[:-1], *self.latent)

    def cover(self, sketch: Tensor) -> Tensor:
        """1 where the robot or its shadow may hide something."""
        return ((size(sketch - self.empty) - CLEAR) / (COVERED - CLEAR)).clamp(0, 1)

    def forecast(
        self, moments: Moment, action: Tensor, memory: Memory, last_only: bool = False
    ) -> tuple[Forecast, Tensor]:
        """For (batch, time, ...). Also gives the next states, flattened like the forecast."""
        unhindered = self.robot(moments.earlier, moments.state, action)
        sketch, next_sketch = self.sketched(torch.stack([moments.state, unhindered])).unbind()
        backdrop = torch.lerp(moments.latent, moments.backdrop, self.cover(sketch))
        robot = torch.cat([moments.state, action, (unhindered - moments.state) / self.robot.stride], dim=-1)
        context = Context(moments.latent, backdrop, robot, (sketch, next_sketch))
        forecast = self.dynamics(context, memory, last_only)
        asked = unhindered[:, -1] if last_only else unhindered.flatten(0, 1)
        return forecast, self.robot.moved(asked, forecast.hindrance)

    def step(self, now: Moment, action: Tensor, noise: Tensor, memory: Memory) -> tuple[Moment, Tensor]:
        """Also gives (batch, 3): the score, the robot's longest move in strides, and the model's doubt."""
        forecast, state = self.forecast(Moment(*(part[:, None] for part in now)), action[:, None], memory)
        latent = unit(forecast.latent.sample(noise, self.design.motion.steps))
        move = nn.functional.pad((state - now.state).abs() / self.robot.stride, (0, 1)).amax(dim=1)
        score, doubt = (
            self.scores.undo(forecast.score.clamp(0, 1)),
            forecast.latent.spread.flatten(1).mean(dim=1),
        )
        return Moment(latent, state, now.state, forecast.backdrop), torch.stack([score, move, doubt], dim=1)
