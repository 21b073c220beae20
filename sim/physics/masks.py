"""Finding the pile, the rope and the mug in a picture. They are red, and nothing else in their scenes is."""

import numpy as np
from numpy.typing import NDArray

from worldsim.recorders.spec import Frame


def object_mask(frames: Frame) -> NDArray[np.bool_]:
    """(..., height, width): the pixels that an object mostly covers, in a scene or in a learned world."""
    red, green = frames[..., 0].astype(np.int16), frames[..., 1].astype(np.int16)
    return np.asarray(red > 2 * green - 20) & (red > green + 35)


def object_pixels(frame: Frame) -> NDArray[np.complex128]:
    """Their centres, as x + iy."""
    rows, columns = np.nonzero(object_mask(frame))
    return np.asarray(columns + 1j * rows + (0.5 + 0.5j))
