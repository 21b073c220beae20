"""What a reviewer wants to know of many takes: which look wrong, and what they cover."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldsim.app.teleop.layout import Layout
from worldsim.recorders import Episode, Spec, WorldsimError
from worldsim.recorders.spec import Frame, Vector, bounds
from worldsim.sim.controls import Effector

Flag = Literal["still", "jerky", "long", "unreadable"]
ODDITIES: tuple[Flag, ...] = "still", "jerky", "long"

IDLE = 1e-3  # a step that moves less than this share of every range is idle
MARGIN_SECONDS = 0.5  # kept after the last motion, in which the robot reaches its target
STILL = 0.6  # the share of idle steps
# Jerk is the root mean square of the action's second difference, in shares of its range.
JERKY_ALONE, JERKY_BESIDE_OTHERS, JERKY_TIMES_USUAL = 0.1, 0.02, 3
LONG_TIMES_USUAL = 2
ENOUGH_TO_COMPARE = 4
BINS = 32
BACKDROP = 200  # first frames, at most


class Survey(NamedTuple):
    length: int
    idle: float
    jerk: float
    actions: Vector  # evenly spread over the take, beginning with its first
    first_frame: Frame | None  # small, and only of some takes


class Coverage(NamedTuple):
    """In the unit square, x right and y down."""

    starts: NDArray[np.float64]  # (episode, 2)
    visits: NDArray[np.int64]  # (BINS, BINS), by y and x
    backdrop: Frame | None  # the first frames blended, where the square is the picture


def shares(spec: Spec, actions: Vector) -> NDArray[np.float64]:
    low, high = bounds(spec.action)
    return np.asarray((actions - low) / np.where(high > low, high - low, 1), np.float64)


@lru_cache(maxsize=1)
def _velocities(spec: Spec) -> NDArray[np.bool_]:
    return Layout(spec, ()).is_velocity


def moving(spec: Spec, actions: Vector) -> NDArray[np.bool_]:
    """Whether each row's action asks for motion."""
    low, high = bounds(spec.action)
    change = np.where(_velocities(spec), actions, np.diff(actions, axis=0, prepend=actions[:1]))
    return np.asarray((np.abs(change) > IDLE * (high - low)).any(axis=1))


def without_idle_ends(spec: Spec, actions: Vector, scores: Vector) -> range | None:
    """The rows from just before the first motion until things have settled. None if nothing moves."""
    steps = np.flatnonzero(moving(spec, actions))
    if not len(steps):
        return None
    scoring = np.flatnonzero(np.abs(np.diff(scores)) > 0.01) + 1  # something still slides or falls
    last = max(steps[-1] + round(MARGIN_SECONDS * spec.rate), scoring.max(initial=0))
    return range(max(int(steps[0]) - 1, 0), min(int(last) + 1, len(actions)))


def small(frame: Frame, side: int) -> Frame:
    stride = -(-max(frame.shape[:2]) // side)
    return np.ascontiguousarray(frame[::stride, ::stride])


def survey(episode: Episode, pictured: bool = True) -> Survey | None:
    """None if its file cannot be read."""
    try:
        actions = episode.read("action")
        frame = small(episode.pixels(stop=1)[0], 48) if pictured else None
    except WorldsimError:
        return None
    bends = np.diff(shares(episode.spec, actions), 2, axis=0)
    # The median dimension, so that a gripper, which snaps by nature, does not count.
    jerk = float(np.median(np.sqrt(np.square(bends).mean(axis=0)))) if len(bends) else 0.0
    idle = 1 - float(moving(episode.spec, actions).mean())
    return Survey(len(episode), idle, jerk, actions[:: -(-len(actions) // 128)].copy(), frame)


class Usual(NamedTuple):
    """The limits past which a take stands out from its dataset."""

    jerk: float = JERKY_ALONE
    length: float = float("inf")

    @classmethod
    def of(cls, surveys: Sequence[Survey]) -> "Usual":
        if len(surveys) < ENOUGH_TO_COMPARE:
            return cls()
        jerk, length = (
            float(np.median([s.jerk for s in surveys])),
            float(np.median([s.length for s in surveys])),
        )
        limit = min(max(JERKY_TIMES_USUAL * jerk, JERKY_BESIDE_OTHERS), max(JERKY_ALONE, 2 * jerk))
        return cls(limit, LONG_TIMES_USUAL * length)

    def flags(self, found: Survey | None) -> list[Flag]:
        if found is None:
            return ["unreadable"]
        raised = found.idle > STILL, found.jerk > self.jerk, found.length > self.length
        return list(compress(ODDITIES, raised))


def overlaid(frames: Sequence[Frame]) -> Frame:
    """Halfway from the mean to the oddest value, so that whatever stood somewhere once still shows."""
    stack = np.stack(frames)
    mean, least, most = stack.mean(axis=0, dtype=np.float32), stack.min(axis=0), stack.max(axis=0)
    return np.asarray((mean + np.where(mean - least > most - mean, least, most)) / 2, np.uint8)


def coverage(
    spec: Spec, surveys: Sequence[Survey], axes: tuple[int, int], effector: Effector | None
) -> Coverage:
    """Over two dimensions of the action. An effector with those axes puts it in the camera's picture."""
    camera = spec.cameras[0]

    def placed(actions: Vector) -> NDArray[np.float64]:
        if effector:
            return effector.pixel(actions) / (camera.width, camera.height)
        return np.asarray(shares(spec, actions)[:, list(axes)] * (1, -1) + (0, 1))

    if not surveys:
        return Coverage(np.empty((0, 2)), np.zeros((BINS, BINS), np.int64), None)
    sample = surveys[:: 1 + len(surveys) // 1000]
    stride = 1 + len(sample) * len(spec.action) // 1500
    x, y = (
        (placed(np.concatenate([s.actions[::stride] for s in sample])) * BINS).astype(int).clip(0, BINS - 1).T
    )
    visits = np.bincount(y * BINS + x, minlength=BINS**2).reshape(BINS, BINS)
    frames = [s.first_frame for s in surveys if s.first_frame is not None]
    backdrop = overlaid(frames[:: 1 + len(frames) // BACKDROP]) if effector and frames else None
    return Coverage(placed(np.array([s.actions[0] for s in surveys])), visits, backdrop)
