"""Naming, before training, what in the play would waste it."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias, TypeVar

import cv2
import h5py
import numpy as np
from numpy.typing import NDArray

from worldsim.recorders import Dataset, Dimension, Episode, WorldsimError
from worldsim.recorders.episode import Column
from worldsim.recorders.framing import Reframer, View
from worldsim.recorders.spec import Frame

Table: TypeAlias = NDArray[np.float64]  # (time, dimension)
Flags: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.int64]
Item = TypeVar("Item")

LEAST_EPISODES, LEAST_STEPS = 2, 500
ADVISED_EPISODES, ADVISED_MINUTES = 10, 20
NUMBERS: tuple[Column, ...] = ("action", "state", "score")
MOST_NAMED = 8

SAMPLED_EPISODES, SAMPLED_ROWS, SAMPLED_DIMENSIONS = 100, 30_000, 32
JITTER = 0.01  # of the movement of the liveliest dimension with the same unit
ARM_JOINTS = 3  # this many idle dimensions may be a whole arm, with a camera on it

LOOKS = 12  # pictures compared in each sampled episode
PICTURE_BYTES, OPENING_BYTES = 400_000_000, 200_000  # the most to decode, and the like cost of each read
NOTICEABLE = 16  # levels of 255, in a mean of 3×3 pixels: above codec noise, below a small pusher
EDGE_NOISE = 0.5  # of the contrast nearby
MOVED = 0.1  # of a dimension's range
LONG_FREEZE = 3  # seconds
NEARLY_ALL = 0.9

SEARCHED_SECONDS, SEARCHED_STEPS = 2, 100  # each way
SLOWEST_SERVO = 0.5  # seconds
LEAST_FIT = 0.3  # the share of the state's movement that the actions must explain, to be timed
CLEARLY_LESS = 0.8  # a ratio of unexplained movement
LEAST_GAIN = 0.05  # the share of the next step's error that knowing the actions must take away
HISTORY = 3  # steps


class Trace(NamedTuple):
    """The numbers of a sampled episode, or of a stretch of it, at the dataset's own rate."""

    action: Table
    state: Table


class Freeze(NamedTuple):
    episode: Episode
    seconds: float  # the longest that the picture stood still while the robot moved
    throughout: bool


def check_play(episodes: Sequence[Episode], reframer: Reframer) -> list[str]:
    """Refuse play on which training would be wasted, and return a line for each thing that is suspicious."""
    cautions = _check_amount(episodes, reframer)
    dimensions = reframer.old.action
    constant = _scan_numbers(episodes)
    if constant.all():
        raise WorldsimError(
            f"Every action dimension is constant ({_names(dimensions, constant)}), so the world could not be "
            "driven. Import the commands that were sent to the robot."
        )
    traces = list(_sample_traces(episodes))
    jittering = _jittering(traces, dimensions) & ~constant
    for flags, verdict in ((constant, "never change"), (jittering, "only jitter, like sensor noise")):
        if flags.any():
            cautions.append(
                f"These action dimensions {verdict}: {_names(dimensions, flags)}. "
                "The world will not learn what they do."
            )
    idle = constant | jittering
    traces = [trace._replace(action=trace.action[:, ~idle]) for trace in traces]
    cautions += _check_cameras(episodes, reframer, traces, idle)
    return cautions + _check_timing(traces, reframer.old.rate)


def _check_amount(episodes: Sequence[Episode], reframer: Reframer) -> list[str]:
    steps = sum(len(reframer.rows(len(episode))) for episode in episodes)
    if len(episodes) < LEAST_EPISODES or steps < LEAST_STEPS:
        raise WorldsimError(
            f"Training needs at least {LEAST_EPISODES} episodes and {LEAST_STEPS} steps, and this play has "
            f"{len(episodes)} and {steps} at {reframer.rate:g} Hz. Record more."
        )
    minutes = steps / reframer.rate / 60
    if len(episodes) >= ADVISED_EPISODES and minutes >= ADVISED_MINUTES:
        return []
    return [
        f"There is little play: {minutes:.1f} minutes in {len(episodes)} episodes. "
        f"Expect a poor world from under {ADVISED_MINUTES} minutes or {ADVISED_EPISODES} episodes."
    ]


def _scan_numbers(episodes: Sequence[Episode]) -> Flags:
    """Refuse NaN and infinity in any episode. Returns which action dimensions are constant."""
    first = episodes[0].read("action")[0]
    constant = np.ones(len(first), bool)
    for episode in episodes:
        columns = _read_numbers(episode)
        for column, values in columns.items():
            if not np.isfinite(values).all():
                row, *axis = np.argwhere(~np.isfinite(values))[0]
                what = f"{column} {getattr(episode.spec, column)[axis[0]].name!r}" if axis else "the score"
                raise WorldsimError(
                    f"Episode {_numbers([episode])} has NaN or infinity in {what}, at row "
                    f"{episode.rows[row]}. Trim or remove it with `worldsim datasets`."
                )
        constant &= (columns["action"] == first).all(axis=0)
    return constant


def _read_numbers(episode: Episode) -> dict[Column, NDArray[np.float32]]:
    """Through h5py's low level, which is several times as fast as `Episode.read` on short episodes."""
    columns, access = {}, h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_file_locking(False, False)
    try:
        file = h5py.h5f.open(os.fsencode(episode.path), h5py.h5f.ACC_RDONLY, access)
        for column in NUMBERS:
            stored = h5py.h5d.open(file, column.encode())
            values = np.empty(stored.shape, np.float32)
            stored.read(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.NATIVE_FLOAT)
            columns[column] = values[episode.rows.start : episode.rows.stop]
    except (OSError, KeyError, ValueError, RuntimeError):  # the usual way copes, or names the damage
        return {column: episode.read(column) for column in NUMBERS}
    return columns


def _sample_traces(episodes: Sequence[Episode]) -> Iterator[Trace]:
    mean_length = sum(map(len, episodes)) // len(episodes)
    sample = _spread(episodes, min(SAMPLED_EPISODES, max(SAMPLED_ROWS // mean_length, ADVISED_EPISODES)))
    most = SAMPLED_ROWS // min(len(sample), ADVISED_EPISODES)
    for episode in sample:
        start, columns = max(len(episode) - most, 0) // 2, _read_numbers(episode)
        yield Trace(*(columns[column][start : start + most].astype(np.float64) for column in NUMBERS[:2]))


def _movement(tables: Sequence[Table]) -> tuple[Table, Flags]:
    """Each dimension's deviation within episodes, and whether it moves smoothly, which noise does not."""
    variance = sum(np.square(table - table.mean(axis=0)).sum(axis=0) for table in tables)
    roughness = sum(np.square(np.diff(table, axis=0)).sum(axis=0) for table in tables)
    # For white noise the roughness is twice the variance.
    return np.sqrt(variance / sum(map(len, tables))), np.less(roughness, variance)


def _jittering(traces: Sequence[Trace], dimensions: Sequence[Dimension]) -> Flags:
    """Both rough and tiny: random play is rough too, and a gripper in metres is tiny too."""
    deviation, smooth = _movement([trace.action for trace in traces])
    units = np.array([dimension.unit for dimension in dimensions])
    liveliest = ((units[:, None] == units) * deviation * smooth).max(axis=1)
    return np.asarray(~smooth & (deviation > 0) & (deviation < JITTER * liveliest))


def _check_cameras(
    episodes: Sequence[Episode], reframer: Reframer, traces: Sequence[Trace], idle: Flags
) -> list[str]:
    cost = LOOKS * sum(3 * view.old.height * view.old.width + OPENING_BYTES for view in reframer.views)
    sample = _spread(episodes, min(SAMPLED_EPISODES, max(PICTURE_BYTES // cost, 4)))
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
                f"{_numbers([freeze.episode for freeze in found])}. Trim or remove them."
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
    _, smooth = _movement([trace.state for trace in traces])
    column: Column = "state" if smooth.any() else "action"
    telling = smooth if smooth.any() else ~idle
    seen = np.concatenate([trace.state[:, smooth] if smooth.any() else trace.action for trace in traces])
    for episode in sample:
        rows = np.array(_spread(range(len(episode)), LOOKS))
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


def _check_timing(traces: Sequence[Trace], rate: float) -> list[str]:
    """A delay is the steps from an action's row to the row in which the state shows it: 1 at the least."""
    usual_length = int(np.median([len(trace.action) for trace in traces]))
    reach = min(max(round(SEARCHED_SECONDS * rate), HISTORY), SEARCHED_STEPS, usual_length // 4)
    action, state = (_varying_columns(tables) for tables in zip(*traces, strict=True))
    edges = np.cumsum([0, *(len(trace.action) for trace in traces)])
    rows = np.concatenate([np.arange(start + reach + 2, stop - reach) for start, stop in pairwise(edges)])
    if reach < HISTORY or not action.size or not state.size or len(rows) < 30 * action.shape[1]:
        return []
    delays = np.arange(-reach, reach + 1)
    misfit = _misfit_by_delay(action, state, rows, delays)
    fit = 1 - misfit.min(axis=0)
    if fit.max() < LEAST_FIT:
        return [
            f"The robot's state does not seem to follow the actions within {reach / rate:.2g} s. "
            "Check that they belong together."
        ] * (not _foretell(action, state, rows))
    misfit = misfit[:, fit >= max(LEAST_FIT, 0.8 * fit.max())].mean(axis=1)  # of those that follow best
    healthy = (delays >= 1) & (delays <= max(SLOWEST_SERVO * rate, 2))
    if misfit.min() >= CLEARLY_LESS * misfit[healthy].min() - 1e-6:
        return []
    if (delay := int(delays[misfit.argmin()])) > 0:
        return [
            f"The actions lead the robot's state by {_span(delay, rate)}, and a servo needs under "
            f"{SLOWEST_SERVO} s. Check the recording's clocks: the world will answer as late."
        ]
    fault = f"The actions lag the robot's state by at least {_span(1 - delay, rate)}"
    remedy = "Row t must hold the command sent on seeing observation t, or else the state of row t+1."
    if not _foretell(action, state, rows, -delay):
        raise WorldsimError(f"{fault}, so they say nothing about the next step. {remedy}")
    return [f"{fault}. {remedy}"]


def _span(steps: int, rate: float) -> str:
    return f"{steps} step{'s' * (steps > 1)} ({steps / rate:.2g} s)"


def _varying_columns(tables: Sequence[Table]) -> Table:
    """End to end and standardised, less those whose speed never changes, which cannot be timed."""
    joined = np.concatenate(tables)
    speeds = np.concatenate([np.diff(table, axis=0) for table in tables])
    if not len(speeds):
        return joined[:, :0]
    rounding = 1e-6 * abs(joined).max(axis=0)
    joined = joined[:, np.flatnonzero(speeds.std(axis=0) > rounding)[:SAMPLED_DIMENSIONS]]
    return np.asarray((joined - joined.mean(axis=0)) / joined.std(axis=0))


def _misfit_by_delay(action: Table, state: Table, rows: Rows, delays: Rows) -> Table:
    """(delay, state dimension): the share of the state's movement that no linear map of the actions explains.

    Each dimension is read as following positions, speeds or forces, whichever fits it best.
    """
    speed = np.diff(state, axis=0, prepend=0)
    acceleration = np.diff(speed, axis=0, prepend=0)
    changes, levels = _basis(action[rows] - action[rows - 1]), _basis(action[rows])
    readings = np.array(
        [
            [_unexplained(effect[rows + delay], cause) for delay in delays]
            for cause, effect in ((changes, speed), (levels, speed), (levels, acceleration))
        ]
    )
    best = readings.min(axis=1).argmin(axis=0)
    return np.asarray(readings[best, :, np.arange(len(best))].T)


def _foretell(action: Table, state: Table, rows: Rows, lag: int = 0) -> bool:
    """Whether the actions tell more of the next step than the state's own past, lately and `lag` ago."""
    ages = sorted({*range(HISTORY), *range(lag, lag + 2 * HISTORY)})
    past = [state[np.maximum(rows - age, 0)] for age in ages]
    commands = [action[rows - age] for age in range(HISTORY)]
    step = state[rows + 1] - state[rows]
    errors = []
    for known in (past, past + commands):
        basis = _basis(np.hstack(known))
        errors.append((_unexplained(step, basis) + 1e-9) / max(len(rows) - basis.shape[1], 1))
    return bool(np.mean(1 - errors[1] / errors[0]) >= LEAST_GAIN)


def _basis(table: Table) -> Table:
    """Orthonormal columns that span the centred table's, less what is only rounding."""
    centred = table - table.mean(axis=0)
    energies, axes = np.linalg.eigh(centred.T @ centred)
    kept = energies > 1e-10 * len(table)
    return np.asarray(centred @ (axes[:, kept] / np.sqrt(energies[kept])))


def _unexplained(table: Table, basis: Table) -> Table:
    total = np.einsum("td,td->d", table, table) - np.square(np.einsum("td->d", table)) / len(table)
    explained = np.square(basis.T @ table).sum(axis=0)
    return np.asarray(np.maximum(1 - explained / np.maximum(total, 1e-12), 0))


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places.tolist()]


def _names(dimensions: Sequence[Dimension], flags: Flags) -> str:
    return _listed([repr(dimensions[index].name) for index in np.flatnonzero(flags).tolist()])


def _numbers(episodes: Sequence[Episode]) -> str:
    """As `worldsim datasets` lists them, where those out of use count too."""
    listed = Dataset(episodes[0].path.parents[1]).all_episodes
    numbers = {episode.id: str(number) for number, episode in enumerate(listed)}
    return _listed([numbers.get(episode.id, episode.id) for episode in episodes])


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + f" and {more} more" * (more > 0)
