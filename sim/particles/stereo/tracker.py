"""Finding the object's pose: its learned views are aligned with the pictures by Gauss-Newton steps."""

from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from worldsim.sim.particles.stereo import rig
from worldsim.sim.particles.stereo.palette import CLEAR, GLOW, Glimpse
from worldsim.sim.particles.stereo.poses import facing, joined, moved, rotation, split, spun, upright
from worldsim.sim.particles.stereo.solid import Solid

VIEWS = 900  # about 7° apart
EDGE_POINTS = 160  # of a view, which steer a step
SPINS, TUMBLES = 12, 32  # that a search tries: about the upright axis, and directions for that axis
DAMPING = torch.diag(torch.tensor([0.3, 0.3, 0.3, 10, 10, 5]))
TOGETHER = 256  # poses, so that their points stay in the cache


class Sights(NamedTuple):
    """Glimpses, ready to be read at points."""

    squares: Tensor  # (moment, camera, glow and clear, side, side)
    matrices: Tensor  # (moment, camera, 3, 4) to a square, from -1 to 1
    places: Tensor  # (moment, 3) where the cameras' rays to the object's pixels meet

    @classmethod
    def of(cls, glimpse: Glimpse, matrices: Tensor) -> Self:
        squares, corners, centres, areas = map(torch.from_numpy, glimpse)
        half = squares.shape[-1] / 2
        shifted = (matrices[:, :2] - (corners[..., None] + half) * matrices[:, 2:]) / half
        to_squares = torch.cat([shifted, matrices[:, 2:].expand(len(shifted), -1, -1, -1)], dim=2)
        return cls(
            squares[:, :, [GLOW, CLEAR]], to_squares, rig.triangulate(matrices, centres, areas.clamp(max=1))
        )

    def at(self, moments: Tensor | slice) -> Self:
        return type(self)(*(part[moments] for part in self))


class Match(NamedTuple):
    poses: Tensor
    fit: Tensor  # 1 less the share of the glow that they leave unexplained
    visible: Tensor  # the share of the object that some camera sees, were the cameras independent
    certainty: Tensor  # (moment, 6, 6): how fast the error grows with a move

    def at(self, moments: Tensor | slice) -> Self:
        return type(self)(*(part[moments] for part in self))

    def improve(self, moments: Tensor, rival: Self, margin: float = 0.0) -> None:
        """Take the rival's poses for those moments, where they fit better."""
        better = rival.fit > self.fit[moments] + margin
        for own, other in zip(self, rival, strict=True):
            own[moments[better]] = other[better]


class Tracker:
    @torch.no_grad()
    def __init__(self, solid: Solid, matrices: Tensor, to_glow: Tensor, views: int = VIEWS) -> None:
        self.matrices, self._solid, self._eyes = matrices, solid, rig.inverted(matrices)[0]
        frames, field = facing(views), solid.field()
        self._directions = frames[:, 2].T.contiguous()
        parts = zip(*(self._bake(field, part, to_glow) for part in torch.split(frames, 16)), strict=True)
        self._looks, self._slopes = (torch.cat(part) for part in parts)
        self._edges = self._looks[:, :EDGE_POINTS].contiguous()

    def locate(self, sights: Sights, doubt: float, near: Tensor | None = None, lowest: float = -1) -> Match:
        """The best spins of the poses `near`, or else of upright ones.

        Where the fit is under `doubt`, it also tries tumbled poses whose third axis points above `lowest`.
        """
        near = self.align(sights, upright(sights.places), 0, 4).poses if near is None else near
        spins = spun(torch.arange(SPINS) * 2 * torch.pi / SPINS)
        match = self._search(sights, near, spins, 4)
        if len(lost := (match.fit < doubt).nonzero()[:, 0]):
            tumbles = (facing(TUMBLES).mT[:, None] @ spins[::2]).flatten(0, 1)
            starts = upright(match.poses[lost, :3])
            match.improve(lost, self._search(sights.at(lost), starts, tumbles[tumbles[:, 2, 2] > lowest], 9))
        return match

    def _search(self, sights: Sights, near: Tensor, turns: Tensor, steps: int) -> Match:
        places, rotations = split(near)
        starts = joined(places[:, None].expand(-1, len(turns), -1), rotations[:, None] @ turns)
        owners = torch.arange(len(near)).repeat_interleave(len(turns))
        parts = zip(torch.split(owners, TOGETHER), torch.split(starts.flatten(0, 1), TOGETHER), strict=True)
        tried = _joined([self.align(sights.at(own), poses, steps) for own, poses in parts])
        best = tried.fit.reshape(len(near), -1).argmax(dim=1) + torch.arange(len(near)) * len(turns)
        return self.align(sights, tried.poses[best], 5)

    @torch.no_grad()
    def align(self, sights: Sights, poses: Tensor, steps: int, shifts: int = 0) -> Match:
        """`shifts` steps that do not turn the object, and then `steps` that do."""
        if len(poses) > TOGETHER:
            parts = (slice(first, first + TOGETHER) for first in range(0, len(poses), TOGETHER))
            return _joined([self.align(sights.at(part), poses[part], steps, shifts) for part in parts])
        sights = sights._replace(squares=sights.squares / 255)
        for step in range(shifts + steps):
            views, expected, seen, clear = self._compare(sights, poses, self._edges)
            slopes, error = self._slopes[views].flatten(1, 2), (expected - seen).flatten(1)[..., None]
            weighted = (slopes * (clear.flatten(1)[..., None] / (1 + 2 * error.abs()))).mT
            certainty, free = weighted @ slopes, 3 if step < shifts else 6
            own = torch.linalg.solve((certainty + DAMPING)[:, :free, :free], (weighted @ error)[:, :free])
            to_space = split(poses)[1].mT
            poses = moved(
                poses, (functional.pad(own[..., 0], (0, 6 - free)).reshape(-1, 2, 3) @ to_space).flatten(1)
            )
        _, expected, seen, clear = self._compare(sights, poses, self._looks)
        wrong, energy = (
            (clear * part).sum(dim=(1, 2)) for part in ((expected - seen) ** 2, expected**2 + seen**2)
        )
        hidden = 1 - (clear * expected).sum(dim=2) / expected.sum(dim=2).clamp(min=1e-6)
        both = torch.zeros_like(certainty)
        both[:, :3, :3] = both[:, 3:, 3:] = to_space
        fit = 1 - ((wrong + 1e-3) / (energy + 1e-3)).sqrt()
        return Match(poses, fit, 1 - hidden.prod(dim=1), both.mT @ certainty @ both)

    def error(self, sights: Sights, poses: Tensor) -> Tensor:
        """A quick measure of how far off they are."""
        _, expected, seen, clear = self._compare(
            sights._replace(squares=sights.squares / 255), poses, self._edges
        )
        return (clear * (expected - seen) ** 2).sum(dim=(1, 2)) / clear.sum(dim=(1, 2)).clamp(min=1)

    def excess(self, sights: Sights, poses: Tensor) -> Tensor:
        """(moment, 3): the sum of the points, in the object's frame, that glow though they are off it."""
        sights = sights._replace(squares=sights.squares / 255)
        views, expected, seen, clear = self._compare(sights, poses, self._looks)
        return ((clear * seen * (expected < 0.05))[..., None] * self._looks[views, :, :3]).sum(dim=(1, 2))

    @torch.no_grad()
    def _compare(self, sights: Sights, poses: Tensor, table: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each camera's nearest view; then its glow, the picture's, and how clear that is, at its points."""
        places, rotations = split(poses)
        views = ((places[:, None] - self._eyes) @ rotations @ self._directions).max(dim=2).indices
        points, normals, glow = table[views].split_with_sizes([3, 3, 1], dim=3)
        placed = functional.pad(torch.cat([rotations, places[..., None]], dim=2), (0, 0, 0, 1))
        placed[:, 3, 3] = 1
        grid = rig.project(sights.matrices @ placed[:, None], points).flatten(0, 1)[:, None]
        read = functional.grid_sample(sights.squares.flatten(0, 1), grid, align_corners=False)
        seen, clear = read.reshape(*views.shape, 2, -1).unbind(dim=2)
        expected = (glow * self._solid.shade(normals, rotations[:, None]))[..., 0]
        return views, expected, seen, (4 * clear - 3).relu()

    def _bake(self, field: Tensor, frames: Tensor, to_glow: Tensor) -> tuple[Tensor, Tensor]:
        """For each view's points, edges first: (place, normal, unlit glow), and how a move dims them."""
        solid, distance = self._solid, self._eyes.norm(dim=1).mean()
        side = 2 * int(solid.radius) + 1
        flat = rig.pixel_grid(side, side) - side / 2
        eyes = -distance * frames[:, 2:]
        rays = functional.normalize(flat @ frames[:, :2] - eyes, dim=2)
        surface = solid.meet(field, eyes, rays)
        points = eyes + rays * (surface.depth - (eyes * rays).sum(dim=2, keepdim=True))
        unlit = surface.albedo @ to_glow[:, None]
        # The slopes are for the first camera's light, as it falls when that camera has this view.
        forward = functional.normalize(-self._eyes[0], dim=0)
        right = functional.normalize(torch.linalg.cross(forward, torch.eye(3)[2]), dim=0)
        rotations = torch.stack([right, torch.linalg.cross(forward, right), forward], dim=1) @ frames
        nudged = rotations[:, None] @ rotation(0.1 * torch.eye(4)[:, 1:])
        lit = unlit * solid.shade(surface.normal[:, None, None], nudged[:, :, None])[:, :, 0, :, 0].mT
        down, across = torch.gradient(lit[..., 0].reshape(-1, side, side), dim=(1, 2))
        slope = torch.stack([across, down], dim=3).flatten(1, 2) @ frames[:, :2]
        slopes = torch.cat(
            [slope, torch.linalg.cross(points, slope) - (lit[..., 1:] - lit[..., :1]) / 0.1], dim=2
        )
        steepness, in_disc = (
            slope.norm(dim=2) + slopes[..., 5].abs() / solid.radius,
            flat.norm(dim=1) < side / 2,
        )
        order = steepness.where(in_disc, -1).argsort(dim=1, descending=True)[:, : int(in_disc.sum()), None]
        looks = torch.cat([points, surface.normal, unlit], dim=2)
        return looks.take_along_dim(order, dim=1), slopes.take_along_dim(order[:, :EDGE_POINTS], dim=1)


def _joined(matches: list[Match]) -> Match:
    return Match(*map(torch.cat, zip(*matches, strict=True)))
