"""Teaching the solid to look like the object in pictures whose poses are taken as known."""

import torch
from torch import Tensor, nn

from worldsim.sim.particles.stereo import rig
from worldsim.sim.particles.stereo.palette import CLEAR, COVER, GLOW, bins
from worldsim.sim.particles.stereo.poses import split
from worldsim.sim.particles.stereo.solid import LIGHT_UNIT, Solid
from worldsim.sim.training.particles.stages import Samples
from worldsim.sim.training.particles.stereo.discovery import Findings

MOMENTS, RAYS = 24, 40  # in a batch, and for each of their cameras


class ShapeLesson(nn.Module):
    """A loss for `optimise`. It also corrects the cameras."""

    def __init__(self, found: Findings) -> None:
        super().__init__()
        self._found, cameras = found, len(found.matrices)
        self.solid = solid = Solid(cameras, float(found.radius))
        self.corrections = nn.Parameter(torch.zeros(cameras, 2, 4))
        eyes = rig.inverted(torch.from_numpy(found.matrices))[0]
        solid.lights.data[..., 0] = 0.4 / LIGHT_UNIT * eyes / eyes.norm(dim=1, keepdim=True)
        solid.lights.data[:, 2, 1] = 0.1 / LIGHT_UNIT
        solid.tint.data = torch.from_numpy(found.to_glow / (found.to_glow**2).sum())

    def show(self, samples: Samples, moments: Tensor, poses: Tensor, growth: float = 0.0) -> None:
        """From now on, learn from these of the samples, in which the object has these poses.

        A sharp surface does not feel a ray that misses it by far. With `growth`, such rays pull it out.
        """
        self._frames, self._moments, self._poses, self._growth = samples.frames, moments, poses, growth

    def matrices(self) -> Tensor:
        scales = 0.1 * torch.tensor([0.03, 0.03, 0.03, 1])
        return torch.from_numpy(self._found.matrices) + nn.functional.pad(
            scales * self.corrections, (0, 0, 0, 1)
        )

    def forward(self, done: float) -> Tensor:
        solid, found, matrices = self.solid, self._found, self.matrices()
        chosen = torch.randint(len(self._moments), (MOMENTS,))
        places, rotations = split(self._poses[chosen])
        shape = MOMENTS, len(matrices), RAYS
        offsets = torch.view_as_real(torch.polar(torch.rand(shape).sqrt(), 2 * torch.pi * torch.rand(shape)))
        pixels = rig.project(matrices.detach(), places[:, None, None]) + solid.radius * offsets
        pixels = pixels.long().clamp(torch.tensor(0), torch.tensor(found.backgrounds.shape[2:0:-1]) - 1)
        (x, y), moments = pixels.unbind(dim=3), self._moments[chosen, None]
        colours = torch.stack(
            [torch.from_numpy(f)[moments, y[:, c], x[:, c]] for c, f in enumerate(self._frames)], 1
        )
        behind = torch.from_numpy(found.backgrounds)[torch.arange(len(matrices))[:, None], y, x] / 255
        read = torch.from_numpy(found.palette[:, bins(colours.numpy())])[..., None] / 255
        eyes, to_rays = rig.inverted(matrices)
        eyes, rays = (eyes - places[:, None])[:, :, None], rig.rays(to_rays, pixels + 0.5)
        field, turned = solid.field(), rotations[:, None]
        surface = solid.meet(field, eyes @ turned, rays @ turned, torch.rand(*shape, 1) - 0.5)
        lit = surface.albedo * solid.shade(surface.normal, turned)
        errors = [
            lit @ torch.from_numpy(found.to_glow)[:, None] - read[GLOW],
            0.3 * (surface.cover - read[COVER]),
            read[COVER] * (lit + (1 - read[COVER]) * behind - colours / 255) / 2,
        ]
        misfit = (
            read[CLEAR, ..., 0] * (torch.cat(errors, dim=3).square().sum(dim=3) + 0.03**2).sqrt()
        ).mean()
        pull = ((read[COVER] - 0.5).relu() * surface.gap.clamp(0, 8)).mean()
        return misfit + self._growth * pull + self._roughness(field)

    def _roughness(self, field: Tensor) -> Tensor:
        """Distances must stay distances, and what is never seen must be plain."""
        solid = self.solid
        points = solid.radius * (1.7 * torch.rand(1500, 3) - 0.85)
        here, beside = solid.slope(field, torch.stack([points, points + 0.6 * torch.randn_like(points)]))
        stretch, bend = (here.norm(dim=1) - 1).square().mean(), (here - beside).square().sum(dim=1).mean()
        roughness: Tensor = 0.01 * stretch + 0.004 * bend
        return roughness + 0.02 * solid.paint.square().mean()
