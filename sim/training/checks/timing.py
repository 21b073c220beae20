"""Whether the robot's state follows the actions, and how soon."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from worldsim.recorders import WorldsimError
from worldsim.sim.training.checks.traces import Rows, Table, Trace

MOST_DIMENSIONS = 32  # of the action and of the state, that are compared
SEARCHED_SECONDS, SEARCHED_STEPS = 2, 100  # each way
SLOWEST_SERVO = 0.5  # seconds
LEAST_FIT = 0.3  # the share of the state's movement that the actions must explain, to be timed
CLEARLY_LESS = 0.8  # a ratio of unexplained movement
LEAST_GAIN = 0.05  # the share of the next step's error that knowing the actions must take away
HISTORY = 3  # steps


def check_timing(traces: Sequence[Trace], rate: float) -> list[str]:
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
    joined = joined[:, np.flatnonzero(speeds.std(axis=0) > rounding)[:MOST_DIMENSIONS]]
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
