"""The tray that the pile and the rope lie in. Places are complex numbers in mm: x right, y down."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldsim.sim.arrays import resampled, travelled

Places: TypeAlias = NDArray[np.complex128]
SIDE, SIZE = 512, 128  # of the picture, in mm and in pixels
PIXEL = SIDE / SIZE
MIDDLE = SIDE / 2 * (1 + 1j)
RIM = 28  # its width. It is low: it stops the objects, and pushers pass over it
CORNER = 64  # its inner radius, wide enough that a pusher squeezes things out
STRAIGHT = SIDE / 2 - RIM - CORNER  # half of each straight side


def grid(count: int) -> Places:
    """(count, count) centres of the cells that cover the picture."""
    rows, columns = (np.indices((count, count)) + 0.5) * SIDE / count
    return np.asarray(columns + 1j * rows)


def within(places: Any, margin: float) -> Any:
    """The nearest places that are at least `margin` inside the picture."""
    return np.clip(np.real(places), margin, SIDE - margin) + 1j * np.clip(
        np.imag(places), margin, SIDE - margin
    )


def room(places: Any) -> Any:
    """The distance to the rim, exact up to `CORNER`, and negative beyond the rim."""
    return CORNER - np.abs(places - within(places, RIM + CORNER))


def distance(places: Any, others: Places) -> Any:
    """From each place to the nearest of the others."""
    return np.abs(np.asarray(places)[..., None] - others).min(axis=-1, initial=2 * SIDE)


def outline(inset: float) -> Places:
    """A closed path that keeps `inset` inside the rim."""
    corner = STRAIGHT * (1 + 1j) + (CORNER - inset) * np.exp(1j * np.linspace(0, np.pi / 2, 9))
    path = MIDDLE + np.concatenate([corner * 1j**quarter for quarter in range(4)])
    return np.append(path, path[0])


def along(path: Places, stride: float) -> Places:
    """Evenly spaced places on a path, from end to end, at most `stride` apart."""
    return resampled(path, int(np.ceil(travelled(path)[-1] / stride)) + 1)


def rounded(path: Places) -> Places:
    """The path with its corners cut, and the same ends."""
    for _ in range(2):
        cuts = path[:-1, None] + np.diff(path)[:, None] * np.array([0.25, 0.75])
        path = np.concatenate([path[:1], cuts.ravel(), path[-1:]])
    return path
