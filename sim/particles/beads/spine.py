"""The places that beads are drawn round: their middles, or a smooth curve along them."""

from typing import NamedTuple

import numpy as np

from worldsim.sim.arrays import Array

KNOTS = 4  # places for each link


class Near(NamedTuple):
    """The pixels near some places."""

    pixel: Array  # its flat index
    place: Array  # the index of the nearest
    offset: Array  # from there, square to the curve


class Spine:
    def __init__(self, count: int, linked: bool) -> None:
        self.count, self.linked = count, linked
        self.weights = _spline(count) if linked else np.eye(count, dtype=np.float32)  # (place, bead)

    def near(self, beads: Array, reach: float, size: tuple[int, ...]) -> Near:
        places = self.weights @ beads
        pixel, place, offset = nearest(places, reach, size)
        if self.linked:
            tangent = np.exp(1j * np.angle(np.gradient(places))).astype(np.complex64)[place]
            along = (offset * tangent.conj()).real
            past_an_end = ((place == 0) & (along < 0)) | ((place == len(places) - 1) & (along > 0))
            offset = offset - tangent * (along * ~past_an_end)
        return Near(pixel, place, offset)


def nearest(places: Array, reach: float, size: tuple[int, ...]) -> Near:
    """The pixels within reach of any place, in a picture of that height and width."""
    (height, width), count, half = size[:2], len(places), int(reach + 0.5)
    (rows, down), (columns, across) = (
        _window(values, half, limit) for values, limit in ((places.imag, height), (places.real, width))
    )
    # One number holds a squared distance and its place, so that one minimum finds both.
    keys = down[:, :, None] + across[:, None]
    keys = keys * count + np.arange(count)[:, None, None]
    best = np.full(height * width, far := int(reach**2 * 1024) * count)
    np.minimum.at(best, (rows[:, :, None] * width + columns[:, None]).ravel(), keys.ravel())
    pixel = np.flatnonzero(best < far)
    place, (row, column) = best[pixel] % count, np.divmod(pixel, width)
    return Near(pixel, place, (column + 1j * row + (0.5 + 0.5j) - places[place]).astype(np.complex64))


def _window(values: Array, half: int, limit: int) -> tuple[Array, Array]:
    pixels = (np.floor(values).astype(int)[:, None] + np.arange(-half, half + 1)).clip(0, limit - 1)
    return pixels, (np.square(pixels + 0.5 - values[:, None]) * 1024).astype(int)


def _spline(count: int) -> Array:
    """A quadratic B-spline that runs out straight to the first and last beads."""
    apart = np.abs(np.linspace(0, count - 1, KNOTS * (count - 1) + 1)[:, None] - np.arange(-1, count + 1))
    weights = np.where(apart < 0.5, 0.75 - apart**2, (1.5 - apart).clip(0) ** 2 / 2)
    mirrored = np.pad(np.eye(count), ((1, 1), (0, 0)), "reflect", reflect_type="odd")
    return np.asarray(weights @ mirrored, np.float32)
