"""What each colour shows: a table, learned from the play, that is read at every pixel."""

from typing import NamedTuple

import cv2
import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array

LEVELS = 64  # of red, green and blue
# The table's channels, from 0 to 255. Glow is the object's share of a pixel times its brightness there.
GLOW, CLEAR, COVER = range(3)  # clear is 0 wherever the robot shows, and cover is the object's share


class Glimpse(NamedTuple):
    """A square of each camera's picture round the object, as the table reads it."""

    squares: Array  # (moment, camera, channel, side, side)
    corners: Array  # (moment, camera, 2)
    centres: Array  # (moment, camera, 2) of the object's pixels
    areas: Array  # (moment, camera)


def bins(colours: Frame) -> Array:
    levels = colours // (256 // LEVELS)
    return np.asarray((levels[..., 0] * np.int32(LEVELS) + levels[..., 1]) * LEVELS + levels[..., 2])


def covered(table: Array, frames: Frame) -> Array:
    return np.asarray(table[COVER].take(bins(frames)) > 127)


def glimpse(table: Array, frames: list[Frame], radius: float) -> Glimpse:
    """Of (moment, height, width, 3) for each camera, and an object that fits in this radius."""
    shape, side = (len(frames[0]), len(frames)), 2 * int(radius) + 10
    squares = np.zeros((*shape, 3, side, side), np.uint8)
    corners, centres, areas = (np.zeros((*shape, *tail), np.float32) for tail in ((2,), (2,), ()))
    is_object = (table[COVER] > 127).astype(np.uint8)
    for moment, camera in np.ndindex(shape):
        colours = bins(frames[camera][moment])
        sums = cv2.moments(is_object.take(colours), binaryImage=True)
        centre = np.array([sums["m10"], sums["m01"]]) / max(sums["m00"], 1) + 0.5
        left, top = (
            max(min(int(c - side / 2), n - side), 0) for c, n in zip(centre, colours.shape[::-1], strict=True)
        )
        part = table.take(colours[top : top + side, left : left + side], axis=1)
        squares[moment, camera, :, : part.shape[1], : part.shape[2]] = part
        corners[moment, camera] = (left, top)
        centres[moment, camera] = centre
        areas[moment, camera] = sums["m00"]
    return Glimpse(squares, corners, centres, areas)
