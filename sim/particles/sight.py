"""What stands out from a fixed camera's background."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array

# A pixel counts from not at all to wholly as its most changed channel goes from 16 to 48 levels.
_RAMP = np.clip((np.arange(256, dtype=np.float32) - 16) / 32, 0, 1)


def foreground(frames: Frame, background: Frame) -> Array:
    """(..., height, width) in 0 to 1."""
    change = np.maximum(frames, background) - np.minimum(frames, background)
    return np.asarray(_RAMP.take(np.maximum(np.maximum(change[..., 0], change[..., 1]), change[..., 2])))


def things(frame: Frame, background: Frame) -> Array:
    """The mask of what stands out from a fixed camera's usual picture."""
    return foreground(frame, background) > 0.5


def pixel_centres(height: int, width: int) -> Array:
    rows, columns = np.indices((height, width)) + 0.5
    return np.asarray(columns + 1j * rows, np.complex64)


class Footprints(NamedTuple):
    """The discs that the effectors may hide."""

    centres: Array  # (frame, effector)
    radii: Array  # (effector,)

    def hide(self, points: Array) -> Array:
        """Whether each of (frame, point) is under one."""
        return np.asarray((np.abs(points[..., None] - self.centres[:, None]) < self.radii).any(axis=-1))


class Points(NamedTuple):
    """A different number of points in each frame, padded to one length."""

    at: Array  # (..., point)
    real: Array  # False for padding


class Sight(NamedTuple):
    body: Points  # the centres of the objects' pixels
    edge: Points  # where their outline crosses between two pixels


def look(frames: Frame, background: Frame, footprints: Footprints) -> Sight:
    """The objects in (frame, height, width, 3), less whatever an effector may hide."""
    level = foreground(frames, background)
    inside = level > 0.5
    centres = pixel_centres(*level.shape[1:]).ravel()
    owners, crossings = [], []
    for axis, stride, direction in ((2, 1, 1), (1, level.shape[2], 1j)):
        differs = np.diff(inside, axis=axis, append=inside.take([-1], axis))
        before = np.flatnonzero(differs)
        first, second = level.take(before), level.take(before + stride)
        owners.append(before // centres.size)
        crossings.append(centres[before % centres.size] + direction * (0.5 - first) / (second - first))
    frame, pixel = np.divmod(np.flatnonzero(inside), centres.size)
    return Sight(
        _padded(frame, centres[pixel], footprints),
        _padded(np.concatenate(owners), np.concatenate(crossings), footprints),
    )


def _padded(frame: Array, points: Array, footprints: Footprints) -> Points:
    shown = ~Footprints(footprints.centres[frame], footprints.radii).hide(points[:, None])[:, 0]
    frame, points = frame[shown], points[shown]
    counts = np.bincount(frame, minlength=len(footprints.centres))
    real = np.arange(max(counts.max(), 1)) < counts[:, None]
    at = np.zeros(real.shape, np.complex64)
    at[real] = points[np.argsort(frame, kind="stable")]
    return Points(at, real)


def side_by_side(clips: Sequence[Points]) -> Points:
    """Clips of (time, point) as one (time, clip, point)."""
    length, most = np.max([clip.at.shape for clip in clips], axis=0)
    at, real = (np.zeros((length, len(clips), most), kind) for kind in (np.complex64, bool))
    for index, clip in enumerate(clips):
        place = np.s_[: clip.at.shape[0], index, : clip.at.shape[1]]
        at[place], real[place] = clip
    return Points(at, real)
