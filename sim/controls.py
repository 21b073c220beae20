"""How a person's input maps to a world's actions. It is data, so no code knows a world by name."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldsim.recorders.files import Record


class Effector(Record):
    """Something that moves in the first camera's picture, commanded by position."""

    axes: tuple[int, int]  # its two dimensions, in both the action and the state
    to_picture: tuple[tuple[float, float, float], tuple[float, float, float]]  # affine, to pixels

    def pixel(self, vector: ArrayLike) -> NDArray[np.float64]:
        """(..., 2) place of an action or state in the picture; pixel centres are at halves."""
        matrix = np.array(self.to_picture)
        return np.asarray(np.asarray(vector)[..., list(self.axes)] @ matrix[:, :2].T + matrix[:, 2])

    def position(self, pixel: ArrayLike) -> NDArray[np.float64]:
        """The values of `axes` that put it at a place in the picture."""
        matrix = np.array(self.to_picture)
        return np.asarray(np.linalg.solve(matrix[:, :2], np.asarray(pixel) - matrix[:, 2]), np.float64)


def effector_pixels(effectors: Sequence[Effector], states: ArrayLike) -> NDArray[np.float64]:
    """(..., effector, 2)"""
    return np.stack([effector.pixel(states) for effector in effectors], axis=-2)
