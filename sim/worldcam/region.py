"""Where the camera may be: the places that the play visited, and the small gaps between them."""

from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage

from worldsim.recorders.poses import Numbers

GAP, MARGIN = 2.5, 1.5  # in strides: gaps twice this wide are closed, and the edge lies this far out
FINENESS, MOST_CELLS = 1.5, 400_000  # cells in a stride


class Region(NamedTuple):
    outside: Numbers  # (x, y, z): the distance from the region, in cells. It is negative within.
    box: Numbers  # the first cell's centre, and the side of a cell

    @classmethod
    def around(cls, visited: Numbers, stride: float) -> Self:
        sides = np.ptp(visited, axis=0) + 2 * (GAP + MARGIN) * stride
        cell = max(stride / FINENESS, float(sides.prod() / MOST_CELLS) ** (1 / 3))
        gap, margin = GAP * FINENESS, MARGIN * FINENESS
        corner = visited.min(axis=0) - (gap + margin) * cell
        index = np.rint((visited - corner) / cell).astype(int)
        empty = np.ones(index.max(axis=0) + int(gap + margin) + 2, bool)
        empty[tuple(index.T)] = False
        far = ndimage.distance_transform_edt(empty) > gap
        closed = ndimage.distance_transform_edt(~far) > gap
        outside = ndimage.distance_transform_edt(~closed) - ndimage.distance_transform_edt(closed) - margin
        # Smoothed, so that the camera glides along the edge, but never so far that a visited place is lost.
        smooth = np.minimum(ndimage.gaussian_filter(outside, 1), outside + 0.3)
        return cls(smooth, np.append(corner, cell))

    def holds(self, place: Numbers) -> bool:
        return bool(self._distances(place[None])[0] <= 0)

    def reached(self, start: Numbers, goal: Numbers) -> Numbers:
        """As near to the goal as the region lets the camera slide. It goes by cells, and so jumps no wall."""
        cell = self.box[3]
        count = int(np.clip(np.ceil(np.linalg.norm(goal - start) / cell), 1, sum(self.outside.shape)))
        if (self._distances(np.linspace(start, goal, count + 1)[1:]) <= 0).all():
            return goal
        place, probes = start, 0.25 * cell * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
        for _ in range(count):
            tried = place + (goal - start) / count
            for _ in range(4):
                here, *around = self._distances(tried + probes)
                if here <= 0:
                    place = tried
                    break
                slope = 2 * np.subtract(around[:3], around[3:])
                tried = tried - (here + 1e-3) * cell * slope / max(slope @ slope, 0.25)
        return place

    def _distances(self, places: Numbers) -> Numbers:
        index = (places - self.box[:3]) / self.box[3]
        return np.asarray(ndimage.map_coordinates(self.outside, index.T, order=1, cval=len(self.outside)))
