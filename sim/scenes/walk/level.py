"""The level of `physics:walk`: three rooms in an L. Metres, with y down and the floor at 0."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from worldsim.recorders.poses import Numbers

ROOM, HEIGHT, WALL = 4.0, 2.8, 0.24
DOOR_WIDTH, DOOR_HEIGHT = 1.7, 2.2
CENTRES = np.array([(0, 0), (0, ROOM + WALL), (ROOM + WALL, ROOM + WALL)])  # x and z
DOORS = (CENTRES[:-1] + CENTRES[1:]) / 2  # door i joins rooms i and i + 1
BLOCKS = ((-1.6, -1.6, 0.8, 0.9), (-1.7, 5.94, 0.6, HEIGHT), (5.79, 2.69, 0.9, 0.6))  # x, z, side, height
EYES = (-1.7, -1.2)  # the highest and the lowest
X, Y, Z = np.eye(3)


class Surface(NamedTuple):
    """A rectangle with one coat of paint. Seen from the front, it runs right and then down from a corner."""

    kind: Literal["wall", "floor", "ceiling", "trim"]
    room: int
    corner: Numbers
    right: Numbers
    down: Numbers
    has_door: bool = False

    def pieces(self) -> list[tuple[float, float, float, float]]:
        """Left, top, right and bottom of each part that is there, in shares of the whole."""
        if not self.has_door:
            return [(0, 0, 1, 1)]
        side, lintel = (1 - DOOR_WIDTH / ROOM) / 2, 1 - DOOR_HEIGHT / HEIGHT
        columns = (0, side), (side, 1 - side), (1 - side, 1)  # all cut at the lintel, so that no seam opens
        return [(a, 0, b, lintel) for a, b in columns] + [(a, lintel, b, 1) for a, b in columns[::2]]


def surfaces() -> Iterator[Surface]:
    for room, (x, z) in enumerate(CENTRES):
        middle = np.array([x, 0, z])
        for facing in (Z, X, -Z, -X):
            doors = np.linalg.norm(DOORS - (middle + facing * ROOM / 2)[::2], axis=1)
            wall = _upright("wall", room, middle + facing * ROOM / 2, facing, ROOM, HEIGHT)
            yield wall._replace(has_door=doors.min() < WALL)
        yield _flat("floor", room, middle, ROOM * X, -ROOM * Z)
        yield _flat("ceiling", room, middle - HEIGHT * Y, ROOM * X, ROOM * Z)
    for room, (x, z) in enumerate(DOORS):
        middle, (dx, dz) = np.array([x, 0, z]), (CENTRES[room + 1] - CENTRES[room]) / (ROOM + WALL)
        through, across = dx * X + dz * Z, dz * X - dx * Z
        for facing in (across, -across):
            yield _upright("trim", room, middle + facing * DOOR_WIDTH / 2, facing, WALL, DOOR_HEIGHT)
        yield _flat("trim", room, middle, DOOR_WIDTH * across, -WALL * through)
        yield _flat("trim", room, middle - DOOR_HEIGHT * Y, DOOR_WIDTH * across, WALL * through)
    for room, (x, z, side, height) in enumerate(BLOCKS):
        middle = np.array([x, 0, z])
        for facing in (Z, X, -Z, -X):
            yield _upright("trim", room, middle - facing * side / 2, facing, side, height)
        yield _flat("trim", room, middle - height * Y, side * X, -side * Z)


def is_clear(places: Numbers, margin: float) -> Numbers:
    """Whether each (..., 2) place on the floor is at least `margin` from walls and blocks, along x and z."""
    away = places[..., None, :]
    in_room = (np.abs(away - CENTRES) <= ROOM / 2 - margin).all(-1).any(-1)
    passages = np.abs(np.diff(CENTRES, axis=0)) / 2 + DOOR_WIDTH / 2 - margin
    in_passage = (np.abs(away - DOORS) <= passages).all(-1).any(-1)
    blocks = np.array(BLOCKS)
    in_block = (np.abs(away - blocks[:, :2]) < blocks[:, 2:3] / 2 + margin).all(-1).any(-1)
    return np.asarray((in_room | in_passage) & ~in_block)


def _upright(
    kind: Literal["wall", "trim"], room: int, foot: Numbers, facing: Numbers, width: float, height: float
) -> Surface:
    """As a walker sees it who faces that way."""
    right = np.cross(Y, facing) * width
    return Surface(kind, room, foot - right / 2 - height * Y, right, height * Y)


def _flat(
    kind: Literal["floor", "ceiling", "trim"], room: int, middle: Numbers, right: Numbers, down: Numbers
) -> Surface:
    return Surface(kind, room, middle - (right + down) / 2, right, down)
