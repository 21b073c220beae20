"""A first guess at the beads, from their cores: the middle parts, which stay apart when things touch."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from worldsim.sim.arrays import Array, as_complex, resampled
from worldsim.sim.particles.beads.decoder import RINGS, Look, over

CORE = 0.55  # of the radius
LEVELS = 8  # of a channel, that count as one colour


def depths(mask: Array) -> Array:
    """How far each pixel's centre is inside a mask."""
    return np.asarray(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) - 0.5)


def core_colours(look: Look, radius: float, table: Array) -> Array:
    """(red, green, blue): False for the colours that a thing's rim has, on a (pixel, 3) table."""
    inner, side = int(CORE * radius * RINGS), 256 // LEVELS
    grounds = np.unique(table // (4 * LEVELS), axis=0, return_index=True)[1]
    colours = (np.indices((side,) * 3).reshape(3, -1).T + 0.5) * LEVELS
    core, rim = (
        KDTree(np.concatenate([over(table[ground], rings) for ground in grounds])).query(colours)[0]
        for rings in (look.rings[:inner:2], look.rings[inner::2])
    )
    return np.asarray(core < rim + LEVELS / 4).reshape(side, side, side)


def middles(cores: Array) -> Array:
    """Of each patch, largest first."""
    _, _, stats, centres = cv2.connectedComponentsWithStats(cores.view(np.uint8), connectivity=4)
    return np.asarray(as_complex(centres[1:] + 0.5)[np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")])


def strand(cores: Array, radius: float) -> Array:
    """A path from end to end of the longest patch. Its outline doubles back at the ends."""
    outlines = cv2.findContours(cores.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    outline = as_complex(max(outlines, key=len, default=np.zeros((1, 1, 2)))[:, 0] + 0.5)
    size = len(outline)
    spans = range(int(2 * radius), int(5 * radius) + 1)
    opening = np.sum([np.abs(np.roll(outline, span) - np.roll(outline, -span)) for span in spans], axis=0)
    first = int(opening.argmin())
    outline, opening = np.roll(outline, -first), np.roll(opening, -first)
    last = size // 3 + int(opening[size // 3 : 2 * size // 3 + 1].argmin())
    sides = outline[: last + 1], np.append(outline[last:], outline[0])[::-1]
    return np.asarray(np.mean([evenly(side, 2 + int(last / radius)) for side in sides], axis=0))


def evenly(path: Array, count: int) -> Array:
    return resampled(path, count).astype(np.complex64)
