"""A stereo model's parts, put together from a world's weights."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.description import Description
from worldsim.sim.learned.backends import Arrays, Backend, fastest_backend
from worldsim.sim.particles.flat import Stage
from worldsim.sim.particles.model import ParticleModel, pack
from worldsim.sim.particles.stereo.design import StereoDesign
from worldsim.sim.particles.stereo.palette import LEVELS, covered, glimpse

if TYPE_CHECKING:
    from torch import nn

    from worldsim.sim.particles.stereo.painter import Painter
    from worldsim.sim.particles.stereo.step import Step
    from worldsim.sim.particles.stereo.tracker import Tracker


class StereoModel(ParticleModel[StereoDesign]):
    def __init__(self, description: Description, design: StereoDesign, weights: Mapping[str, Array]) -> None:
        super().__init__(description, design, weights)
        self._palette = weights["encoder.palette"].reshape(3, LEVELS**3)
        self._to_glow, self._doubt = weights["encoder.to_glow"].reshape(3), weights["encoder.doubt"].item()
        stacked = weights["painter.backgrounds"].reshape(-1, *description.spec.cameras[0].shape[1:])
        self._stage = Stage(np.rint(255 * stacked).astype(np.uint8), (), ())
        self._thing: tuple[Array, Arrays] | None = None  # the last pose, and how it looked

    def encode(self, frames: list[Frame], state: Array) -> tuple[Array, float]:
        from worldsim.sim.particles.stereo.tracker import Sights

        seen = glimpse(self._palette, [frame[None] for frame in frames], self.design.radius)
        match = self._tracker.locate(Sights.of(seen, self._tracker.matrices), self._doubt)
        latent = pack(match.poses.numpy(), state, state)
        painted = self._stage.painted_share(np.vstack(frames), np.vstack(self.decode(latent)))
        return latent, min(painted, float(match.fit))  # the robot alone is most of what is painted

    def decode(self, latent: Array) -> list[Frame]:
        pose = latent[: self.state_at.start]
        if self._thing is None or (self._thing[0] != pose).any():
            self._thing = pose.copy(), self._thing_backend.run([pose])
        return list(self._picture_backend.run([*self._thing[1], latent[self.state_at]])[0])

    def objects(self, frames: list[Frame], state: Array) -> Array:
        return covered(self._palette, np.stack(frames))

    def _untrained(self) -> "Step":
        from worldsim.sim.particles.stereo.step import Step

        return Step(self.design, len(self.description.spec.state))

    @cached_property
    def _thing_backend(self) -> Backend:
        return self._decoder("ThingDecoder", [self.weights["starts"][0, : self.state_at.start]])

    @cached_property
    def _picture_backend(self) -> Backend:
        pose, state, _ = np.split(self.weights["starts"][0], [self.state_at.start, self.state_at.stop])
        return self._decoder("PictureDecoder", [*self._thing_backend.run([pose]), state])

    @cached_property
    def _tracker(self) -> "Tracker":
        import torch

        from worldsim.sim.particles.stereo.tracker import Tracker

        painter = self._painter()
        return Tracker(painter.solid, painter.matrices, torch.tensor(self._to_glow))

    def _decoder(self, part: str, example: Arrays) -> Backend:
        digest = hashlib.sha256(
            (part + self.description.model_dump_json() + self.design.model_dump_json()).encode()
        )
        for name in sorted(name for name in self.weights if name.startswith("painter.")):
            digest.update(self.weights[name].tobytes())

        def network() -> "nn.Module":
            module: nn.Module = resolve_name(f"{__package__}.decoder:{part}")(self._painter())
            return module.eval()

        return fastest_backend(network, example, digest.hexdigest())

    def _painter(self) -> "Painter":
        from worldsim.sim.particles.stereo.painter import Painter

        return self._filled("painter", Painter(self.design, self.description.spec))
