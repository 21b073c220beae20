"""How the camera moved, judged from the pictures alone."""

from itertools import pairwise

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from worldsim.recorders.poses import Numbers, matrices
from worldsim.recorders.spec import Frame, Lens

GAP = 4  # frames between the two poses of a pair
CORNERS, LEAST_CORNERS = 150, 24
WINDOW, SLIP = (
    (7, 7),
    0.3,
)  # in pixels: what is followed, and how far it may end from its start when led back


def pose_errors(frames: Frame, poses: Numbers, lens: Lens) -> tuple[Numbers, Numbers]:
    """Relative pose error for each step after the first frame: degrees, and the poses' own unit of length.

    One camera cannot see scale, so each estimated move is given its true length. NaN: nothing was measured.
    """
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    cameras, (height, width) = matrices(poses), frames.shape[1:3]
    errors = np.full((2, len(frames) - 1), np.nan)
    for end in range(GAP, len(frames), GAP):
        tracks = _tracks(greys[end - GAP : end + 1])
        if tracks.shape[1] < LEAST_CORNERS:
            continue
        flat = ((tracks + 0.5) / [width, height] - [lens.cx, lens.cy]) / [lens.fx, lens.fy]
        rays = np.dstack([flat, np.ones(flat.shape[:2])])
        before, after = rays / np.linalg.norm(rays, axis=2, keepdims=True)
        turn, way = _motion(before, after, SLIP / (lens.fx * width))
        true = np.linalg.solve(cameras[end - GAP], cameras[end])
        errors[0, end - 1] = np.degrees((turn.inv() * Rotation.from_matrix(true[:3, :3])).magnitude())
        errors[1, end - 1] = np.linalg.norm(way * np.linalg.norm(true[:3, 3]) - true[:3, 3])
    return errors[0], errors[1]


def _tracks(greys: list[cv2.typing.MatLike]) -> Numbers:
    """(2, corner, 2): where corners are in the first picture and in the last."""
    first = cv2.goodFeaturesToTrack(greys[0], CORNERS, 0.005, 3)
    if first is None:
        return np.empty((2, 0, 2))
    places, found = [first], np.ones(len(first), bool)
    for earlier, later in pairwise([*greys, *greys[-2::-1]]):
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            earlier, later, places[-1], places[-1].copy(), winSize=WINDOW
        )
        places.append(moved)
        found &= status[:, 0] == 1
    found &= np.linalg.norm(places[-1] - first, axis=2)[:, 0] < SLIP
    return np.array([first[found, 0], places[len(greys) - 1][found, 0]], float)


def _motion(before: Numbers, after: Numbers, noise: float) -> tuple[Rotation, Numbers]:
    """The turn, and the direction of the move, that put each pair of rays in one plane with that move."""

    def misfit(guess: Numbers) -> Numbers:
        planes = np.cross(guess[3:], before)
        off = (planes * Rotation.from_rotvec(guess[:3]).apply(after)).sum(axis=1)
        return np.append(off / (np.linalg.norm(planes, axis=1) + 0.05), np.linalg.norm(guess[3:]) - 1)

    turned = Rotation.align_vectors(before, after)[0].as_rotvec()
    fits = (
        least_squares(misfit, np.append(turned, way), loss="cauchy", f_scale=noise, max_nfev=30)
        for way in np.eye(3)[::2]
    )
    best = min(fits, key=lambda fit: fit.cost).x
    turn, way = Rotation.from_rotvec(best[:3]), best[3:] / np.linalg.norm(best[3:])
    flow = turn.apply(after) - before  # things slide against the move
    return turn, -way if np.median(flow @ way) > 0 else way
