"""Camera poses and the twists between them. A camera has x right, y down and z forward.

A pose is (..., 7): the camera's place, and the unit quaternion that turns its axes into the world's.
A twist is (..., 6): one frame's motion in the camera's own axes, so poses compose on the right.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import RigidTransform, Rotation

Numbers: TypeAlias = NDArray[np.float64]
SWAP = [3, 4, 5, 0, 1, 2]  # SciPy puts the turn before the move


def are_poses(rows: Numbers) -> NDArray[np.bool_]:
    """Whether each row is finite, with a quaternion of length 1."""
    return np.asarray(
        np.isfinite(rows).all(axis=1) & (np.abs(np.linalg.norm(rows[:, 3:], axis=1) - 1) < 0.01)
    )


def exponential(twists: ArrayLike) -> Numbers:
    """The (..., 4, 4) motions that twists make: moving and turning at once, along a screw."""
    return np.asarray(RigidTransform.from_exp_coords(np.asarray(twists, float)[..., SWAP]).as_matrix())


def matrices(poses: ArrayLike) -> Numbers:
    """(..., 4, 4), from the camera to the world."""
    poses = np.asarray(poses, float)
    matrix = np.zeros((*poses.shape[:-1], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3] = Rotation.from_quat(poses[..., 3:]).as_matrix(), poses[..., :3]
    matrix[..., 3, 3] = 1
    return matrix


def from_matrices(path: Numbers) -> Numbers:
    """The poses along a (time, 4, 4) path. Their quaternions never jump in sign."""
    turns = Rotation.from_matrix(path[:, :3, :3]).as_quat(canonical=True)
    turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    return np.hstack([path[:, :3, 3], turns])


def moved(pose: ArrayLike, twist: ArrayLike) -> Numbers:
    """The quaternion is made a unit again at each step, so no rounding piles up in it."""
    pose, twist = np.asarray(pose, float), np.asarray(twist, float)
    turn = Rotation.from_quat(pose[3:])
    place = pose[:3] + turn.apply(exponential(twist)[:3, 3])
    return np.concatenate([place, (turn * Rotation.from_rotvec(twist[3:])).as_quat()])


def twist_between(start: ArrayLike, end: ArrayLike) -> Numbers:
    motion = np.linalg.solve(matrices(start), matrices(end))
    motion[..., 3, :] = 0, 0, 0, 1  # SciPy wants it exact
    return np.asarray(RigidTransform.from_matrix(motion).as_exp_coords()[..., SWAP])


def twists_along(path: ArrayLike) -> Numbers:
    """Row t leads from pose t to the next. The last stands still."""
    path = np.asarray(path, float)
    return twist_between(path, np.concatenate([path[1:], path[-1:]]))


def usual_down(poses: ArrayLike) -> tuple[float, float, float]:
    """Gravity, for a camera that is held level: square to every x axis, and nearest to the usual y axis."""
    axes = matrices(poses)[:, :3, :3]
    right, usual = axes[..., 0], axes[..., 1].mean(axis=0)
    # The small pull toward the usual y settles it for a camera that never turns.
    down = np.linalg.solve(right.T @ right / len(right) + 1e-3 * np.eye(3), usual + 1e-9)
    x, y, z = (down / np.linalg.norm(down)).round(6).tolist()
    return x, y, z


class Horizon:
    """Poses with no roll, as a heading to the right and a pitch upward, in radians."""

    def __init__(self, down: ArrayLike) -> None:
        self._upright = Rotation.align_vectors(np.asarray(down, float), [0, 1, 0])[0]

    def angles(self, pose: Numbers) -> tuple[float, float]:
        right, down, forward = (self._upright.inv() * Rotation.from_quat(pose[3:])).apply([0, 0, 1])
        return float(np.arctan2(right, forward)), float(np.arctan2(-down, np.hypot(right, forward)))

    def pose(self, place: ArrayLike, heading: float, pitch: float) -> Numbers:
        turn = self._upright * Rotation.from_euler("YX", [heading, pitch])
        return np.concatenate([np.asarray(place, float), turn.as_quat()])

    def twist(self, pose: Numbers, stride: Numbers, turn: float, pitch: float, reach: Numbers) -> Numbers:
        """Stride right, down and forward over level ground, turn, and end at `pitch`.

        What passes `reach` is shortened before it becomes a twist, since a clipped twist would roll.
        """
        heading, pitched = self.angles(pose)
        way = (self._upright * Rotation.from_euler("Y", heading + turn / 2)).apply(stride)
        rise = pitch - pitched
        for _ in range(4):
            twist = twist_between(pose, self.pose(pose[:3] + way, heading + turn, pitched + rise))
            too_far, too_sharp = np.maximum(np.abs(twist) / np.maximum(reach, 1e-9), 1).reshape(2, 3).max(1)
            if too_far == too_sharp == 1:
                break
            way, (turn, rise) = _within(way, too_far), _within(np.array([turn, rise]), too_sharp)
        return np.clip(twist, -reach, reach)


def _within(values: Numbers, excess: float) -> Numbers:
    return values / (1.001 * excess) if excess > 1 else values
