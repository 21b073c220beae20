"""From beads to a picture. What a thing looks like is a learned function of the distance from its middle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.particles.beads.spine import Near, Spine, nearest
from worldsim.sim.particles.flat import Stage

RINGS = 16  # to a pixel
FRINGE = 2.25  # pixels round a thing, for its shadow


@dataclass(frozen=True)
class Look:
    rings: Array  # (ring, 4): the colour that it adds, then the share that it keeps of what is under it

    @classmethod
    def learn(cls, radius: float, distances: Array, under: Array, seen: Array) -> Self:
        """Least squares in each ring, from (pixel,) distances and (pixel, 3) colours."""
        count = int((radius + FRINGE) * RINGS)
        ring = (distances * RINGS).astype(int).clip(0, count - 1)

        def total(values: Array) -> Array:
            sums = np.stack([np.bincount(ring, column, count) for column in values.T], axis=1)
            return np.asarray(ndimage.gaussian_filter1d(sums, 0.7, axis=0))

        pixels = total(np.ones((len(ring), 1))) + 1e-6
        mean_under, mean_seen = total(under) / pixels, total(seen) / pixels
        spread, shared = (
            total(((under - mean_under[ring]) * change).sum(axis=1, keepdims=True))
            for change in (under - mean_under[ring], seen - mean_seen[ring])
        )
        outside = (np.arange(count)[:, None] / RINGS - radius + 0.5).clip(0, 1)  # decides on a plain table
        kept = ((shared + 10 * pixels * outside) / (spread + 10 * pixels)).clip(0, 1)
        rings, known = np.hstack([mean_seen - kept * mean_under, kept]), np.flatnonzero(pixels > 0.2)
        filled = [np.interp(np.arange(count), known, column) for column in rings[known].T]
        return cls(np.stack(filled, axis=1).astype(np.float32))

    @property
    def reach(self) -> float:
        return len(self.rings) / RINGS

    @cached_property
    def slopes(self) -> Array:
        """How the rings change with each pixel outward."""
        return np.asarray(ndimage.gaussian_filter1d(self.rings, 2, axis=0, order=1, mode="nearest") * RINGS)

    def ring(self, near: Near) -> Array:
        return np.asarray(np.minimum(np.abs(near.offset) * RINGS, len(self.rings) - 1), int)

    def paint(self, canvas: Array, near: Near) -> None:
        canvas[near.pixel] = over(canvas.take(near.pixel, 0), self.rings.take(self.ring(near), 0))


def over(under: Array, rings: Array) -> Array:
    return np.asarray(rings[:, :3] + rings[:, 3:] * under)


@dataclass(frozen=True)
class Decoder:
    stage: Stage
    spine: Spine
    look: Look
    effector_looks: Sequence[Look]

    @cached_property
    def table(self) -> Array:
        """The background, as (pixel, 3)."""
        return self.stage.background.reshape(-1, 3).astype(np.float32)

    def near(self, beads: Array) -> Near:
        return self.spine.near(beads, self.look.reach, self.stage.background.shape)

    def effectors(self, state: Array) -> list[tuple[Look, Near]]:
        size, centres = self.stage.background.shape, self.stage.footprints(state).centres[:, None]
        return [(k, nearest(at, k.reach, size)) for k, at in zip(self.effector_looks, centres, strict=True)]

    def decode(self, beads: Array, state: Array) -> Frame:
        canvas = self.table.copy()
        for look, near in [(self.look, self.near(beads)), *self.effectors(state)]:
            look.paint(canvas, near)
        return np.asarray((canvas + 0.5).clip(0, 255).astype(np.uint8).reshape(self.stage.background.shape))
