"""Small things to do with NumPy arrays. Places in a plane are complex numbers, or pairs of x and y."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def as_complex(pairs: Array) -> Array:
    """From (..., 2 or more), in single precision."""
    return np.asarray(pairs[..., 0] + 1j * pairs[..., 1], np.complex64)


def as_pairs(places: Any) -> Array:
    """(..., 2)"""
    return np.stack([np.real(places), np.imag(places)], axis=-1)


def travelled(path: Array) -> Array:
    """How far each place of a path is from its first."""
    return np.append([0], np.abs(np.diff(path)).cumsum())


def resampled(path: Array, count: int) -> Array:
    """`count` evenly spaced places on a path, from end to end."""
    lengths = travelled(path)
    return np.asarray(np.interp(np.linspace(0, lengths[-1], count), lengths, path))


def spread(total: int, count: int) -> list[int]:
    """`count` evenly spaced indices below `total`. They repeat where there are too few."""
    return [index * total // count for index in range(count)]
