"""gym-pusht's measures, for its scripts. Points are complex numbers in arena units."""

from typing import Any, NamedTuple

import numpy as np
from shapely import Polygon

ARENA = 512
PUSHER_RADIUS = 15
CENTRE = 45j  # of gravity, from the middle of the bar's outer edge
GYRATION = 3000.0  # the block's moment of inertia over its mass
CORNERS = np.array([-60, 60, 60 + 30j, 15 + 30j, 15 + 120j, -15 + 120j, -15 + 30j, -60 + 30j]) - CENTRE


class Pose(NamedTuple):
    centre: complex
    angle: float

    def world(self, local: Any) -> Any:
        return self.centre + local * np.exp(1j * self.angle)

    def local(self, world: Any) -> Any:
        return (world - self.centre) * np.exp(-1j * self.angle)


GOAL = Pose(256 + 256j + CENTRE * np.exp(1j * np.pi / 4), np.pi / 4)


def distance_to_block(local: Any) -> Any:
    """Signed distance from points in the block's frame to its outline, with square corners."""
    x, y = np.abs(local.real), (local + CENTRE).imag
    return np.minimum(np.maximum(x - 60, np.abs(y - 15) - 15), np.maximum(x - 15, np.abs(y - 60) - 60))


def _touching_ring(count: int) -> tuple[Any, Any]:
    """Where the pusher's centre can be when it just touches the block, and the outward normals there."""
    outline = Polygon(np.column_stack([CORNERS.real, CORNERS.imag])).buffer(PUSHER_RADIUS).exterior
    places = (outline.interpolate(index / count, normalized=True) for index in range(count))
    ring = np.array([complex(place.x, place.y) for place in places])
    tangents = np.roll(ring, -1) - np.roll(ring, 1)
    return ring, (-1j if outline.is_ccw else 1j) * tangents / np.abs(tangents)


RING, NORMALS = _touching_ring(180)
