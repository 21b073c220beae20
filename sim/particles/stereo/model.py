"""A stereo model's parts, put together from a world's weights."""

import hashlib
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.learned.backends import Arrays, Backend, fastest_backend
from worldsim.sim.particles.flat import Stage
from worldsim.sim.particles.model import ParticleModel, pack
from worldsim.sim.particles.sight import Array
from worldsim.sim.particles.stereo.design import StereoDesign
from worldsim.sim.particles.stereo.palette import LEVELS, covered, glimpse

if TYPE_CHECKING:
    from torch import nn

    from worldsim.sim.particles.stereo.painter import Painter
    from worldsim.sim.particles.stereo.step import Step
    from worldsim.sim.particles.stereo.tracker import Tracker


class StereoModel(ParticleModel[StereoDesign]):
    _thing: tuple[Array, Arrays] | None = None  # the last pose, and how it looked

    def encode(self, frames: list[Frame], state: Array) -> tuple[Array, float]:
        from worldsim.sim.particles.stereo.tracker import Sights

        seen = glimpse(self._palette, [frame[None] for frame in frames], self.design.radius)
        doubt = float(self.weights["encoder.doubt"])
        match = self._tracker.locate(Sights.of(seen, self._tracker.matrices), doubt)
        latent, background = pack(match.poses.numpy(), state, state), self.weights["painter.backgrounds"]
        stage = Stage(np.rint(255 * background).astype(np.uint8).reshape(-1, *frames[0].shape[1:]), (), ())
        # The robot alone would make up most of what is painted back, so the object must fit too.
        return latent, min(
            stage.painted_share(np.vstack(frames), np.vstack(self.decode(latent))), float(match.fit)
        )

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
    def _palette(self) -> Array:
        return self.weights["encoder.palette"].reshape(3, LEVELS**3)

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
        return Tracker(painter.solid, painter.matrices, torch.tensor(self.weights["encoder.to_glow"]))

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
        import torch

        from worldsim.sim.particles.stereo.painter import Painter

        painter = Painter(self.design, self.description.spec)
        painter.load_state_dict(
            {name: torch.tensor(self.weights[f"painter.{name}"]) for name in painter.state_dict()}
        )
        return painter.requires_grad_(False)
