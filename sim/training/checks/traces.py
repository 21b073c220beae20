"""A sample of the play's actions and states, which is all that most checks need."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldsim.recorders import Episode
from worldsim.sim.arrays import spread

Table: TypeAlias = NDArray[np.float64]  # (time, dimension)
Flags: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.int64]

FEWEST_SAMPLED, MOST_SAMPLED, SAMPLED_ROWS = 10, 100, 30_000  # the first two are episodes


class Trace(NamedTuple):
    """The numbers of a sampled episode, or of a stretch of it, at the dataset's own rate."""

    action: Table
    state: Table


def some_episodes(episodes: Sequence[Episode], wanted: int) -> list[Episode]:
    return [episodes[index] for index in spread(len(episodes), min(wanted, MOST_SAMPLED, len(episodes)))]


def sample_traces(episodes: Sequence[Episode]) -> Iterator[Trace]:
    mean_length = sum(map(len, episodes)) // len(episodes)
    sample = some_episodes(episodes, max(SAMPLED_ROWS // mean_length, FEWEST_SAMPLED))
    most = SAMPLED_ROWS // min(len(sample), FEWEST_SAMPLED)
    for episode in sample:
        start = max(len(episode) - most, 0) // 2
        tables = episode.columns("action", "state")
        yield Trace(*(table[start : start + most].astype(np.float64) for table in tables))


def movement(tables: Sequence[Table]) -> tuple[Table, Flags]:
    """Each dimension's deviation within episodes, and whether it moves smoothly, which noise does not."""
    variance = sum(np.square(table - table.mean(axis=0)).sum(axis=0) for table in tables)
    roughness = sum(np.square(np.diff(table, axis=0)).sum(axis=0) for table in tables)
    # For white noise the roughness is twice the variance.
    return np.sqrt(variance / sum(map(len, tables))), np.less(roughness, variance)
