"""From pictures to poses: the learned shape is fitted to the outline of what stands out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array, as_complex
from worldsim.sim.particles.flat import Stage
from worldsim.sim.particles.model import Track
from worldsim.sim.particles.rigid.shape import Shape
from worldsim.sim.particles.sight import Points, Sight, look, side_by_side

_TURNS = np.linspace(-np.pi, np.pi, 24, endpoint=False, dtype=np.float32)
_TOLERANCES = (2.0, 1.0, 0.7, 0.7, 0.7)  # pixels, for each step of a fit


@dataclass(frozen=True)
class Encoder(Stage):
    shape: Shape
    count: int

    def look(self, frames: Frame, states: Array) -> Sight:
        return look(frames, self.background, self.footprints(states))

    def encode(self, frames: Frame, states: Array) -> Track:
        """Pictures that have nothing to do with each other."""
        sight = self.look(frames, states)
        return self._judged(self._first(sight), sight.body, states)

    def search(self, frame: Frame, state: Array) -> Array:
        """(particle, 3) in one picture. It fits from every turn, since a half-hidden shape can mislead."""
        first = self.encode(frame[None], state[None])
        states = np.repeat(state[None], len(_TURNS), axis=0)
        sight = self.look(np.repeat(frame[None], len(_TURNS), axis=0), states)
        poses = np.repeat(first.poses, len(_TURNS), axis=0)
        poses[..., 2] += _TURNS[:, None]
        owner, member = self._owners(sight.edge, as_complex(poses))
        poses = self._refined(sight.edge.at, owner, member, poses, (4.0, 4.0, 3.0, *_TOLERANCES))
        fits = self._judged(poses, sight.body, states).fit
        return np.asarray(poses[fits.argmax()] if fits.max() > first.fit[0] + 0.05 else first.poses[0])

    def track(self, sights: Sequence[Sight], states: Sequence[Array]) -> list[Track]:
        """Several clips at once. In each, a particle keeps its identity and its angle never jumps."""
        body, edge = (side_by_side(part) for part in zip(*sights, strict=True))
        poses: list[Array] = []
        for time in range(len(body.at)):
            now = Sight(Points(body.at[time], body.real[time]), Points(edge.at[time], edge.real[time]))
            poses.append(self._follow(now, poses[-1], 2) if poses else self._first(now))
        by_clip = np.stack(poses, axis=1)
        return [
            self._judged(clip[: len(state)], sight.body, state)
            for clip, sight, state in zip(by_clip, sights, states, strict=True)
        ]

    def _first(self, sight: Sight) -> Array:
        at, real = sight.body
        clearance = np.where(real, np.inf, -1)
        poses = np.zeros((len(at), self.count, 3), np.float32)
        for particle in range(self.count):  # each starts as far as it can from the others
            centre = np.take_along_axis(at, clearance.argmax(axis=1)[:, None], 1)
            clearance = np.minimum(clearance, np.abs(at - centre))
            poses[:, particle, :2] = centre.view(np.float32)
        return self._follow(sight, self._follow(sight, poses, 12), 1)

    def _follow(self, sight: Sight, before: Array, rounds: int) -> Array:
        """(frame, particle, 3) poses, from ones that are near."""
        centres = self._share_out(sight.body, as_complex(before), rounds)
        owner, member = self._owners(sight.edge, centres)
        poses = self._best_guess(sight.edge.at[:, ::3], owner[:, ::3], member[..., ::3], before, centres)
        return self._refined(sight.edge.at, owner, member, poses, _TOLERANCES)

    def _owners(self, edge: Points, centres: Array) -> tuple[Array, Array]:
        """Each point's particle, and the same as (frame, particle, point) weights."""
        owner = _nearest(edge.at, centres)
        member = (owner[:, None] == np.arange(self.count)[:, None]) & edge.real[:, None]
        return owner, member.astype(np.float32)

    def _refined(
        self, edge: Array, owner: Array, member: Array, poses: Array, tolerances: Sequence[float]
    ) -> Array:
        for tolerance in tolerances:
            poses = poses + self._correction(edge, owner, member, poses, tolerance)
        return poses

    def _share_out(self, body: Points, centres: Array, rounds: int) -> Array:
        """Soft k-means in which every particle gets the same number of pixels."""
        appetite = np.zeros((len(centres), self.count, 1), np.float32)
        for _ in range(rounds):
            claim = appetite - np.abs(body.at[:, None] - centres[..., None]) ** 2 / self.shape.lever**2 * 2
            share = np.exp(claim - claim.max(axis=1, keepdims=True))
            share *= body.real[:, None] / share.sum(axis=1, keepdims=True)
            mass = share.sum(axis=2) + 1e-3
            centres = ((share * body.at[:, None]).sum(axis=2) + 1e-3 * centres) / mass
            appetite -= np.clip(np.log(mass / mass.mean(axis=1, keepdims=True)), -2, 2)[..., None]
        return centres

    def _best_guess(self, edge: Array, owner: Array, member: Array, before: Array, centres: Array) -> Array:
        """The pose from before, or some turn of it at the new centre."""
        guesses = np.repeat(before[None], len(_TURNS) + 1, axis=0)
        guesses[1:, ..., 0], guesses[1:, ..., 1] = centres.real, centres.imag
        guesses[1:, ..., 2] += _TURNS[:, None, None]
        miss = np.minimum(np.abs(self.shape.rough_distance(_to_local(edge, owner, guesses))), 2)
        cost = np.einsum("gfm,fpm->gfp", miss, member) / (member.sum(axis=2) + 1)
        cost[1:] += 0.03 + 0.08 * np.abs(_TURNS)[:, None, None]  # a symmetric shape must not spin
        return np.take_along_axis(guesses, cost.argmin(axis=0)[None, ..., None], 0)[0]  # type: ignore[no-any-return]

    def _correction(self, edge: Array, owner: Array, member: Array, poses: Array, tolerance: float) -> Array:
        """One robust Gauss-Newton step, in each particle's own frame."""
        local = _to_local(edge, owner, poses)
        miss, slope = self.shape.distance(local)
        lever = self.shape.lever
        effect = np.stack([slope.real, slope.imag, (local.conj() * slope).imag / lever], axis=-1)
        weight = member / (1 + (miss / tolerance) ** 4)[:, None]
        weighted = weight[:, :, None] * effect.transpose(0, 2, 1)[:, None]
        normal = weighted @ effect[:, None] + 0.3 * np.eye(3, dtype=np.float32)
        step = np.linalg.solve(normal, weighted @ miss[:, None, :, None])[..., 0]
        shift = as_complex(step) * np.exp(1j * poses[..., 2])
        return np.stack([shift.real, shift.imag, step[..., 2] / lever], axis=-1)

    def _judged(self, poses: Array, body: Points, states: Array) -> Track:
        local = _to_local(body.at, _nearest(body.at, as_complex(poses)), poses)
        covered = ((self.shape.rough_distance(local) < 0.25) & body.real).sum(axis=1)
        placed = as_complex(poses)[..., None] + self.shape.interior * np.exp(1j * poses[..., 2:])
        placed = placed.reshape(len(poses), -1)
        height, width = self.background.shape[:2]
        framed = (placed.real > 0) & (placed.real < width) & (placed.imag > 0) & (placed.imag < height)
        expected = (framed & ~self.footprints(states).hide(placed)).sum(axis=1)
        union = body.real.sum(axis=1) + np.maximum(expected - covered, 0)
        return Track(poses, covered / np.maximum(union, 1), expected / placed.shape[1])


def _nearest(points: Array, centres: Array) -> Array:
    return np.asarray(np.abs(points[..., None] - centres[:, None]).argmin(axis=-1))


def _to_local(points: Array, owner: Array, poses: Array) -> Array:
    """(frame, point) in the frames of their owners among (..., frame, particle, 3)."""
    index = owner + np.arange(len(owner))[:, None] * poses.shape[-2]
    centre, unturn = (
        part.reshape(*poses.shape[:-3], -1).take(index, axis=-1)
        for part in (as_complex(poses), np.exp(-1j * poses[..., 2]))
    )
    return np.asarray((points - centre) * unturn)
