"""The tuned path: one world's step on buffers that never move, so that a GPU can replay it as a graph."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from worldsim.recorders.spec import Frame, Vector
from worldsim.sim.accelerator import has_bf16, recorded
from worldsim.sim.grid.blocks import Memory
from worldsim.sim.grid.model import GridModel, Moment


class Outcome(NamedTuple):
    canvas: Frame
    state: Vector
    readings: list[float]  # as `GridModel.step` gives them


class Runner:
    """It takes the model over. Latents and the dynamics' memory never leave the device."""

    @torch.no_grad()
    def __init__(self, model: GridModel, device: torch.device) -> None:
        self.model, self.device = model.eval().requires_grad_(False).to(device), device
        self._bf16 = has_bf16(device)
        if self._bf16:
            for part in (model.encoder, model.decoder, model.dynamics, model.sketch or nn.Identity()):
                part.bfloat16()
        self.name = f"torch-{device.type}{'-bf16' * self._bf16}"

        def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(1, *shape, dtype=dtype, device=device)

        states = len(model.spec.state)
        self._now = Moment(zeros(*model.latent), zeros(states), zeros(states), zeros(*model.latent))
        self._action, self._noise = zeros(len(model.spec.action)), zeros(*model.latent)
        self._canvas, self._numbers = zeros(*model.canvas, dtype=torch.uint8), zeros(3 + states)
        self._dice = torch.Generator(device)
        # The same grain in every frame, so that a still scene does not flicker.
        self._grain = torch.randn(model.canvas, generator=torch.Generator().manual_seed(0)).to(device)
        shapes: Memory = {}
        with self._precision():
            model.step(self._now, model.actions(self._action), self._noise, shapes)
        self._memory = {
            name: torch.zeros(f.shape, dtype=f.dtype, device=device) for name, f in shapes.items()
        }
        self._advance, self._paint = recorded(self.advance, device), recorded(self.paint, device)

    def advance(self) -> None:
        """The dynamics, from the buffers to the buffers."""
        memory = dict(self._memory)
        with self._precision():
            following, readings = self.model.step(
                self._now, self.model.actions(self._action), self._noise, memory
            )
        self._numbers.copy_(torch.cat([readings, self.model.states.undo(following.state)], dim=1))
        for buffer, value in zip(self._now[::-1], following[::-1], strict=True):  # `earlier` is the old state
            buffer.copy_(value)
        for name, buffer in self._memory.items():
            buffer.copy_(memory[name])

    def paint(self) -> None:
        with self._precision():
            self._canvas.copy_(self.model.decode(self._now.latent, self._grain))

    @torch.no_grad()
    def encode(self, canvas: Frame) -> Tensor:
        with self._precision():
            return self.model.encode(torch.from_numpy(canvas).to(self.device)[None])

    @torch.no_grad()
    def decode(self, latent: Tensor) -> Frame:
        with self._precision():
            return self.model.decode(latent, self._grain)[0].cpu().numpy()

    def forget(self) -> None:
        for buffer in self._memory.values():
            buffer.zero_()

    def moment(self) -> Moment:
        return Moment(*(part.clone() for part in self._now))

    @torch.no_grad()
    def step(self, action: Vector, seed: int, start: Moment | None = None) -> None:
        """From where the last step ended, or from `start`."""
        for buffer, value in zip(self._now, start or (), strict=False):
            buffer.copy_(value)
        self._action.copy_(torch.from_numpy(action))
        self._noise.normal_(generator=self._dice.manual_seed(seed))
        self._advance()

    @torch.no_grad()
    def outcome(self) -> Outcome:
        self._paint()
        numbers = self._numbers[0].numpy(force=True)
        return Outcome(np.array(self._canvas[0].numpy(force=True)), numbers[3:].copy(), numbers[:3].tolist())

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._bf16, cache_enabled=False)
