"""Moving the layout's surfaces until the pictures of each episode agree on their colours."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from worldsim.sim.training.optimise import batch_rng
from worldsim.sim.training.worldcam.survey import WORST, sighting
from worldsim.sim.training.worldcam.walks import Walks
from worldsim.sim.worldcam.layout import Layout
from worldsim.sim.worldcam.rays import inside, pixel_rays, project, rays_through, sample

PICTURES, RAYS = 8, 768  # in a batch, and from each
TOLERANCE = 0.03  # a witness that differs by much more sees something else
CREASE = 0.05  # a bend of much more than this is a corner, and costs little more
EDGE, FLAT_ODDS = 0.03, 0.015  # the contrast of an edge, and how often a pixel without any is drawn
SKIN, PASSING = 0.8, 5  # cells: how near a ray comes that just misses, and for how long
BENDING, SLOPE = 0.006, 0.0005  # the weights of flatness, and of being a true distance


def refined(layout: Layout, finer: float) -> Layout:
    """The same surfaces in smaller cells."""
    coarse = layout.distances.detach()
    shape = [round((side - 1) * finer) + 1 for side in coarse.shape]
    places = torch.cartesian_prod(*(torch.arange(side, device=coarse.device) for side in shape)).T
    with torch.no_grad():
        signed = layout(layout.box[:3, None] + places * layout.cell / finer).view(shape) * finer
    return Layout.of(signed, layout.box[:3], layout.cell / finer)


class Probe(NamedTuple):
    """Rays from some pictures, and the witnesses of each picture."""

    origins: Tensor  # (3, picture × ray)
    rays: Tensor
    colours: Tensor  # (picture, 1, 3, ray)
    witnesses: Tensor  # (picture, witness, 3, height, width)
    cameras: Tensor


class ShapeLesson:
    def __init__(self, layout: Layout, walks: Walks) -> None:
        self.layout, self.walks = layout, walks
        self.rays = pixel_rays(walks.lens, walks.height, walks.width).flatten(1).to(layout.box.device)

    def loss(self, done: float) -> Tensor:
        layout, probe = self.layout, self._probe()
        depths = layout.trace(probe.origins, probe.rays)
        hits, lengths = probe.origins + probe.rays * depths, probe.rays.square().sum(0).sqrt()
        axes = torch.linalg.qr(torch.randn(3, 3, device=hits.device))[0]
        around = hits[:, None] + layout.cell * torch.cat([0 * axes[:, :1], axes, -axes], dim=1)[..., None]
        here, ahead, behind = layout(around.flatten(1)).view(7, -1).split([1, 3, 3])
        slopes = (ahead - behind) / 2
        approach = -(axes @ slopes.detach() * probe.rays).sum(0) / lengths
        # The hit slides along its ray as the distance there changes.
        slide = (here - here.detach()) * layout.cell / approach.clamp(min=0.3) / lengths
        errors, shown = self._errors(probe, hits + probe.rays * slide)
        bending = _softened((ahead + behind - 2 * here).abs(), CREASE).mean()
        loss: Tensor = (_softened(errors, TOLERANCE) * shown).mean() + BENDING * bending
        loss = loss + self._outlines(probe, depths, errors.detach().where(shown, WORST))
        return loss.add(SLOPE * (slopes.square().sum(0) - 1).abs().mean())

    def _outlines(self, probe: Probe, depths: Tensor, far_errors: Tensor) -> Tensor:
        """A ray that just misses a solid draws it closer if its colour is the solid's, and else repels it."""
        layout, per_cell = self.layout, self.layout.cell / probe.rays.square().sum(0).sqrt()
        with torch.no_grad():
            grazed = layout.trace(probe.origins, probe.rays, skin=SKIN)
            passing = (depths - grazed > 2 * PASSING * per_cell).nonzero()[:, 0]
            tried = grazed[passing] + per_cell[passing] * torch.linspace(0, PASSING, 12).to(depths)[:, None]
            along = probe.origins[:, None, passing] + probe.rays[:, None, passing] * tried
            grazed[passing] = tried.gather(0, layout(along.flatten(1)).view_as(tried).argmin(0, True))[0]
            nearest = probe.origins + probe.rays * grazed
            errors, shown = self._errors(probe, nearest)
            # The far surface may be hidden from most witnesses, so one that agrees is enough.
            near, far = (
                errors.where(shown, WORST).clamp(max=WORST).mean(1),
                far_errors.clamp(max=WORST).amin(1),
            )
        covering = (-layout(nearest[:, passing]) / (0.3 * SKIN)).sigmoid()
        return torch.sum((near - far).flatten()[passing].clamp(max=TOLERANCE) * covering) / len(depths)

    def _errors(self, probe: Probe, points: Tensor) -> tuple[Tensor, Tensor]:
        """(picture, witness, ray): how far each witness's colour is off, and whether it has the point."""
        places, _ = project(
            points.view(3, PICTURES, 1, RAYS).permute(1, 2, 0, 3), probe.cameras, self.walks.lens
        )
        colours = sample(probe.witnesses.flatten(0, 1), places.flatten(0, 1)).view(PICTURES, -1, 3, RAYS)
        return (colours - probe.colours).abs().sum(2), inside(places) > 0

    def _probe(self) -> Probe:
        rng = batch_rng()
        seen = [sighting(self.walks, rng) for _ in range(PICTURES)]
        pictures, cameras = (torch.stack(part).to(self.rays.device) for part in zip(*seen, strict=True))
        pixels = _lively_pixels(pictures[:, 0])
        origins, rays = rays_through(cameras[:, 0], self.rays, pixels)
        colours = pictures[:, :1].flatten(3).gather(3, pixels[:, None, None].expand(-1, 1, 3, -1))
        return Probe(origins, rays, colours, pictures[:, 1:], cameras[:, 1:])


def _softened(errors: Tensor, knee: float) -> Tensor:
    return knee * (errors / knee).log1p()


def _lively_pixels(pictures: Tensor) -> Tensor:
    """(picture, ray), mostly at edges: flat colour says nothing of depth."""
    edges = (
        (pictures - functional.avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)).abs().sum(1).flatten(1)
    )
    odds = (edges.clamp(max=EDGE) + FLAT_ODDS).cumsum(1)
    return torch.searchsorted(odds, torch.rand(len(odds), RAYS, device=odds.device) * odds[:, -1:] * 0.999999)
