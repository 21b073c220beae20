"""Numbers that are not finite, and action dimensions that do nothing."""

from collections.abc import Sequence

import numpy as np

from worldsim.recorders import Dimension, Episode, WorldsimError
from worldsim.recorders.episode import Column
from worldsim.sim.training.checks.traces import Flags, Trace, movement
from worldsim.sim.training.checks.wording import episode_numbers

NUMBERS: tuple[Column, ...] = ("action", "state", "score")
JITTER = 0.01  # of the movement of the liveliest dimension with the same unit


def scan_numbers(episodes: Sequence[Episode]) -> Flags:
    """Refuse NaN and infinity in any episode. Returns which action dimensions are constant."""
    first = episodes[0].read("action")[0]
    constant = np.ones(len(first), bool)
    for episode in episodes:
        columns = dict(zip(NUMBERS, episode.columns(*NUMBERS), strict=True))
        for column, values in columns.items():
            if not np.isfinite(values).all():
                row, *axis = np.argwhere(~np.isfinite(values))[0]
                what = f"{column} {getattr(episode.spec, column)[axis[0]].name!r}" if axis else "the score"
                raise WorldsimError(
                    f"Episode {episode_numbers([episode])} has NaN or infinity in {what}, at row "
                    f"{episode.rows[row]}. Trim or remove it with `worldsim datasets`."
                )
        constant &= (columns["action"] == first).all(axis=0)
    return constant


def only_jitter(traces: Sequence[Trace], dimensions: Sequence[Dimension]) -> Flags:
    """Both rough and tiny: random play is rough too, and a gripper in metres is tiny too."""
    deviation, smooth = movement([trace.action for trace in traces])
    units = np.array([dimension.unit for dimension in dimensions])
    liveliest = ((units[:, None] == units) * deviation * smooth).max(axis=1)
    return np.asarray(~smooth & (deviation > 0) & (deviation < JITTER * liveliest))
