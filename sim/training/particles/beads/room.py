"""Learning where a thing can be: maps of the distance to the border of where it was ever seen."""

import numpy as np
from scipy import ndimage

from worldsim.sim.arrays import Array
from worldsim.sim.particles.beads.graph import TEXELS

SMOOTH = 1.5 * TEXELS
WIDEST = 12.0  # pixels: more room all looks alike
LEAST_WANTED = 10
CROWDS = (0.7, 0.4, 0.2, 0.1, 0.05)  # pixels from the border, within which things count as resting on it


def room_map(paths: Array, radius: float, size: tuple[int, int], wanted: Array | None = None) -> Array:
    """(3, height, width) texels: the room, and its slope. `paths` are (moment, place along the thing).

    Gaps that are too narrow to hold it count as seen. So do regions that hold hardly any of the places
    where it was `wanted`, if those are known.
    """
    shape = TEXELS * size[0], TEXELS * size[1]
    unseen = _totals(paths.ravel(), None, shape) == 0
    reach = 0.8 * radius * TEXELS
    blocked = ndimage.distance_transform_edt(unseen) > reach
    if wanted is not None:
        regions = ndimage.label(blocked)[0]
        blocked &= np.bincount(regions.ravel(), _totals(wanted, None, shape).ravel())[regions] >= LEAST_WANTED
    if not blocked.any():
        return np.stack([np.full(shape, WIDEST), *np.zeros((2, *shape))]).astype(np.float32)
    signed = ndimage.distance_transform_edt(~blocked) - ndimage.distance_transform_edt(blocked)
    room = ndimage.gaussian_filter((signed - reach) / TEXELS, SMOOTH, mode="nearest")
    paths = paths[(_read(room, paths) < 1.5).any(axis=1)]
    for crowd in CROWDS:  # pushed things gather on the border, so it moves to the middle of that crowd
        gaps = _read(room, paths)
        closest = gaps == ndimage.minimum_filter1d(gaps, 3, axis=1)
        places, gaps = paths[closest], gaps[closest]
        trust = np.exp(-np.square(gaps / crowd))
        shift, weight = (
            ndimage.gaussian_filter(_totals(places, values, shape), SMOOTH, truncate=6)
            for values in (trust * gaps, trust)
        )
        room -= shift / (weight + 1e-5)
    down, across = np.gradient(ndimage.gaussian_filter(room, SMOOTH / 1.5, mode="nearest"))
    slope = np.hypot(down, across) + 1e-3
    return np.stack([room.clip(None, WIDEST), across / slope, down / slope]).astype(np.float32)


def _totals(places: Array, values: Array | None, shape: tuple[int, int]) -> Array:
    span = [(0, side / TEXELS) for side in shape]
    return np.asarray(np.histogram2d(places.imag, places.real, shape, span, weights=values)[0])


def _read(table: Array, places: Array) -> Array:
    texels = TEXELS * np.stack([places.imag, places.real]) - 0.5
    return np.asarray(ndimage.map_coordinates(table, texels, order=1, mode="nearest"))
