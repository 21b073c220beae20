"""A first layout, from the depths at which the pictures of one episode agree."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from worldsim.recorders import WorldsimError
from worldsim.sim.training.worldcam.walks import Walks
from worldsim.sim.worldcam.layout import Layout
from worldsim.sim.worldcam.rays import inside, pixel_rays, project, sample, world_points

WITNESSES, LEAST_ALIGNMENT = 4, 0.6  # other views of one picture, and the cosine between their headings
SIDE = 48  # pixels on the short side, for the sweep
PLANES, NEAREST, FARTHEST = 64, 0.4, 50  # the depths tried, in usual distances to a witness
WINDOW, WORST = 5, 0.3  # pixels a side that are compared together, and the most that one can differ
CLEARLY_BEST = 0.75  # of the cost at any depth that is not near the best
SAMPLE, SAME_DEPTH = 32, 0.15  # pictures for a quick estimate, and the share by which like depths differ
BAND = 2.0  # cells behind a surface that count as solid
MARGIN = 0.08  # round what was seen, as a share of it


class Sighting(NamedTuple):
    """A picture, and then its witnesses."""

    pictures: Tensor
    cameras: Tensor


class Rays(NamedTuple):
    origin: Tensor  # (3, 1)
    hits: Tensor  # (3, ray)


def sighting(walks: Walks, rng: np.random.Generator) -> Sighting:
    episode = walks.draw(walks.play.seen, rng)
    cameras = walks.cameras[episode]
    own = cameras[step := int(rng.integers(len(cameras)))]
    away, alignment = (cameras[:, :3, 3] - own[:3, 3]).norm(dim=1), cameras[:, :3, 2] @ own[:3, 2]
    is_useful = (alignment > LEAST_ALIGNMENT) & (away > walks.stride)
    order = torch.where(is_useful, away, away.max() + 2 - alignment).argsort()
    most = min(max(int(is_useful.sum()), WITNESSES), 40, len(order))
    steps = [step, *order[rng.choice(most, WITNESSES, replace=most < WITNESSES)].tolist()]
    return Sighting(walks.pictures(episode, steps), cameras[steps])


def survey(walks: Walks, count: int, cells: int, seed: int, report: Callable[[float], None]) -> Layout:
    """From `count` pictures, with about that many `cells`."""
    rng, found = np.random.default_rng(seed), []
    baseline = _baseline(walks, rng)
    for number in range(count):
        found.append(_sweep(walks, sighting(walks, rng), baseline))
        report((number + 1) / count)
    if not any(rays.hits.numel() for rays in found):
        raise WorldsimError("No two pictures agree at any depth. Check the poses, their axes and the lens.")
    return _fused(found, torch.cat([cameras[:, :3, 3] for cameras in walks.cameras]), cells)


def agreement(walks: Walks, layout: Layout) -> float:
    """The share of the depths, as single pictures give them, that the layout has too."""
    rng, agreed = np.random.default_rng(0), []
    baseline = _baseline(walks, rng)
    for _ in range(SAMPLE):
        origin, hits = (part.to(layout.box) for part in _sweep(walks, sighting(walks, rng), baseline))
        agreed.append((layout.trace(origin, hits - origin) - 1).abs() < SAME_DEPTH)
    return float(torch.cat(agreed).float().mean())


def _baseline(walks: Walks, rng: np.random.Generator) -> float:
    places = torch.stack([sighting(walks, rng).cameras[:, :3, 3] for _ in range(SAMPLE)])
    return max(float((places[:, 1:] - places[:, :1]).norm(dim=2).median()), walks.stride)


def _sweep(walks: Walks, seen: Sighting, baseline: float) -> Rays:
    shrink = max(min(walks.height, walks.width) / SIDE, 1)
    size = round(walks.height / shrink), round(walks.width / shrink)
    pictures, own = (
        functional.interpolate(seen.pictures, size, mode="bilinear", antialias=True),
        seen.cameras[0],
    )
    rays, levels = pixel_rays(walks.lens, *size), torch.linspace(np.log(NEAREST), np.log(FARTHEST), PLANES)
    tried = baseline * levels.exp()[:, None, None].expand(-1, *size)
    places, _ = project(world_points(own, rays[:, None], tried).flatten(1), seen.cameras[1:], walks.lens)
    errors = (sample(pictures[1:], places).view(-1, 3, PLANES, *size) - pictures[0, :, None]).abs().sum(1)
    errors = torch.where(inside(places).view_as(errors) > 0, errors.clamp(max=WORST), WORST)
    for axis in (2, 3):
        side = errors.shape[axis]
        window = ((torch.arange(side)[:, None] - torch.arange(side)).abs() <= WINDOW // 2).float()
        errors = (errors.transpose(axis, 3) @ (window / window.sum(0))).transpose(axis, 3)
    costs = torch.minimum(errors[::2], errors[1::2]).mean(0)  # the better of each pair: one may be hidden
    least, best = costs.min(0)
    rival = costs.masked_fill((torch.arange(PLANES)[:, None, None] - best).abs() <= 3, WORST).amin(0)
    sure = (least < CLEARLY_BEST * rival) & (least < WORST / 3) & (best > 0) & (best < PLANES - 1)
    before, after = (costs.gather(0, (best + shift).clamp(0, PLANES - 1)[None])[0] for shift in (-1, 1))
    vertex = 0.5 * (before - after) / (before + after - 2 * least + 1e-9)
    depths = baseline * (levels[best] + vertex * (levels[1] - levels[0])).exp()
    return Rays(own[:3, 3:], world_points(own, rays[:, sure], depths[sure]))


def _fused(found: list[Rays], visited: Tensor, cells: int) -> Layout:
    """Each ray votes for open space before its hit and for solid just behind. The unseen is solid."""
    hits = torch.cat([rays.hits for rays in found], dim=1)
    low, high = hits[:, :: 1 + hits.shape[1] // 100_000].quantile(torch.tensor([0.02, 0.98]), dim=1)
    low, high = torch.minimum(low, visited.amin(0)), torch.maximum(high, visited.amax(0))
    margin = MARGIN * (high - low).mean()
    corner, sides = low - margin, high - low + 2 * margin
    cell = float(sides.prod() / cells) ** (1 / 3)
    shape = (sides / cell).ceil().long() + 1
    total, votes = torch.zeros(2, int(shape.prod()))
    pitch = torch.stack([shape[1] * shape[2], shape[2], torch.tensor(1)])

    def vote(points: Tensor, values: Tensor, weights: Tensor) -> None:
        index = ((points - corner) / cell).round().long()
        weights = (weights * ((index >= 0) & (index < shape)).all(-1)).flatten()
        flat = (index * pitch).sum(-1).flatten().clamp(0, len(total) - 1)
        total.index_add_(0, flat, values.flatten() * weights)
        votes.index_add_(0, flat, weights)

    for origin, ends in found:
        lengths = (ends - origin).norm(dim=0)[:, None] / cell
        ahead = torch.cat(
            [BAND * (2 * torch.rand(len(lengths), 4) - 1), lengths * torch.rand(len(lengths), 4)], 1
        )
        points = ends.T[:, None] + (origin - ends).T[:, None] * (ahead / lengths)[..., None]
        vote(points, ahead.clamp(max=BAND), 1 / (1 + lengths / lengths.median()).square().expand_as(ahead))
    vote(visited, torch.full([len(visited)], BAND), torch.full([len(visited)], 10.0))
    doubt = 0.02 * votes[votes > 0].mean()  # a few stray votes dig no tunnel
    total, votes = (
        part + 2 * functional.avg_pool3d(part, 3, 1, 1)
        for part in torch.stack([total, votes]).view(2, 1, *shape)
    )
    return Layout.of(((total - BAND * doubt) / (votes + doubt))[0], corner, cell)
