"""The outline that every particle shares, as a table of signed distances."""

from functools import cached_property

import numpy as np

from worldsim.sim.arrays import Array
from worldsim.sim.particles.sight import pixel_centres

TEXELS = 6  # to a pixel, in every table laid out in a particle's own frame


def table_points(side: int, texels: float = TEXELS) -> Array:
    """Where the texels of a square table lie, with the particle at its middle."""
    return np.asarray((pixel_centres(side, side) - side / 2 * (1 + 1j)) / texels)


def texel_index(local: Array, side: int) -> Array:
    """The flat index of the texel nearest to each point."""
    column, row = (
        np.clip(part * TEXELS + side / 2, 0, side - 1).astype(np.intp) for part in (local.real, local.imag)
    )
    return np.asarray(row * side + column)


class Shape:
    def __init__(self, distances: Array) -> None:
        self.distances = distances  # (side, side) in pixels, negative inside
        self.side = len(distances)
        down, across = np.gradient(distances, 1 / TEXELS)
        self._slopes = (across + 1j * down).astype(np.complex64).ravel()
        self._points = table_points(self.side).ravel()

    @cached_property
    def interior(self) -> Array:
        """One point for each square pixel of it."""
        every = np.s_[TEXELS // 2 :: TEXELS, TEXELS // 2 :: TEXELS]
        return np.asarray(table_points(self.side)[every][self.distances[every] < 0])

    @cached_property
    def outline(self) -> Array:
        near = np.abs(self.distances.ravel()) < 0.5 / TEXELS
        return np.asarray((self._points - self.distances.ravel() * self._slopes)[near])

    @cached_property
    def radius(self) -> float:
        return float(np.abs(self.outline).max())

    @cached_property
    def lever(self) -> float:
        """How far a turn of one radian moves a typical point of it."""
        return float(np.sqrt(np.mean(np.abs(self.interior) ** 2) + 0.25))

    def with_arcs(self, poses: Array) -> Array:
        """Poses as a latent holds them."""
        return np.asarray(poses * [1, 1, self.lever], np.float32)

    def rough_distance(self, local: Array) -> Array:
        return self.distances.take(texel_index(local, self.side))

    def distance(self, local: Array) -> tuple[Array, Array]:
        """The signed distance of points in the particle's frame, and its gradient."""
        index = texel_index(local, self.side)
        slope = self._slopes.take(index)
        return self.distances.take(index) + (slope.conj() * (local - self._points.take(index))).real, slope
