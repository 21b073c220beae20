"""Cameras whose picture stands still while the robot moves."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from worldsim.recorders import Episode, WorldsimError
from worldsim.recorders.episode import Column
from worldsim.recorders.framing import Reframer, View
from worldsim.recorders.spec import Frame
from worldsim.sim.training.checks.traces import Flags, Rows, Trace, movement, some_episodes
from worldsim.sim.training.checks.wording import episode_numbers

ARM_JOINTS = 3  # this many idle dimensions may be a whole arm, with a camera on it
LOOKS = 12  # pictures compared in each sampled episode
PICTURE_BYTES, OPENING_BYTES = 400_000_000, 200_000  # the most to decode, and the like cost of each read
NOTICEABLE = 16  # levels of 255, in a mean of 3×3 pixels: above codec noise, below a small pusher
EDGE_NOISE = 0.5  # of the contrast nearby
MOVED = 0.1  # of a dimension's range
LONG_FREEZE = 3  # seconds
NEARLY_ALL = 0.9


class Freeze(NamedTuple):
    episode: Episode
    seconds: float  # the longest that the picture stood still while the robot moved
    throughout: bool


def check_cameras(
    episodes: Sequence[Episode], reframer: Reframer, traces: Sequence[Trace], idle: Flags
) -> list[str]:
    cost = LOOKS * sum(3 * view.old.height * view.old.width + OPENING_BYTES for view in reframer.views)
    sample = some_episodes(episodes, max(PICTURE_BYTES // cost, 4))
    lively = list(_lively_episodes(sample, traces, idle))
    freezes = {
        view.old.name: [freeze for looks in lively if (freeze := _freeze(view, *looks))]
        for view in reframer.views
    }
    frozen = {name: sum(freeze.throughout for freeze in found) for name, found in freezes.items()}
    live = [name for name in freezes if frozen[name] < NEARLY_ALL * len(lively)]
    cautions = []
    for name, found in freezes.items():
        if not found:
            continue
        if name in live:
            cautions.append(
                f"Camera {name!r} freezes for up to {max(freeze.seconds for freeze in found):.0f} s while "
                f"the robot moves, in {len(found)} of {len(sample)} episodes looked at: "
                f"{episode_numbers([freeze.episode for freeze in found])}. Trim or remove them."
            )
            continue
        fault = (
            f"Camera {name!r} is frozen: its picture does not change while the robot moves, "
            f"in {frozen[name]} of {len(sample)} episodes looked at."
        )
        if not live:
            raise WorldsimError(f"{fault} Choose another with --cameras, widen --crop, or record again.")
        if idle.sum() < ARM_JOINTS:
            raise WorldsimError(f"{fault} Leave it out with --cameras {','.join(live)}.")
        cautions.append(f"{fault} It may be on an idle arm. --cameras {','.join(live)} leaves it out.")
    return cautions


def _lively_episodes(
    sample: Sequence[Episode], traces: Sequence[Trace], idle: Flags
) -> Iterator[tuple[Episode, Rows, Flags]]:
    """Those in which the robot moves, with the rows to look at and whether it moved from each to the next."""
    _, smooth = movement([trace.state for trace in traces])
    column: Column = "state" if smooth.any() else "action"
    telling = smooth if smooth.any() else ~idle
    seen = np.concatenate([trace.state[:, smooth] if smooth.any() else trace.action for trace in traces])
    for episode in sample:
        rows = np.linspace(0, len(episode) - 1, min(LOOKS, len(episode))).round().astype(np.int64)
        poses = episode.read(column)[rows][:, telling]
        moved = (abs(np.diff(poses, axis=0)) > MOVED * np.ptp(seen, axis=0)).any(axis=1)
        if moved.sum() >= 2:
            yield episode, rows, moved


def _freeze(view: View, episode: Episode, rows: Rows, moved: Flags) -> Freeze | None:
    changes, held = [], None  # the looks at which the picture is a new one
    for look, row in enumerate(rows.tolist()):
        picture = view.show(episode.pixels(view.old.name, row, row + 1)[0])
        if held is None or _change(held, picture) > NOTICEABLE:
            changes.append(look)
            held = picture
    seconds = np.diff(rows) * moved / episode.spec.rate
    stills = [slice(start, stop - 1) for start, stop in pairwise([*changes, len(rows)])]
    # One movement may be out of sight, such as a gripper's.
    longest = max((seconds[still].sum() for still in stills if moved[still].sum() >= 2), default=0)
    throughout = len(changes) == 1
    return Freeze(episode, longest, throughout) if throughout or longest >= LONG_FREEZE else None


def _change(before: Frame, after: Frame) -> float:
    """The largest change in levels, less what a codec may do to the edges that both pictures have."""
    pair = [cv2.blur(picture, (3, 3)) for picture in (before, after)]
    contrasts = [cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)) for picture in pair]
    edges = cv2.min(contrasts[0], contrasts[1])
    return float(cv2.addWeighted(cv2.absdiff(pair[0], pair[1]), 1, edges, -EDGE_NOISE, 0).max())
